"""Answers the requests that write memory, one field of the reply at a time."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from execstate.core.store import Json
from execstate.models.builtin.claims import Deed, Sighting, claims_in
from execstate.models.builtin.clips import deed_of, sightings_of
from execstate.models.builtin.prompt import Prompt
from execstate.models.builtin.views import View

_SKILLS = {"go": "navigate", "put": "pick_and_place"}
_BLANKS: Json = {"array": [], "boolean": False, "integer": 0, "number": 0}


def write(prompt: Prompt, wanted: Mapping[str, Json]) -> Json:
    """A field it does not know gets an account of the clip if it is text, else a blank."""
    return {
        name: _FIELDS[name](prompt) if name in _FIELDS and prompt.clip else _other(prompt, schema)
        for name, schema in wanted.items()
    }


def _other(prompt: Prompt, schema: Json) -> object:
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return write(prompt, schema.get("properties", {}))
    if schema.get("type") == "string":
        deed = deed_of(prompt)
        return " ".join([*_told([deed] if deed else []), *map(_seen, sightings_of(prompt))])
    return _BLANKS.get(schema.get("type", ""))


def _told(deeds: Iterable[Deed]) -> list[str]:
    runs = [(deed, len(list(run))) for deed, run in groupby(deeds)]
    return [
        f"{'Done' if deed.done else 'Failed'}: {deed.words}{f', {n} times' if n > 1 else ''}."
        for deed, n in runs
    ]


def _seen(sighting: Sighting) -> str:
    return f"Seen: {sighting.item} {sighting.place}."


def _summary(prompt: Prompt) -> str:
    deeds: list[Deed] = []
    places: dict[str, Sighting] = {}
    for claim in [*claims_in(prompt.memory), deed_of(prompt), *sightings_of(prompt)]:
        if isinstance(claim, Sighting):
            places.pop(claim.item, None)
            places[claim.item] = claim
        elif isinstance(claim, Deed) and claim.done:
            places.pop(claim.words.removeprefix("pick up the "), None)
            deeds.append(claim)
    done, seen = _told(deeds), [_seen(sighting) for sighting in places.values()]
    if limit := re.search(r"at most (\d+) words", prompt.text):
        # The oldest sightings go first, then the oldest deeds.
        while sum(len(sentence.split()) for sentence in done + seen) > int(limit[1]):
            (seen or done).pop(0)
    return " ".join(done + seen)


def _keyframes(prompt: Prompt) -> list[int]:
    """The frame that shows the deed: a press's light, the hand, or how things were left."""
    deed = deed_of(prompt)
    if deed is None or not deed.done:
        return []
    clip = prompt.clip
    telling = _hand_after(prompt) if deed.words.startswith(("pick", "put")) else clip[-1]
    numbers = range(1, len(clip) + 1)
    lit = [n for n in numbers if clip[n - 1].light]
    return lit[:1] or [max(n for n in numbers if clip[n - 1] is telling)]


def _skill(prompt: Prompt) -> str:
    deed = deed_of(prompt)
    verb = deed.words.split()[0] if deed else "none"
    return _SKILLS.get(verb, verb)


def _ids(prompt: Prompt, descriptions: Iterable[str | None]) -> list[str]:
    named = set(descriptions)
    return [item.id for item in prompt.candidates.objects if item.description in named]


def _fixture_id(prompt: Prompt) -> str | None:
    faced = (prompt.clip[-1].facing, prompt.clip[-1].room)
    return next(
        (f.id for f in prompt.candidates.fixtures if (f.description, f.room) == faced), None
    )


def _hand_after(prompt: Prompt) -> View:
    """The latest frame of the clip's second half in which the hand is clear, else the last."""
    after = prompt.clip[len(prompt.clip) // 2 :]
    return next((view for view in reversed(after) if view.hand_clear), after[-1])


def _hand(prompt: Prompt) -> str:
    view = _hand_after(prompt)
    return "full" if view.held else "empty" if view.hand_clear else "unclear"


def _resting_ids(prompt: Prompt) -> list[str]:
    last = prompt.clip[-1]
    return _ids(prompt, (item for item, place in last.places.items() if place == last.facing))


_FIELDS: dict[str, Callable[[Prompt], object]] = {
    "summary": _summary,
    "keyframes": _keyframes,
    "skill": _skill,
    "skill_in_words": lambda prompt: deed.words if (deed := deed_of(prompt)) else "",
    "room": lambda prompt: prompt.clip[-1].room,
    "fixture_id": _fixture_id,
    "object_ids": lambda prompt: _ids(
        prompt, [*prompt.clip[-1].places, *(view.held for view in prompt.clip)]
    ),
    "resting_ids": _resting_ids,
    "hand": _hand,
    "held_id": lambda prompt: next(iter(_ids(prompt, [_hand_after(prompt).held])), None),
    "door": lambda prompt: {True: "open", False: "closed", None: "unclear"}[
        prompt.clip[-1].door_open
    ],
    "light": lambda prompt: any(view.light for view in prompt.clip),
}
