"""Which actions are correct in a true state, on the plan or off it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from execstate.core.cell import Cell
from execstate.core.house import House
from execstate.core.record import FLOOR, Action, ActionKey, State, Unit
from execstate.envs.world.rules import World

DONE: ActionKey = ("done", None, None)
_DRIVES = ("navigate", "pick_and_place")


class Judge:
    """Follows an episode, and knows before each turn what may correctly be done in it."""

    def __init__(self, house: House, cell: Cell, seed: int, slip: float) -> None:
        self.world = World(house, cell, seed, slip)
        self._house = house
        self._cell = cell
        self._ever_reached = list(self.world.progress.reached)
        self._last = "start"

    def step(self, action: Action) -> State:
        outcome = self.world.step(action)
        reached = self.world.progress.reached
        self._ever_reached = [a or b for a, b in zip(self._ever_reached, reached, strict=True)]
        result = "worked" if outcome.ok else "slipped" if outcome.slipped else "failed"
        self._last = f"{action.task_type} {result}"
        return outcome.after

    def correct(self) -> list[ActionKey]:
        """The correct actions, the most natural first. None is, once the goal is beyond repair."""
        if self.world.progress.goal_holds:
            return [DONE]
        if self.beyond_repair():
            return []
        due = self._due_units()
        ways = [list(self._next_steps(unit, due)) for unit in due]
        first = next(filter(None, ways), [])
        steps = [step for way in ways for step in way]
        here = [step for step in steps if step[0] not in _DRIVES]
        # Leaving work undone at this fixture, such as a press that slipped, is a detour.
        return list(dict.fromkeys([*self._planned_step(), *first, *(here or steps)]))

    def beyond_repair(self) -> str | None:
        """Why no actions can make the goal hold any more, if that is so."""
        world, state = self.world, self.world.state
        for unit in self._cell.units:
            presses = state.presses.get(unit.fixture or "", 0)
            if unit.kind == "press" and presses > (unit.count or 0):
                return "a button was pressed too often"
            is_dropped = state.on.get(unit.object or "") == FLOOR
            if is_dropped and state.at is not None and self._place_of(unit.object) is None:
                return "an object was dropped where no skill leads"
        ever = self._ever_reached
        skipped = self._cell.ordered and ever != sorted(ever, reverse=True)
        return "steps were done out of order" if skipped or not world.progress.in_order else None

    def finish(self) -> bool:
        """Act correctly from here on, and say whether that succeeds in the turns that are left."""
        while not self.world.end and (correct := self.correct()):
            fields = zip(("task_type", "object_id", "surface_id"), correct[0], strict=True)
            self.step(Action.model_validate(dict(fields)))
        return self.world.success

    def situation(self, correct: Sequence[ActionKey]) -> tuple[str, ...]:
        """What kind of turn this is, the most telling trait first."""
        left = self.world.progress.reached.count(False)
        return (
            f"{correct[0][0] if correct else 'nothing'} is due",
            "hand full" if self.world.state.held else "hand empty",
            f"after {self._last}",
            ("nothing left", "one part left", "several parts left")[min(left, 2)],
        )

    @cached_property
    def _plan_positions(self) -> list[tuple[State, list[bool], ActionKey]]:
        world, positions = World(self._house, self._cell, 0, slip=0), []
        for step in self._cell.plan:
            positions.append((world.state, world.progress.reached, step.key))
            world.step(step)
        return positions

    def _planned_step(self) -> list[ActionKey]:
        """A plan may be the user's own, and take a way that the rules below would not."""
        state, reached = self.world.state, self.world.progress.reached
        return [step for s, r, step in self._plan_positions if r == reached and s == state]

    def _due_units(self) -> list[Unit]:
        """Those not reached. An ordered goal admits the next new one, and any that were undone."""
        due: list[Unit] = []
        has_a_new_one = False
        progress = zip(self.world.progress.reached, self._ever_reached, strict=True)
        for unit, (now, ever) in zip(self._cell.units, progress, strict=True):
            if not now and (ever or not (has_a_new_one and self._cell.ordered)):
                due.append(unit)
                has_a_new_one |= not ever
        return due

    def _next_steps(self, unit: Unit, due: list[Unit]) -> Iterable[ActionKey]:
        """Nothing, if the unit must wait for another."""
        fixture = unit.fixture or ""
        match unit.kind:
            case "visit":
                return [("navigate", None, fixture)]
            case "hold" if any(other.kind == "place" for other in due):
                return []
            case "hold" | "place":
                return self._moving(unit, due)
            case "close" if any(self._passes_through(other, fixture) for other in due):
                return []
            case _:
                return [self._at(fixture, (unit.kind, None, fixture))]

    def _moving(self, unit: Unit, due: list[Unit]) -> Iterator[ActionKey]:
        state, item, target = self.world.state, unit.object, unit.fixture
        if state.held == item:
            if self._is_shut(target):
                yield self._at(target, ("open", None, target))
                return
            yield "pick_and_place", item, target
            if state.at != target:
                yield "navigate", None, target
        elif state.held is None:
            source = self._place_of(item)
            shut_in = state.on[item or ""] != FLOOR and self._is_shut(source)
            yield self._at(source, ("open", None, source) if shut_in else ("pick", item, None))
            if self._is_shut(target) and state.at != source:
                yield self._at(target, ("open", None, target))
        elif not any(other.kind == "place" and other.object == state.held for other in due):
            yield from self._putting_down(state.held)

    def _putting_down(self, item: str) -> Iterator[ActionKey]:
        """Anywhere will do that does not complete a part of an ordered goal before its time."""
        too_early = {
            unit.fixture
            for unit, ever in zip(self._cell.units, self._ever_reached, strict=True)
            if self._cell.ordered and not ever and (unit.kind == "visit" or unit.object == item)
        }
        for name in self._house.sites:
            is_surface = self._house.fixture_by_id[name].role == "surface"
            if (is_surface or name in self.world.state.open) and name not in too_early:
                yield "pick_and_place", item, name

    def _at(self, fixture: str | None, step: ActionKey) -> ActionKey:
        return step if self.world.state.at == fixture else ("navigate", None, fixture)

    def _place_of(self, item: str | None) -> str | None:
        """Where to stand to pick it up."""
        place = self.world.state.on.get(item or "")
        return self.world.dropped_at.get(item or "") if place == FLOOR else place

    def _is_shut(self, fixture: str | None) -> bool:
        is_container = fixture and self._house.fixture_by_id[fixture].role == "container"
        return bool(is_container) and fixture not in self.world.state.open

    def _passes_through(self, unit: Unit, container: str) -> bool:
        source = self.world.state.on.get(unit.object or "")
        return unit.kind in ("place", "hold") and container in (source, unit.fixture)
