"""A hard cell: a drawn task, with the mechanisms that the dials ask for."""

import math
from dataclasses import dataclass
from random import Random

from execstate.core.cell import Cell
from execstate.core.house import Fixture, House
from execstate.core.mechanisms import Dials, Mechanisms
from execstate.core.record import State
from execstate.oracle_plan.draft import Family, Unsuitable
from execstate.oracle_plan.hard.errands import Errands
from execstate.oracle_plan.hard.identical import Stock
from execstate.oracle_plan.hard.tasks import Task, drawer_for
from execstate.oracle_plan.planner import make_plan
from execstate.oracle_plan.wording import listing, place

DEFAULT_DIALS = Dials(hidden=True, repeats=True, hand_out_of_view=True, drops=0.15, housemate=0.3)
_STEPS_PER_CALL = 25
_DISTRACTORS = 3
_HALF_VIEW = math.radians(65)


@dataclass(frozen=True)
class Level:
    name: str
    cells: int
    """In each family, by default."""
    aims: tuple[int, int]
    """A task is filled with errands up to a number of steps drawn from this range."""
    steps: tuple[int, int]
    """The shortest and longest plan."""
    interruptions: tuple[int, ...]
    """Their lengths in chunks, which cells take in turn."""


LEVELS = {
    level.name: level
    for level in (
        Level("hard", 50, (12, 17), (10, 24), (6, 3, 5, 2, 6)),
        Level("long", 10, (32, 95), (30, 100), (10, 12, 14, 10, 6)),
    )
}


def draw_cell(
    level: Level,
    dials: Dials,
    family: Family,
    index: int,
    stock: Stock,
    random: Random,
    identical: bool,
) -> Cell:
    """The draw does not depend on the dials, so a sweep compares the same tasks."""
    house, draft = stock.house, Errands(stock, random)
    worded = drawer_for(family)(draft, random.randint(*level.aims), identical)
    start, full = draft.start(distractors=_DISTRACTORS), worded(True)
    containers = _containers_used(house, start, full)
    start = start.model_copy(update={"open": tuple(n for n in start.open if n not in containers)})
    steps = len(make_plan(house, start, full.units, True, containers))
    if not level.steps[0] <= steps <= level.steps[1]:
        raise Unsuitable(f"it has too few things for a plan of {level.steps[0]} steps or more")
    call_site = _call_site(house, start, full, stock.fixtures)

    chosen = DEFAULT_DIALS.model_copy(update=dials.turned)
    task, self_closing = worded(bool(chosen.repeats)), containers if chosen.hidden else ()
    if not chosen.repeats:
        on = {item: spot for item, spot in start.on.items() if item not in draft.spares}
        start = start.model_copy(update={"on": on})
    chunks = chosen.interruption
    chunks = level.interruptions[index % len(level.interruptions)] if chunks is None else chunks
    spares = (copy.id for copies in stock.copies.values() for copy in copies)
    return Cell(
        id=f"{level.name}-{family.name}-{index:03}",
        family=family.name,
        house=house.id,
        instruction=task.instruction + _warning(house, self_closing),
        start=start,
        units=task.units,
        ordered=task.ordered,
        plan=make_plan(house, start, task.units, True, self_closing),
        mechanisms=Mechanisms(
            self_closing=self_closing,
            hand_out_of_view=bool(chosen.hand_out_of_view),
            calls=max(1, steps // _STEPS_PER_CALL) if chunks else 0,
            call_site=call_site,
            call_chunks=chunks,
            drops=chosen.drops or 0,
            housemate=chosen.housemate or 0,
            absent=tuple(name for name in spares if name not in start.on),
            labels={"suite": level.name, **dials.turned},
        ),
    )


def _places(start: State, task: Task) -> list[str]:
    """Where objects are taken from and put."""
    moves = [unit for unit in task.units if unit.object_ids]
    return [name for u in moves for name in (start.on[u.object_ids[0]], *u.fixture_ids)]


def _containers_used(house: House, start: State, task: Task) -> tuple[str, ...]:
    return tuple(
        sorted({n for n in _places(start, task) if house.fixture_by_id[n].role == "container"})
    )


def _call_site(house: House, start: State, task: Task, fixtures: list[Fixture]) -> str:
    """The unused fixture from which the least of the work can be seen."""
    named = {*_places(start, task), *(name for unit in task.units for name in unit.fixture_ids)}
    worked = [house.fixture_by_id[name] for name in sorted(named)]

    def work_in_view(fixture: Fixture) -> tuple[int, int]:
        x, y, yaw = house.sites[fixture.id]
        bearings = [(f, math.atan2(f.position[1] - y, f.position[0] - x) - yaw) for f in worked]
        ahead = [f for f, bearing in bearings if math.cos(bearing) > math.cos(_HALF_VIEW)]
        return sum(f.room == fixture.room for f in (*ahead, *ahead, *worked)), len(ahead)

    unused = [fixture for fixture in fixtures if fixture.id not in named]
    if not unused:
        raise Unsuitable("it has no spare fixture to which the robot could be called away")
    return min(unused, key=work_in_view).id


def _warning(house: House, self_closing: tuple[str, ...]) -> str:
    if not self_closing:
        return ""
    names = listing([place(house, house.fixture_by_id[name]) for name in self_closing], ",")
    verb = "shuts itself" if len(self_closing) == 1 else "shut themselves"
    return f" Note that {names} {verb} once something has been put in or taken out."
