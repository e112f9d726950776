"""An episode on symbolic state: slips, turns and endings. Every back end runs under these."""

from collections import Counter
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any, Self

from execstate.core.cell import Cell
from execstate.core.conditions import DEFAULT_SLIP
from execstate.core.goal import Progress
from execstate.core.house import House, Role
from execstate.core.record import FLOOR, Action, ActionKey, End, State, Turn
from execstate.core.seeding import chance
from execstate.envs.world.skills import SKILLS, Skill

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

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = copy(self)
        twin.turns, twin.dropped_at = list(self.turns), dict(self.dropped_at)
        twin.progress, twin._attempts = deepcopy(self.progress), self._attempts.copy()
        return twin

    @property
    def success(self) -> bool:
        return self.end == "done" and self.progress.goal_holds

    def step(self, action: Action) -> Outcome:
        if self.end:
            raise RuntimeError(f"the episode has already ended ({self.end})")
        before = self.state
        changes, effect = self.skill_for(action).rule(self, *action.key[1:])
        slipped = bool(effect) and self._next_try_slips(action)
        ok = effect is not None and not slipped
        self.state = before.model_copy(update=changes | effect if effect and ok else changes)
        if before.held and self.state.on.get(before.held) == FLOOR:
            self.dropped_at[before.held] = before.at
        self.progress.advance(self.state)
        self._check_end(action, changed=self.state != before)
        self.turns.append(Turn(action=action, ok=ok, state=self.state))
        return Outcome(action, before, self.state, ok, slipped)

    def role(self, fixture: str) -> Role:
        return self.house.fixture_by_id[fixture].role

    def is_shut(self, fixture: str) -> bool:
        return self.role(fixture) == "container" and fixture not in self.state.open

    def skill_for(self, action: Action) -> Skill:
        """An action on a fixture that the robot cannot stand at only wastes the turn."""
        task_type, _, fixture = action.key
        return SKILLS[task_type if fixture is None or fixture in self.house.sites else "invalid"]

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
