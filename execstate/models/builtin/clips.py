"""What the built-in writer makes of one clip."""

import re
from collections.abc import Sequence

from execstate.models.builtin.claims import Deed, Sighting, claims_in
from execstate.models.builtin.prompt import Prompt
from execstate.models.builtin.views import View


def deed_of(prompt: Prompt) -> Deed | None:
    """The skill issued, or else the one that the frames suggest. It is done unless shown not."""
    issued = re.search(r"^Skill issued: .*", prompt.section("clip"), re.MULTILINE)
    deeds = claims_in(issued[0] if issued else _guess(prompt.clip))
    if not deeds or not isinstance(deeds[0], Deed):
        return None
    words = deeds[0].words
    if prompt.reported is not None:
        return Deed(words, prompt.reported)
    return Deed(words, done=not _shown_to_fail(words, prompt.clip))


def sightings_of(prompt: Prompt) -> list[Sighting]:
    """Where the last frame shows objects to be: the listed ones, if there is a list."""
    listed = {item.description for item in prompt.candidates.objects}
    return [
        Sighting(item, view.place_in_words(item).removeprefix(f"{item} "))
        for view in prompt.clip[-1:]
        for item in view.places
        if item in listed or not listed
    ]


def _shown_to_fail(words: str, clip: Sequence[View]) -> bool:
    if not clip:
        return False
    before, after, last = clip[: len(clip) // 2], clip[len(clip) // 2 :], clip[-1]
    if words.startswith("pick up"):
        item = words.removeprefix("pick up the ")
        lying = any(item == name.lower() for name in last.places)
        return lying or any(view.hand_empty for view in after)
    if words.startswith("put"):
        return any(view.hand_empty for view in before) or any(view.held for view in after)
    if words.startswith(("open", "close")):
        return last.door_open is words.startswith("close")
    return False


def _guess(clip: Sequence[View]) -> str:
    if not clip or not clip[-1].facing:
        return ""
    first, last = clip[0], clip[-1]
    motions = {view.motion for view in clip}
    before = next((view.held for view in clip[: len(clip) // 2] if view.held), None)
    after = next((view.held for view in clip[len(clip) // 2 :] if view.held), None)
    if "pressing" in motions:
        return f"press {last.fixture_in_words}"
    if "withdrawing" not in motions:
        return f"go to {last.fixture_in_words}" if "driving" in motions else ""
    if None not in (first.door_open, last.door_open) and first.door_open != last.door_open:
        return f"{'open' if last.door_open else 'close'} {last.fixture_in_words}"
    if before and not after:
        relation = "on" if last.door_open is None else "in"
        return f"put the {before} {relation} {last.fixture_in_words}"
    return f"pick up the {after}" if after and not before else ""
