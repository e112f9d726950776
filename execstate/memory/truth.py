from collections.abc import Iterator
from typing import ClassVar

from execstate.core.goal import satisfying
from execstate.core.record import FLOOR, Action, TaskType, Unit
from execstate.memory.base import Memory, Model, Query, Truth
from execstate.memory.candidates import Candidates
from execstate.prompts import Part, render


class TrueState(Memory):
    """The ceiling: the true progress, hand and history, straight from the simulator.

    It shows every skill with its outcome, every event, the parts of the goal that are still to do,
    the open containers, the places of the objects that the robot has met, and the answer to an open
    step. Failures that remain under this arm are not caused by memory. Tables mark it with ‡.
    """

    privileged: ClassVar[bool] = True

    def read(self, query: Query, model: Model) -> list[Part]:
        truth = query.truth
        assert truth is not None
        lines = list(_history(truth, query.candidates))
        tasks = [f"to do: {task}" for unit in truth.due for task in _tasks(unit, truth)]
        return render("truth/read", query=query, truth=truth, history=lines, tasks=tasks)


def _history(truth: Truth, names: Candidates) -> Iterator[str]:
    """A turn that the world took is told by its event, and its idle waits by one line."""
    for number, turn in enumerate(truth.turns):
        event = truth.events.get(number)
        if not turn.scripted:
            yield f"{'Done' if turn.ok else 'Failed'}: {names.in_words(turn.action)}"
        elif not event and (number - 1 in truth.events or not truth.turns[number - 1].scripted):
            yield f"Done: {names.in_words(turn.action)}"
        if event:
            yield names.event_in_words(event)


def _tasks(unit: Unit, truth: Truth) -> list[str]:
    """The steps that would complete a unit, without the drives, doors and picks before them."""
    fixture, state = next(iter(unit.fixture_ids), None), truth.state
    if unit.kind == "press":
        left = unit.needed - sum(state.presses.get(name, 0) for name in unit.fixture_ids)
        return [f"press({fixture})" + f", {left} times" * (left > 1)]
    if unit.kind not in ("place", "hold"):
        return [f"{'navigate' if unit.kind == 'visit' else unit.kind}({fixture})"]
    there = satisfying(unit, state)
    if len(there) > unit.needed:
        return [f"pick({item}){_source(item, truth)}, as one too many" for item in there[-1:]]
    # Of identical objects, one in the hand or out of its place comes before a fresh one.
    items = sorted(
        (item for item in unit.object_ids if item not in there),
        key=lambda item: (item != state.held, state.on.get(item) == truth.start.on.get(item)),
    )
    skill: TaskType = "pick" if unit.kind == "hold" else "pick_and_place"
    return [
        f"{Action(task_type=skill, object_id=item, surface_id=fixture)}{_source(item, truth)}"
        for item in items[: unit.needed - len(there)]
    ]


def _source(item: str, truth: Truth) -> str:
    place = truth.state.on.get(item)
    if place != FLOOR:
        return f", from {place}" if place else ""
    states = [truth.start, *(turn.state for turn in truth.turns)]
    by = next((state.at for state in reversed(states) if state.held == item), None)
    return f", from the floor by {by}"
