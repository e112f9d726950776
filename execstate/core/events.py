"""An event: something that the world did. Frames, memories and the viewer all get this value."""

import re
from typing import Literal, Self

from pydantic import field_validator

from execstate.core.record import Frozen

Sign = Literal["bring", "take", "show", "touch", "fall", "call"]
"""How an event looks. A person's hand brings, takes, shows or touches the item at the fixture that
the robot faces; or the item falls as the robot drives off; or the robot is called to drive."""

_SLOT = re.compile(r"\{([^{}]*)\}")
_PATTERNS = {"item": r"(?P<item>(?:(?!the ).)+?)", "fixture": r"(?P<fixture>the .+ \(.+\))"}


class Event(Frozen):
    """Declare one with its words, and fill it in with `about` each time that it happens.

    Its ``sign`` says what the frames show:

    - ``bring`` or ``take``: a person's hand puts the item down at the fixture faced, or takes it.
    - ``show`` or ``touch``: a person's hand holds the item up, or points at it.
    - ``fall``: the item lies on the floor as the robot drives off. Use it in ``instead_of``.
    - ``call``: the robot drives, and memories are told that it did not choose to.
    """

    name: str
    words: str
    """As in ``someone took the {item} from {fixture}``."""
    sign: Sign | None = None
    """None if the frames show only what it changes."""
    item: str | None = None
    fixture: str | None = None

    def about(self, item: str | None = None, fixture: str | None = None) -> Self:
        """This event, as it happens to an object at a fixture."""
        return self.model_copy(update={"item": item, "fixture": fixture})

    @property
    def empty_slots(self) -> list[str]:
        """Those in its words that `about` has not filled."""
        return [slot for slot in _SLOT.findall(self.words) if getattr(self, slot) is None]

    def __str__(self) -> str:
        return _SLOT.sub(lambda slot: getattr(self, slot[1]) or "", self.words)

    def found_in(self, text: str) -> Self | None:
        """The event that a text tells in these words, with descriptions in place of ids."""
        pieces = _SLOT.split(self.words)
        if max(pieces[::2], key=len).lower() not in text.lower():
            return None
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = map(_PATTERNS.__getitem__, pieces[1::2])
        end = "$" if self.words.endswith("{item}") else ""
        found = re.search("".join(pieces) + end, text, re.IGNORECASE)
        return self.about(**found.groupdict()) if found else None

    @field_validator("words")
    @classmethod
    def _has_known_slots(cls, words: str) -> str:
        for slot in set(_SLOT.findall(words)) - _PATTERNS.keys():
            raise ValueError(f"it may hold {{item}} and {{fixture}}, but not {{{slot}}}")
        return words
