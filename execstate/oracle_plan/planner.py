"""The oracle: a plan for some units, and an executor that follows one while seeing true state."""

from collections.abc import Collection, Sequence

from execstate.core.house import House
from execstate.core.record import Action, State, TaskType, Unit
from execstate.envs.world.rules import World

DONE = Action(task_type="done")


def make_plan(
    house: House,
    start: State,
    units: Sequence[Unit],
    ordered: bool = False,
    self_closing: Collection[str] = (),
) -> tuple[Action, ...]:
    """Plan each unit in turn, with no step that the skill rules do not call for.

    Units go in listed order. Unordered ones give way where they must: the hand is emptied first
    and filled last, and doors are closed after everything else.
    """

    def urgency(unit: Unit) -> int:
        if unit.kind == "place" and unit.object == start.held:
            return 0
        return {"hold": 2, "close": 3}.get(unit.kind, 1)

    planner = _Planner(house, start, self_closing)
    for unit in (
        units if ordered or any(unit.after for unit in units) else sorted(units, key=urgency)
    ):
        planner.achieve(unit)
    return tuple(planner.steps)


def oracle_action(world: World) -> Action:
    """The first step of the plan that has not worked yet, and then ``done``.

    In a cell with mechanisms, the plan alone is not enough, and it is `World.oracle_action`.
    """
    if world.cell.mechanisms:
        return world.oracle_action
    plan = world.cell.plan
    position = 0
    for turn in world.turns:
        if position < len(plan) and turn.ok and turn.action.key == plan[position].key:
            position += 1
    return plan[position] if position < len(plan) else DONE


class _Planner:
    def __init__(self, house: House, start: State, self_closing: Collection[str]) -> None:
        self._self_closing = set(self_closing)
        self.steps: list[Action] = []
        self._house = house
        self._at = start.at
        self._held = start.held
        self._on = dict(start.on)
        self._open = set(start.open)
        self._visited = {start.at}
        self._presses = dict(start.presses)

    def achieve(self, unit: Unit) -> None:
        fixture = next(iter(unit.fixture_ids), "")
        match unit.kind:
            case "hold":
                self._take(unit.object_ids[0])
            case "place":
                for item in unit.object_ids[: unit.needed]:
                    self._take(item)
                    self._ensure_open(fixture)
                    # This skill drives there by itself.
                    self._add("pick_and_place", item, fixture)
                    self._held, self._on[item] = None, fixture
                    self._open -= self._self_closing & {fixture}
            case "visit" if unit.after or fixture not in self._visited:
                self._go(fixture)
            case "press":
                self._go(fixture)
                for _ in range(self._presses.get(fixture, 0), unit.count or 0):
                    self._add("press", None, fixture)
            case "open":
                self._ensure_open(fixture)
            case "close":
                self._go(fixture)
                self._add("close", None, fixture)
                self._open.discard(fixture)

    def _take(self, item: str) -> None:
        if self._held != item:
            self._go(self._on[item])
            self._ensure_open(self._on[item])
            self._add("pick", item, None)
            self._held = item
            self._open -= self._self_closing & {self._on[item]}

    def _ensure_open(self, fixture: str) -> None:
        if self._house.fixture_by_id[fixture].role == "container" and fixture not in self._open:
            self._go(fixture)
            self._add("open", None, fixture)
            self._open.add(fixture)

    def _go(self, fixture: str) -> None:
        if self._at != fixture:
            self._add("navigate", None, fixture)

    def _add(self, task_type: TaskType, item: str | None, fixture: str | None) -> None:
        self.steps.append(Action(task_type=task_type, object_id=item, surface_id=fixture))
        self._at = fixture or self._at
        self._visited.add(self._at)
