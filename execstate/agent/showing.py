"""What an arm's ``read`` returns, on its way to the policy and the trace."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

from execstate.core.errors import UserError, where_defined
from execstate.core.store import Json
from execstate.envs.camera.stage import to_jpeg
from execstate.memory import Memory, Part, Picture


def as_parts(shown: Any, memory: Memory) -> list[Part]:
    """A list of parts. Anything else is refused at the line of ``read``, which has returned."""
    is_several = isinstance(shown, Iterable) and not isinstance(shown, Part)
    parts: list[Any] = [*shown] if is_several else [shown]
    for part in parts:
        if not isinstance(part, Part):
            raise UserError(
                f"{where_defined(type(memory).read)}: read() must return strings, "
                f"frames and pictures, not {type(part).__name__}; an image goes in Picture(image)"
            )
    return parts


def unsent_pictures(shown: Sequence[Part]) -> list[Json]:
    """An arm's own pictures, for the trace of a run whose model got only their captions."""
    return [
        {"id": p.id, "caption": p.caption, "jpeg": base64.b64encode(to_jpeg(p.pixels)).decode()}
        for p in shown
        if isinstance(p, Picture)
    ]
