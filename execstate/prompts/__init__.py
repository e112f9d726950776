"""The prompts, as Jinja templates: ``shared/``, ``policy/`` and one folder for each arm."""

from execstate.prompts.overrides import read_prompts, write_prompts
from execstate.prompts.parts import Frame, Part, Picture, RobotPose
from execstate.prompts.templates import (
    TemplateFault,
    fingerprints,
    render,
    render_fixed,
    render_text,
    using,
)

PROMPTS_VERSION = 2
"""Goes up whenever a model would be sent something else. Runs of two versions are never mixed."""

__all__ = [
    "PROMPTS_VERSION",
    "Frame",
    "Part",
    "Picture",
    "RobotPose",
    "TemplateFault",
    "fingerprints",
    "read_prompts",
    "render",
    "render_fixed",
    "render_text",
    "using",
    "write_prompts",
]
