"""Reads captions back into what they say."""

import re
from dataclasses import dataclass
from functools import lru_cache

from execstate.core.record import FLOOR

CAPTION = re.compile(r"\[Room: [^\n]*? \| Furniture: [^\]\n]*\]")
_FIELDS = re.compile(
    r"\[Room: (?P<room>.*) \| Facing: (?P<facing>.*?)(?: \((?P<details>(?:door|light) [^()]*)\))?"
    r" \| Arm: (?P<motion>.*) \| Hand: (?P<hand>.*) \| Objects: (?P<objects>.*) \| Furniture: "
)
_PLACED = re.compile(r"(?P<item>.+?) (?P<relation>on|in) the (?P<place>.+)")


@dataclass(frozen=True)
class View:
    """Things are named by description, as in the caption."""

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

    def place_in_words(self, item: str) -> str:
        if self.places[item] == FLOOR:
            return f"{item} on the floor"
        relation = "in" if item in self.inside else "on"
        return f"{item} {relation} the {self.places[item]} ({self.room})"


def views_in(text: str) -> list[View]:
    return [read_caption(caption) for caption in CAPTION.findall(text)]


@lru_cache(maxsize=4096)
def read_caption(caption: str) -> View:
    fields = _FIELDS.match(caption)
    if fields is None:
        raise ValueError(f"not a caption: {caption}")
    details = fields["details"] or ""
    placed = [found for text in fields["objects"].split("; ") if (found := _PLACED.match(text))]
    hand = fields["hand"]
    return View(
        room=fields["room"],
        facing=None if fields["facing"] == "nothing in particular" else fields["facing"],
        door_open="door open" in details if "door" in details else None,
        light="light on" in details,
        motion=fields["motion"],
        hand_clear=hand != "unclear",
        held=hand.removeprefix("holding the ") if hand.startswith("holding") else None,
        places={found["item"]: found["place"] for found in placed},
        inside=frozenset(found["item"] for found in placed if found["relation"] == "in"),
    )
