"""Reads a frame's caption back into what it says."""

import re
from dataclasses import dataclass
from functools import lru_cache

CAPTION = re.compile(r"\[(Room: [^\n]*? \| Furniture: [^\]\n]*)\]")
_FACING = re.compile(r"(.*?)(?: \(((?:door|light) [^()]*)\))?")
_PLACED = re.compile(r"(?:^|; )([^;]+?) (on|in) the ([^;]+)")


@dataclass(frozen=True)
class Caption:
    """Things are named by description."""

    room: str
    facing: str | None
    door_open: bool | None
    light: bool
    motion: str
    hand_clear: bool
    held: str | None
    places: dict[str, str]
    """Object → the fixture it is on or in, or ``floor``."""
    inside: frozenset[str]

    @property
    def hand_empty(self) -> bool:
        return self.hand_clear and self.held is None

    @property
    def fixture_in_words(self) -> str:
        return f"the {self.facing} ({self.room})"


@lru_cache(maxsize=4096)
def read_caption(text: str) -> Caption:
    fields = dict(field.partition(": ")[::2] for field in text.split(" | "))
    facing, details = _FACING.fullmatch(fields["Facing"]).groups("")  # type: ignore[union-attr]
    placed, hand = _PLACED.findall(fields["Objects"]), fields["Hand"]
    held = hand.removeprefix("holding the ") if hand.startswith("holding") else None
    return Caption(
        room=fields["Room"],
        facing=None if facing == "nothing in particular" else facing,
        door_open="door open" in details if "door" in details else None,
        light="light on" in details,
        motion=fields["Arm"],
        hand_clear=hand == "empty" or held is not None,
        held=held,
        places={item: place for item, _, place in placed},
        inside=frozenset(item for item, relation, _ in placed if relation == "in"),
    )
