"""The skill rules, on symbolic state. Every back end runs under these and adds none."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from execstate.core.cell import Cell
from execstate.core.conditions import DEFAULT_SLIP
from execstate.core.goal import Progress
from execstate.core.house import House
from execstate.core.record import FLOOR, Action, ActionKey, End, State, Turn
from execstate.core.seeding import chance

GUARD_TURNS = 5


@dataclass(frozen=True)
class Outcome:
    action: Action
    before: State
    after: State
    ok: bool
    slipped: bool
    """The skill could have worked and did not."""


def slips(seed: int, cell: str, action: ActionKey, attempt: int, rate: float) -> bool:
    """Whether the given try (from 0) of an action slips. No three tries running do."""
    running = 0
    for index in range(attempt + 1):
        unlucky = running < 2 and chance("slip", seed, cell, action, index) < rate
        running = running + 1 if unlucky else 0
    return running > 0


class World:
    """One episode's symbolic state. It needs no simulator, so plans are checked on it too."""

    def __init__(self, house: House, cell: Cell, seed: int, slip: float = DEFAULT_SLIP) -> None:
        self.house = house
        self.cell = cell
        self.state = cell.start
        self.turns: list[Turn] = []
        self.end: End | None = None
        self.progress = Progress(cell.units, cell.ordered, cell.start)
        self._seed = seed
        self._slip = slip
        self._attempts: Counter[ActionKey] = Counter()
        self.dropped_at: dict[str, str | None] = {}
        """Where the robot stood when it last dropped each object."""
        self._idle_repeats = 0

    @property
    def success(self) -> bool:
        return self.end == "done" and self.progress.goal_holds

    def step(self, action: Action) -> Outcome:
        if self.end:
            raise RuntimeError(f"the episode has already ended ({self.end})")
        before = self.state
        changes, effect = self._consequences(action)
        slipped = bool(effect) and self._next_try_slips(action)
        ok = effect is not None and not slipped
        if effect and ok:
            changes |= effect
        self.state = before.model_copy(update=changes)
        self.progress.advance(self.state)
        self._check_end(action, changed=self.state != before)
        self.turns.append(Turn(action=action, ok=ok, state=self.state))
        return Outcome(action, before, self.state, ok, slipped)

    def _consequences(self, action: Action) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """What changes in any case, and what changes if the skill works (None if it cannot)."""
        state = self.state
        task_type, item, target = action.key
        if target is not None and target not in self.house.sites:
            return {}, None
        role = self.house.fixture_by_id[target].role if target else None
        here = target is not None and state.at == target
        match task_type:
            case "done":
                return {}, {}
            case "navigate" if target:
                return {"at": target}, {}
            case "pick" if state.held:
                self.dropped_at[state.held] = state.at
                return {"held": None, "on": state.on | {state.held: FLOOR}}, None
            case "pick" if item and self._within_reach(item):
                rest = {name: place for name, place in state.on.items() if name != item}
                return {}, {"held": item, "on": rest}
            case "pick_and_place" if target:
                takes_objects = role == "surface" or target in state.open
                if item and state.held == item and takes_objects:
                    return {"at": target}, {"held": None, "on": state.on | {item: target}}
                return {"at": target}, None
            case "open" if target and here and role == "container" and target not in state.open:
                return {}, {"open": tuple(sorted([*state.open, target]))}
            case "close" if here and target in state.open:
                return {}, {"open": tuple(name for name in state.open if name != target)}
            case "press" if target and here and role == "appliance":
                return {}, {"presses": state.presses | {target: state.presses.get(target, 0) + 1}}
        return {}, None

    def _within_reach(self, item: str) -> bool:
        place = self.state.on.get(item)
        if place == FLOOR:
            return item in self.dropped_at and self.dropped_at[item] == self.state.at
        if place is None or place != self.state.at:
            return False
        return self.house.fixture_by_id[place].role != "container" or place in self.state.open

    def _next_try_slips(self, action: Action) -> bool:
        # Only tries that could work are counted, so an arm's futile tries do not spend its luck.
        attempt = self._attempts[action.key]
        self._attempts[action.key] += 1
        return slips(self._seed, self.cell.id, action.key, attempt, self._slip)

    def _check_end(self, action: Action, changed: bool) -> None:
        repeated = bool(self.turns) and self.turns[-1].action.key == action.key
        self._idle_repeats = 0 if changed else self._idle_repeats + 1 if repeated else 1
        if action.task_type == "done":
            self.end = "done"
        elif self._idle_repeats >= GUARD_TURNS:
            self.end = "guard"
        elif len(self.turns) + 1 >= self.cell.budget:
            self.end = "budget"
