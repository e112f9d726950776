"""Reads text, whatever its layout, as a series of claims and frames.

It knows the phrases that `Candidates` makes for an action or a place, and none of the prose around.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from execstate.models.builtin.captions import CAPTION, Caption, read_caption

_DENIAL = re.compile(r"\b(?:failed|not)\b", re.IGNORECASE)
_ACTION = re.compile(
    r"\b(?:pick up the [^.:;,\n(]+"
    r"|(?:go to|put|open|close|press) the [^.:;\n(]+ \([^()\n]+\))",
    re.IGNORECASE,
)
_TIMES = re.compile(r"(\d+) times")
_PLACE = re.compile(r"(?:^|: |\bthe )((?:(?!the )[^:])+?) ((?:on|in) the (?:floor|.+\)))\s*$")
_HAND = re.compile(r"(?:holding the (.+)|: empty)$")
_CLAUSE = re.compile(rf"{CAPTION.pattern}|[^.;\n\[]+")


@dataclass(frozen=True)
class ActionClaim:
    """An action in words. One that is named and not denied is taken as done."""

    words: str
    done: bool = True


@dataclass(frozen=True)
class PlaceClaim:
    item: str
    place: str
    """As in ``on the oak desk (kitchen)``."""


@dataclass(frozen=True)
class HandClaim:
    held: str | None


Claim = ActionClaim | PlaceClaim | HandClaim | Caption


def outcome_in(text: str) -> bool | None:
    return False if "failed" in text else True if "worked" in text else None


def claims_in(text: str) -> list[Claim]:
    return [claim for line in text.splitlines() for claim in _claims_in_line(line)]


@lru_cache(maxsize=4096)
def _claims_in_line(line: str) -> list[Claim]:
    claims: list[Claim] = []
    for clause in _CLAUSE.finditer(line):
        text = clause[0]
        if clause[1]:
            claims.append(read_caption(clause[1]))
        elif action := _ACTION.search(text):
            times = _TIMES.search(text, action.end())
            claim = ActionClaim(action[0].strip().lower(), done=not _DENIAL.search(text))
            claims.extend([claim] * min(int(times[1]) if times else 1, 100))
        elif " the " in text and (place := _PLACE.search(text)):
            claims.append(PlaceClaim(place[1].strip("- "), place[2]))
        elif hand := _HAND.search(text):
            claims.append(HandClaim(hand[1]))
    return claims
