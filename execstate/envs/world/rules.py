"""An episode on symbolic state: slips, turns and endings. Every back end runs under these."""

from collections import Counter, deque
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, Self

from cachetools import LRUCache, cached

from execstate.core.cell import Cell
from execstate.core.conditions import DEFAULT_SLIP
from execstate.core.house import House
from execstate.core.record import FLOOR, Action, ActionKey, End, State, Turn
from execstate.core.seeding import chance
from execstate.envs.world.events import Events, ScriptedTurn
from execstate.envs.world.house_state import HouseState
from execstate.envs.world.oracle import Oracle, action_of

GUARD_TURNS = 5
_oracle = cached(LRUCache(8), lambda h, cell: (h.digest, cell.model_dump_json()), Lock())(Oracle)


@dataclass(frozen=True)
class Outcome:
    action: Action
    before: State
    after: State
    ok: bool
    slipped: bool
    """The skill could have worked and did not."""
    fell: str | None = None
    """The object that fell as the robot drove off."""
    moved: str | None = None
    """The object that the housemate brought or took."""


def slips(seed: int, cell: str, action: ActionKey, attempt: int, rate: float) -> bool:
    """Whether the given try (from 0) of an action slips. No three tries running do."""
    running = 0
    for index in range(attempt + 1):
        unlucky = running < 2 and chance("slip", seed, cell, action, index) < rate
        running = running + 1 if unlucky else 0
    return running > 0


class World(HouseState):
    """One episode's symbolic state. It needs no simulator, so plans are checked on it too."""

    def __init__(
        self,
        house: House,
        cell: Cell,
        seed: int,
        slip: float = DEFAULT_SLIP,
        *,
        quiet: bool = False,
    ) -> None:
        """A ``quiet`` world, in which plans are checked, has no events and asks no oracle."""
        super().__init__(house, cell)
        self.turns: list[Turn] = []
        self.oracle_steps: list[ActionKey] = []
        """What the oracle would have done in each turn."""
        self.end: End | None = None
        self.script: deque[ScriptedTurn] = deque()
        """The turns that the world takes next, whatever action is given."""
        self.events = Events(self, self.oracle, seed) if cell.mechanisms and not quiet else None
        self._seed, self._quiet = seed, quiet
        self._slip = slip
        self._attempts: Counter[ActionKey] = Counter()
        self._idle_repeats = 0
        self._turns_spent = 0
        self._right: list[ActionKey] | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = self.branch()
        twin.turns, twin.script = list(self.turns), self.script.copy()
        twin.oracle_steps = list(self.oracle_steps)
        twin._attempts, twin.events = self._attempts.copy(), self.events and self.events.branch()
        return twin

    @cached_property
    def oracle(self) -> Oracle:
        return _oracle(self.house, self.cell)

    @property
    def success(self) -> bool:
        return self.end == "done" and self.progress.goal_holds

    @property
    def right_steps(self) -> list[ActionKey]:
        """The oracle's next step, then any that differ only in which identical object is taken."""
        if self.script:
            return [self.script[0].action.key]
        if self._right is None:
            self._right = self.oracle.right_steps(self)
        return self._right

    @property
    def oracle_action(self) -> Action:
        """A right next action from any state, or the scripted one if the world moves next."""
        return action_of(self.right_steps[0])

    def step(self, action: Action) -> Outcome:
        if self.end:
            raise RuntimeError(f"the episode has already ended ({self.end})")
        if not self._quiet:
            self.oracle_steps.append(self.right_steps[0])
        outcome = self._take_own_turn() if self.script else self._take_robots_turn(action)
        self._right = None
        return outcome

    def _take_own_turn(self) -> Outcome:
        turn, before = self.script.popleft(), self.branch()
        self.change(turn.changes(self))
        if self.events and self.state != before.state:
            self.events.account_for(before, self, turn.item)
        self._idle_repeats = 0
        self.turns.append(Turn(action=turn.action, ok=True, state=self.state, scripted=True))
        return Outcome(turn.action, before.state, self.state, True, False, moved=turn.item)

    def _take_robots_turn(self, action: Action) -> Outcome:
        before, events = self.state, self.events
        action = self._as_meant(action) if events else action
        right = action.key in self.right_steps if events else None
        fell = before.held if events and events.load_falls(self, action) else None
        if fell and events:
            unharmed, slipped, ok = self.branch(), False, action.task_type == "navigate"
            self.change({"at": action.surface_id, "held": None, "on": before.on | {fell: FLOOR}})
            if right:
                events.account_for(unharmed, self, None)
        else:
            always, effect = self.effect(action)
            slipped = bool(effect) and self._next_try_slips(action)
            ok = effect is not None and not slipped
            self.change(always | effect if effect and ok else always)
        # The drive on which the load fell has to be made again, so it is the extra one.
        recovery = bool(events and right and (fell or events.is_recovery(action.key, ok)))
        self._turns_spent += not recovery
        self._check_end(action, changed=self.state != before)
        self.turns.append(
            Turn(action=action, ok=ok, state=self.state, right=right, recovery=recovery)
        )
        if events and right and ok and not recovery and not self.end:
            self.script += events.following(self, action)
        return Outcome(action, before, self.state, ok, slipped, fell)

    def _as_meant(self, action: Action) -> Action:
        """No camera tells identical objects apart, so naming one means whichever is at hand."""
        named, items = action.key[1], self.house.object_by_id
        if named not in items or action.key in self.right_steps:
            return action
        at_hand = [
            self.state.held,
            *(item for _, item, _ in self.right_steps),
            *(item for item in (named, *self.state.on) if self.place_of(item) == self.state.at),
        ]
        look = items[named].description
        meant = next((item for item in at_hand if item and items[item].description == look), named)
        return action if meant == named else action.model_copy(update={"object_id": meant})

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
        elif self._turns_spent >= self.cell.budget:
            self.end = "budget"
