"""The built-in policy: find the plan positions that fit view and memory, and sample one.

A position is a point in the plan: where the robot stands, what it holds, where objects are and
which doors are open. The view rules positions out, but a thing that is not seen rules out nothing,
since captions miss things. The memory is taken for the whole story, so of the positions that
remain, those nearest to the end of that story are kept.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

from execstate.core.record import FLOOR, Action
from execstate.core.store import Json
from execstate.models.builtin.captions import ParsedCaption
from execstate.models.builtin.claims import Claim, HandClaim, TaskClaim
from execstate.models.builtin.open_steps import Answerer
from execstate.models.builtin.positions import PlanPositions, Position, faces, read_plan
from execstate.models.builtin.prompt import Prompt, unreadable
from execstate.models.builtin.story import Story, follow
from execstate.models.builtin.what_is_left import toward_goal

_MOST_NAMED = 12


def choose(prompt: Prompt, random: Random) -> Json:
    plan = read_plan(*map(prompt.section, ("plan", "objects", "fixtures")))
    claims, seen = prompt.remembered, prompt.view
    if seen.facing not in (None, *(fixture.description for fixture in plan.candidates.fixtures)):
        raise unreadable(f"its <fixtures> section has no {seen.facing} in the third column")
    action, holding, why = _decide(prompt, plan, claims, random)
    place = f"I am at the {seen.facing}" if seen.facing else f"I am in the {seen.room}"
    hand = f"I am holding the {seen.held}" if seen.held else "my hand is empty"
    hand = hand if seen.hand_clear else "I cannot make out my hand"
    return {
        "reasoning": f"{place} and {hand}. {why}. Next: {action}.",
        "task_type": action.task_type,
        "object_id": action.object_id,
        "surface_id": action.surface_id,
        "holding": holding,
    }


def _decide(
    prompt: Prompt, plan: PlanPositions, claims: Sequence[Claim], random: Random
) -> tuple[Action, str | None, str]:
    """The action, the id of what it takes to be in the hand, and why."""
    seen = prompt.view
    if any(isinstance(claim, TaskClaim) for claim in claims):
        hands = [claim.held for claim in claims if isinstance(claim, HandClaim)]
        held = _id_of(hands[-1] if hands else seen.held, plan)
        return toward_goal(claims, plan, seen, held), held, "My memory says what is left to do"
    answerer = Answerer(plan, seen, claims, random)
    if answer := answerer.by_view():
        return answer, _id_of(seen.held, plan), answerer.why

    story = follow(plan, claims, random)
    plan, remembered, view = story.plan, story.reaches, seen
    # Frames alone show only that the robot got at least so far, and a hidden hand never says more.
    by_eye = seen.hand_out_of_view and not story.names_actions
    if story.hand and not seen.hand_clear:
        view = _trusting(seen, story.hand.held)
    elif len(remembered) == 1 and not (seen.hand_clear or by_eye):
        view = _trusting(seen, plan.positions[remembered[0]].load)
    fallen = None if seen.held else story.fallen
    best = remembered if fallen else _best_positions(prompt, story, remembered, view, by_eye)
    chosen = random.choice(best)
    why = _reckoning(remembered, best, chosen, len(plan.steps))
    if not fallen and (question := plan.question_at(chosen)):
        answerer = Answerer(plan, seen, claims, random)
        if answer := answerer.within(question):
            return answer, _id_of(seen.held, plan), f"{why}. {answerer.why}"
        chosen = question.stop
    position = fallen or plan.positions[chosen]
    action, load = _carry_on(position, view, fallen=bool(fallen))
    is_as_planned = position.held and position.load == load
    return action, position.held.id if position.held and is_as_planned else _id_of(load, plan), why


def _best_positions(
    prompt: Prompt, story: Story, remembered: list[int], view: ParsedCaption, by_eye: bool
) -> list[int]:
    """Those that the view contradicts least, and of them the nearest to the memory's."""
    plan = story.plan

    def misfit(index: int) -> tuple[int, int, int]:
        position = plan.positions[index]
        conflicts = plan.conflicts(index, view, story.waited)
        # Such a step cannot have failed.
        conflicts += prompt.worked is False and position.step.task_type in ("navigate", "done")
        missing = plan.missing(position, prompt.view) if by_eye and not conflicts else 0
        after = bisect_left(remembered, index)
        nearest = remembered[max(after - 1, 0) : after + 1]
        return conflicts, missing, min((abs(index - other) for other in nearest), default=0)

    if perfect := [index for index in remembered if not any(misfit(index))]:
        return perfect
    # Every position at another fixture has a conflict, so a long plan is seldom searched in full.
    misfits = {index: misfit(index) for index in plan.near(view)}
    if story.waited or not misfits or min(misfits.values())[0]:
        misfits = {index: misfit(index) for index in range(len(plan.positions))}
    least = min(misfits.values())
    return [index for index, value in misfits.items() if value == least]


def _id_of(description: str | None, plan: PlanPositions) -> str | None:
    return next(iter(plan.alike.get(description or "", [])), None)


# The same view must be the same object, for the cache of its conflicts.
@lru_cache(maxsize=256)
def _trusting(view: ParsedCaption, held: str | None) -> ParsedCaption:
    """The view with the hand as memory has it."""
    sightings = tuple(sighting for sighting in view.sightings if sighting[0] != held)
    return replace(view, hand_clear=True, held=held, sightings=sightings)


def _carry_on(position: Position, view: ParsedCaption, fallen: bool) -> tuple[Action, str | None]:
    """The position's step, or the way back to it; and what is taken to be in hand."""
    step, load = position.step, position.held
    held = view.held if view.hand_clear else position.load
    if load and fallen:
        step, held = Action(task_type="pick", object_id=load.id), None
    elif load and (load.description, FLOOR) in view.sightings:
        return Action(task_type="pick", object_id=load.id), None
    needs_place = step.task_type in ("pick", "open", "close", "press")
    if needs_place and position.at and not faces(view, position.at):
        return Action(task_type="navigate", surface_id=position.at.id), held
    return step, held


def _reckoning(remembered: list[int], best: list[int], chosen: int, steps: int) -> str:
    memory = (
        f"My memory accounts for {_either(remembered)} of {steps} steps"
        if remembered
        else "My memory says nothing of my progress"
    )
    return f"{memory}. That fits {_either(best)} done" + (
        f", and I guess {chosen}" * bool(best[1:])
    )


def _either(numbers: list[int]) -> str:
    if len(numbers) > _MOST_NAMED:
        return f"between {numbers[0]} and {numbers[-1]}"
    return " or ".join(map(str, numbers))
