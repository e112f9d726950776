"""Reads a memory, whatever its layout, as a series of claims and remembered views."""

import re
from dataclasses import dataclass

from execstate.models.builtin.views import CAPTION, View, read_caption

_DEED = re.compile(
    r"\b(?:pick up the [^.:;,\n(]+"
    r"|(?:go to|put|open|close|press) the [^.:;\n(]+ \([^()\n]+\))",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:failed|not)\b", re.IGNORECASE)
_TIMES = re.compile(r"(\d+) times")
_SIGHTING = re.compile(r"\bSeen: (?P<item>.+?) (?P<place>(?:on|in) the .+)")
_CLAUSE = re.compile(rf"(?P<caption>{CAPTION.pattern})|[^.;\n\[]+")


@dataclass(frozen=True)
class Deed:
    """An action in words. One that is named and not denied is taken as done."""

    words: str
    done: bool = True


@dataclass(frozen=True)
class Sighting:
    item: str
    place: str
    """As in ``on the oak desk (kitchen)``."""


Claim = Deed | Sighting | View


def claims_in(memory: str) -> list[Claim]:
    claims: list[Claim] = []
    for clause in _CLAUSE.finditer(memory):
        text = clause[0]
        if clause["caption"]:
            claims.append(read_caption(text))
        elif seen := _SIGHTING.search(text):
            claims.append(Sighting(seen["item"], seen["place"].strip()))
        elif deed := _DEED.search(text):
            times = _TIMES.search(text, deed.end())
            claim = Deed(deed[0].strip().lower(), done=not _DENIAL.search(text))
            claims.extend([claim] * min(int(times[1]) if times else 1, 100))
    return claims
