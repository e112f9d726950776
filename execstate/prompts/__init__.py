"""The prompts, as Jinja templates: ``shared/``, ``policy/`` and one folder for each arm."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.nativetypes import NativeEnvironment

from execstate.core.record import Frozen
from execstate.core.seeding import digest

PROMPTS_VERSION = 2
"""Goes up whenever a model would be sent something else. Runs of two versions are never mixed."""

_FOLDER = Path(__file__).parent
# The native environment yields values as they are, so a frame keeps its place in the text.
_ENVIRONMENT = NativeEnvironment(
    loader=FileSystemLoader(_FOLDER),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


class Frame(Frozen):
    """A camera frame by reference. A model is shown it as a picture or as a caption."""

    id: str
    time: float | None = None
    """Seconds since the episode began; None for the current view."""


Part: TypeAlias = str | Frame


def render(template: str, /, **values: object) -> list[Part]:
    """Fill a template, such as ``mem/write``, giving its text and frames in order."""
    pieces: Iterable[object] = _ENVIRONMENT.get_template(f"{template}.jinja").generate(values)
    parts: list[Part] = []
    for is_frame, run in groupby(pieces, key=lambda piece: type(piece) is Frame):
        if is_frame:
            parts.extend(piece for piece in run if isinstance(piece, Frame))
        else:
            parts.append("".join(map(str, run)))
    return parts


def render_text(template: str, /, **values: object) -> str:
    """Fill a template that shows no frame."""
    return "".join(map(str, render(template, **values)))


def fingerprints(*folders: str) -> dict[str, str]:
    """A digest of each template in the given folders, by its name."""
    return {
        f"prompts/{folder}/{path.name}": digest(path.read_text(encoding="utf-8"))
        for folder in folders
        for path in sorted((_FOLDER / folder).glob("*.jinja"))
    }
