"""The built-in policy: find the plan positions that fit view and memory, and sample one."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from execstate.core.record import Action
from execstate.core.store import Json
from execstate.memory import Candidates
from execstate.models.builtin.captions import Caption
from execstate.models.builtin.claims import ActionClaim, Claim, HandClaim, claims_in
from execstate.models.builtin.positions import Position, positions_of
from execstate.models.builtin.prompt import Prompt, unreadable


def choose(prompt: Prompt, random: Random) -> Json:
    candidates = Candidates(prompt.table("objects"), prompt.table("fixtures"))
    positions = positions_of(prompt.section("plan"), candidates)
    seen = view = prompt.view
    if view.facing not in (None, *(fixture.description for fixture in candidates.fixtures)):
        raise unreadable(f"its <fixtures> section has no {view.facing} in the third column")
    claims = claims_in(prompt.section("memory"))
    past = [claim for claim in claims if not isinstance(claim, HandClaim)]
    remembered = _remembered_positions(claims, positions) if past else []
    if len(remembered) == 1 and not view.hand_clear:
        stated = [claim for claim in claims if isinstance(claim, HandClaim)]
        view = _trusting(view, (stated[-1] if stated else positions[remembered[0]]).held)

    def misfit(index: int) -> tuple[int, int]:
        position = positions[index]
        nothing_to_retry = position.step.task_type in ("navigate", "done")
        conflicts = position.conflicts(view) + (prompt.worked is False and nothing_to_retry)
        return conflicts, min((abs(index - other) for other in remembered), default=0)

    misfits = [misfit(index) for index in range(len(positions))]
    best = [index for index, value in enumerate(misfits) if value == min(misfits)]
    chosen = random.choice(best)
    ids = {item.description: item.id for item in candidates.objects}
    action, held = _carry_on(positions[chosen], view, ids)
    return {
        "reasoning": _reasoning(seen, remembered, best, chosen, len(positions) - 1, action),
        "task_type": action.task_type,
        "object_id": action.object_id,
        "surface_id": action.surface_id,
        "holding": ids.get(held or ""),
    }


def _remembered_positions(claims: Sequence[Claim], positions: Sequence[Position]) -> list[int]:
    """How far into the plan the memory reaches, taking it for the whole story.

    That is two positions if it rests on frames that do not show whether a pick worked.
    """
    words = [position.words for position in positions]
    index = 0
    was_lit = maybe_lifted = False
    for claim in claims:
        if isinstance(claim, ActionClaim) and claim.done and claim.words in words[index:]:
            step = words.index(claim.words, index)
            # A stray drive must not pass for a later call at the same fixture.
            drive = positions[step].step.task_type == "navigate"
            if step == index or not drive or words.count(claim.words) == 1:
                index, maybe_lifted = step + 1, False
        elif isinstance(claim, Caption) and claim.facing:
            fitting = [i for i in range(index, len(words)) if not positions[i].conflicts(claim)]
            index = fitting[0] if fitting else index
            maybe_lifted = positions[index].step.task_type == "pick" and index + 1 in fitting
            # One press lights two frames in a row.
            new_press = claim.light and (claim.motion == "pressing" or not was_lit)
            if new_press and words[index] == f"press {claim.fixture_in_words}".lower():
                index += 1
            was_lit = claim.light and claim.motion == "pressing"
    return [index, index + 1] if maybe_lifted else [index]


def _trusting(view: Caption, held: str | None) -> Caption:
    """The view with the hand as memory has it."""
    places = {item: place for item, place in view.places.items() if item != held}
    return replace(view, hand_clear=True, held=held, places=places)


def _carry_on(position: Position, view: Caption, ids: dict[str, str]) -> tuple[Action, str | None]:
    """The position's step, or the way back to it; and what is taken to be in hand."""
    step = position.step
    held = view.held if view.hand_clear else position.held
    if dropped := position.dropped(view):
        return Action(task_type="pick", object_id=ids[dropped]), None
    needs_place = step.task_type in ("pick", "open", "close", "press")
    if needs_place and position.at and not position.faces(view, position.at):
        return Action(task_type="navigate", surface_id=position.at.id), held
    return step, held


def _reasoning(
    view: Caption, remembered: list[int], best: list[int], chosen: int, steps: int, action: Action
) -> str:
    place = f"I am at the {view.facing}" if view.facing else f"I am in the {view.room}"
    hand = f"I am holding the {view.held}" if view.held else "my hand is empty"
    memory = (
        f"My memory accounts for {_either(remembered)} of {steps} steps"
        if remembered
        else "My memory says nothing of my progress"
    )
    fit = f"That fits {_either(best)} done" + (f", and I guess {chosen}" if best[1:] else "")
    hand = hand if view.hand_clear else "I cannot make out my hand"
    return f"{place} and {hand}. {memory}. {fit}. Next: {action}."


def _either(numbers: list[int]) -> str:
    return " or ".join(map(str, numbers))
