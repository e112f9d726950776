"""Routine: carry out a household's habit, in order."""

from execstate.core.house import Fixture, Item
from execstate.oracle_plan.draft import Draft, Family, Unsuitable
from execstate.oracle_plan.families.habits import HABITS, CloseHabit, PressHabit, Put, Step
from execstate.oracle_plan.wording import at, in_order, it, place, the

_LACKING = "of the things that habits use, such as a table to lay or a toaster to start"


def draw(draft: Draft, units: int) -> str:
    when, habit = draft.random.choice(list(HABITS.items()))
    # A habit may set out two things of a sort, such as a cup and a plate.
    steps = [s for s in habit if _is_possible(draft, s) for _ in range(1 + isinstance(s, Put))]
    if len(steps) < units:
        raise Unsuitable(f"it has too few {_LACKING}")
    chosen = sorted(draft.random.sample(range(len(steps)), units))
    clauses = [_add(draft, steps[index]) for index in chosen]
    if units == 1:
        return f"{when} you have one job. Please do it now: {clauses[0]}."
    return f"{when} we keep to a routine. Please do it now, in this order. {in_order(clauses)}"


def _is_possible(draft: Draft, step: Step) -> bool:
    return bool(_objects(draft, step) if isinstance(step, Put) else _fixtures(draft, step))


def _fixtures(draft: Draft, step: PressHabit | CloseHabit) -> list[Fixture]:
    role = "appliance" if isinstance(step, PressHabit) else "container"
    return [fixture for fixture in draft.free_fixtures(role) if fixture.kind in step.fixtures]


def _targets(draft: Draft, step: Put, item: Item) -> list[Fixture]:
    return [
        spot
        for spot in draft.spots_away(item)
        if spot.kind in step.fixtures and step.room in draft.inventory.room_kind(spot)
    ]


def _objects(draft: Draft, step: Put) -> list[Item]:
    return [
        item
        for item in draft.free_objects()
        if item.kind in step.objects
        and draft.inventory.home(item).kind not in step.fixtures
        and draft.can_use_home(item)
        and _targets(draft, step, item)
    ]


def _add(draft: Draft, step: Step) -> str:
    house = draft.house
    if isinstance(step, Put):
        item = draft.choose_object(_objects(draft, step), _LACKING)
        home = draft.inventory.home(item)
        target = draft.choose(_targets(draft, step, item), _LACKING)
        draft.move(item, home, target)
        return f"take {the(item)} from {place(house, home)} and put {it(item)} {at(house, target)}"
    options = _fixtures(draft, step)
    # People close what they have just used.
    fixture = draft.choose([f for f in options if draft.is_used(f)] or options, _LACKING)
    if isinstance(step, CloseHabit):
        draft.close(fixture)
        return f"close {place(house, fixture)}"
    draft.press(fixture, 1)
    return f"{step.verb} {place(house, fixture)} with one press of its button"


ROUTINE = Family("routine", 123, draw, ordered=True)
