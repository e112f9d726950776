"""Looking at finished episodes: the viewer, the terminal, verification, clips and sheets."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.replay.clips import write_clip
    from execstate.replay.sheets import write_sheets
    from execstate.replay.source import Selection
    from execstate.replay.terminal import step_through
    from execstate.replay.verification import Difference, Verification, verify
    from execstate.replay.viewer.server import serve
    from execstate.replay.viewer.static import write_html

__all__ = [
    "Difference",
    "Selection",
    "Verification",
    "serve",
    "step_through",
    "verify",
    "write_clip",
    "write_html",
    "write_sheets",
]

_LIGHTEST_FIRST = (
    *("source", "viewer.server", "viewer.static"),
    *("terminal", "verification", "clips", "sheets"),
)


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, _LIGHTEST_FIRST)
