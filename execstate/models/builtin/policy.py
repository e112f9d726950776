"""The built-in policy: find the plan positions that fit view and memory, and sample one."""

from dataclasses import replace
from functools import lru_cache
from random import Random

from execstate.core.record import FLOOR, Action
from execstate.core.store import Json
from execstate.memory import Candidates
from execstate.models.builtin.captions import ParsedCaption
from execstate.models.builtin.claims import claims_in
from execstate.models.builtin.positions import Position, faces, read_plan
from execstate.models.builtin.prompt import Prompt, unreadable
from execstate.models.builtin.story import Story


def choose(prompt: Prompt, random: Random) -> Json:
    candidates = Candidates(prompt.table("objects"), prompt.table("fixtures"))
    story = Story(
        read_plan(prompt.section("plan"), candidates), claims_in(prompt.section("memory"))
    )
    plan, remembered, seen = story.plan, story.reaches, prompt.view
    if seen.facing not in (None, *(fixture.description for fixture in candidates.fixtures)):
        raise unreadable(f"its <fixtures> section has no {seen.facing} in the third column")
    view = seen
    # Frames alone show only that the robot got at least so far, and a hidden hand never says more.
    by_eye = seen.hand_out_of_view and not story.names_actions
    if len(remembered) == 1 and not (seen.hand_clear or by_eye):
        view = _trusting(
            seen, story.hand.held if story.hand else plan.positions[remembered[0]].load
        )

    def misfit(index: int) -> tuple[int, ...]:
        position = plan.positions[index]
        conflicts = plan.conflicts(index, view, story.waited)
        # Such a step cannot have failed.
        conflicts += prompt.worked is False and position.step.task_type in ("navigate", "done")
        missing = plan.missing(position, seen) if by_eye and not conflicts else 0
        return conflicts, missing, min((abs(index - other) for other in remembered), default=0)

    fallen = None if seen.held else story.fallen
    if fallen:
        best = remembered
    else:
        misfits = list(map(misfit, range(len(plan.positions))))
        least = min(misfits)
        best = [index for index, value in enumerate(misfits) if value == least]
    chosen = random.choice(best)
    position = fallen or plan.positions[chosen]
    action, held = _carry_on(position, view, fallen=bool(fallen))
    alike = plan.alike.get(held or "", [])
    return {
        "reasoning": _reasoning(seen, remembered, best, chosen, len(plan.steps), action),
        "task_type": action.task_type,
        "object_id": action.object_id,
        "surface_id": action.surface_id,
        "holding": position.held.id
        if position.held and position.held.id in alike
        else next(iter(alike), None),
    }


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


def _reasoning(
    view: ParsedCaption,
    remembered: list[int],
    best: list[int],
    chosen: int,
    steps: int,
    action: Action,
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
