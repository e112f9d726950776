"""The built-in writer's prose: an account of one clip, and a summary that takes a clip in.

A skill is written down as done unless a frame says otherwise, so a slipped press counts as done.
Over its word limit, a summary first loses the oldest places. Then the actions or the housemate's
showings, whichever take more words, lose their oldest.
"""

import re
from collections.abc import Iterable
from itertools import groupby

from execstate.core.events import Event
from execstate.models.builtin.claims import ActionClaim, Claim, PlaceClaim, claims_in
from execstate.models.builtin.clip import Clip

_Entry = ActionClaim | Event | PlaceClaim
_WORD_LIMIT = re.compile(r"(\d+)[ -]word")


def account(clip: Clip) -> str:
    return " ".join(map(_sentence, _runs([*clip.happenings, *clip.places])))


def summary(clip: Clip) -> str:
    """What happened and what was shown, in order, and then each other object's latest place."""
    prompt = clip.prompt
    old = prompt.section("memory", needed=False) or prompt.text.replace(clip.text, "")
    story, places = _merged([*claims_in(old), *clip.happenings, *clip.places], clip.brought_in)
    runs = _runs([*story, *places])
    sentences = dict(enumerate(map(_sentence, runs)))
    if limit := _WORD_LIMIT.search(prompt.text):
        sizes = [len(sentence.split()) for sentence in sentences.values()]
        told = range(len(runs) - len(places))
        seen = list(range(len(told), len(runs)))
        shown = [n for n in told if _was_shown(runs[n][0], clip.brought_in)]
        done = [n for n in told if n not in shown]
        # The oldest places go first. Then the longer of the two histories loses its oldest.
        while sum(sizes[n] for n in sentences) > int(limit[1]):
            longer = max(done, shown, key=lambda part: sum(sizes[n] for n in part))
            del sentences[(seen or longer).pop(0)]
    return " ".join(sentences.values())


def _merged(claims: Iterable[Claim], brought_in: set[str]) -> tuple[list[_Entry], list[PlaceClaim]]:
    story: list[_Entry] = []
    places: dict[str, PlaceClaim] = {}
    for claim in claims:
        if isinstance(claim, PlaceClaim) and not _was_shown(claim, brought_in):
            places.pop(claim.item, None)
            places[claim.item] = claim
        elif isinstance(claim, PlaceClaim):
            story.append(claim)
        elif isinstance(claim, ActionClaim) and claim.done:
            places.pop(claim.words.removeprefix("pick up the "), None)
            story.append(claim)
        elif isinstance(claim, Event):
            places.pop(claim.item or "", None)
            story.append(claim)
    return story, list(places.values())


def _was_shown(entry: _Entry, brought_in: set[str]) -> bool:
    if isinstance(entry, PlaceClaim):
        return entry.items[0] in brought_in
    return isinstance(entry, Event) and entry.sign == "touch"


def _runs(entries: Iterable[_Entry]) -> list[list[_Entry]]:
    """What fits one sentence: the same thing again, or pointing at one thing after another."""

    def kind(entry: _Entry) -> object:
        is_pointing = isinstance(entry, Event) and entry.sign == "touch"
        return (entry.name, entry.fixture) if isinstance(entry, Event) and is_pointing else entry

    return [list(run) for _, run in groupby(entries, kind)]


def _sentence(run: list[_Entry]) -> str:
    first = run[0]
    if isinstance(first, PlaceClaim):
        return f"Seen: {first.item} {first.place}."
    if isinstance(first, ActionClaim):
        times = f", {len(run)} times" if run[1:] else ""
        return f"{'Done' if first.done else 'Failed'}: {first.words}{times}."
    if first.sign == "touch":
        items = ", ".join(event.item or "" for event in run if isinstance(event, Event))
        first = first.about(items, first.fixture)
    return f"Then {first}."
