"""When a unit is reached and when the goal holds."""

from collections.abc import Container, Sequence
from itertools import pairwise

from execstate.core.record import State, Unit


def is_reached(unit: Unit, state: State, visited: Container[str | None]) -> bool:
    """``visited`` holds every fixture stood at so far, the present one included."""
    match unit.kind:
        case "place":
            return state.on.get(unit.object or "") == unit.fixture
        case "hold":
            return state.held == unit.object
        case "visit":
            return unit.fixture in visited
        case "press":
            return state.presses.get(unit.fixture or "", 0) >= (unit.count or 0)
        case "open":
            return unit.fixture in state.open
        case "close":
            return unit.fixture not in state.open


class Progress:
    """Follows a goal through an episode's states."""

    def __init__(self, units: Sequence[Unit], ordered: bool, start: State) -> None:
        self._units = units
        self._ordered = ordered
        self._state = start
        self._visited = {start.at}
        self._turn = 0
        self._first_completed: dict[int, int] = {}
        self.reached = [is_reached(unit, start, self._visited) for unit in units]

    def advance(self, state: State) -> list[int]:
        """Take the state after a turn, and return the indices of the units it completed."""
        self._state = state
        self._visited.add(state.at)
        before = self.reached
        self.reached = [is_reached(unit, state, self._visited) for unit in self._units]
        completed = [i for i, now in enumerate(self.reached) if now and not before[i]]
        for index in completed:
            self._first_completed.setdefault(index, self._turn)
        self._turn += 1
        return completed

    @property
    def presses_exact(self) -> bool:
        return all(
            self._state.presses.get(unit.fixture or "", 0) == unit.count
            for unit in self._units
            if unit.kind == "press"
        )

    @property
    def in_order(self) -> bool:
        turns = [turn for _, turn in sorted(self._first_completed.items())]
        return not self._ordered or all(a <= b for a, b in pairwise(turns))

    @property
    def goal_holds(self) -> bool:
        return all(self.reached) and self.presses_exact and self.in_order
