"""What changed in the memory shown to the policy, sentence by sentence."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from execstate.replay.lines import Part

_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?] )")


class Piece(NamedTuple):
    part: Part
    is_new: bool


class Changes(NamedTuple):
    pieces: list[Piece]
    """Joined, these are exactly what the policy was shown."""
    dropped: list[Part]


def compare_memories(before: Sequence[Part], now: Sequence[Part]) -> Changes:
    old, new = _sentences(before), _sentences(now)
    matcher = SequenceMatcher(None, [*map(_gist, old)], [*map(_gist, new)], autojunk=False)
    pieces: list[Piece] = []
    dropped: list[Part] = []
    for edit, old_start, old_end, start, end in matcher.get_opcodes():
        pieces += [Piece(part, edit != "equal" and bool(_gist(part))) for part in new[start:end]]
        if edit != "equal":
            dropped += filter(_gist, old[old_start:old_end])
    return Changes(pieces, dropped)


def _sentences(parts: Sequence[Part]) -> list[Part]:
    split = (_SENTENCE_END.split(part) if isinstance(part, str) else [part] for part in parts)
    return [piece for pieces in split for piece in pieces if piece]


def _gist(part: Part) -> Part:
    return part.strip() if isinstance(part, str) else part
