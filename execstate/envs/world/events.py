"""What the world does by itself: calls away, drops and a housemate.

Each is decided by the seed and by how far the work has come, never by the turn's number. So every
arm meets the same events at the same steps of the plan.
"""

from collections import Counter
from copy import copy
from itertools import takewhile
from typing import NamedTuple, Self

from execstate.core.record import Action, ActionKey
from execstate.core.seeding import chance, keyed_random
from execstate.envs.world.house_state import HouseState
from execstate.envs.world.oracle import Oracle

WAIT = Action(task_type="wait")
_HELPS_AHEAD = 3
"""The housemate does one of this many next units, unless the goal is ordered."""


class ScriptedTurn(NamedTuple):
    """With ``item``, the housemate moves it ``to`` or from the fixture that the robot faces."""

    action: Action
    item: str | None = None
    to: str = ""

    def changes(self, now: HouseState) -> dict[str, object]:
        moved = {"on": now.state.on | {self.item: self.to}} if self.item else {}
        return now.effect(self.action).always | moved


class Events:
    def __init__(self, start: HouseState, oracle: Oracle, seed: int) -> None:
        self._oracle, self._luck = oracle, (seed, start.cell.id)
        self._call_steps = _call_steps(len(start.cell.plan), start.mechanisms.calls, *self._luck)
        self._steps_done = 0
        self._spent: frozenset[tuple[str, str]] = frozenset()
        self._owed: Counter[ActionKey] = Counter()
        self.needless: tuple[int, ...] = ()

    def branch(self) -> Self:
        twin = copy(self)
        twin._owed = self._owed.copy()
        return twin

    def load_falls(self, now: HouseState, action: Action) -> bool:
        """An object may fall as the robot first drives off with it."""
        held, at = now.state.held, now.state.at
        if not (held and at) or now.effect(action).always.get("at", at) == at:
            return False
        return self._happens("drop", held, now.mechanisms.drops)

    def is_recovery(self, step: ActionKey, worked: bool) -> bool:
        """Whether a right step is one that an event made necessary. Else it advances the plan."""
        if self._owed[step] > 0:
            self._owed[step] -= worked
            return True
        self._steps_done += worked
        return False

    def account_for(self, before: HouseState, after: HouseState, item: str | None) -> None:
        """Note the steps that an event added: the oracle's way with it, less that without."""
        units, ahead = after.cell.units, self._oracle.unreached(after)
        touched = [index for index, unit in enumerate(units) if item in unit.object_ids]
        last = max(map(self._oracle.order.index, touched), default=-1)
        beyond = [index for index in ahead if self._oracle.order.index(index) > last]
        horizon = [*touched, *(index for index in ahead if index not in beyond[1:])]
        with_it, without = (Counter(self._oracle.foresee(now, horizon)) for now in (after, before))
        self._owed += with_it - without
        for index in touched:
            if after.progress.reached[index] and not before.ever_reached[index]:
                self.needless += tuple(self._oracle.steps_of[index])
                self._steps_done += len(self._oracle.steps_of[index])

    def following(self, now: HouseState, action: Action) -> list[ScriptedTurn]:
        """The turns that the world takes after a right step of the plan has worked."""
        turns, mechanisms = [], now.mechanisms
        task_type, item, _ = action.key
        if task_type == "pick_and_place" and self._happens(
            "housemate", item or "", mechanisms.housemate
        ):
            turns += self._housemate(now, item or "")
        if self._call_steps and self._steps_done >= self._call_steps[0]:
            self._call_steps = self._call_steps[1:]
            turns.append(
                ScriptedTurn(Action(task_type="navigate", surface_id=mechanisms.call_site))
            )
            turns += [ScriptedTurn(WAIT)] * (mechanisms.call_chunks - 1)
        return turns

    def _housemate(self, now: HouseState, placed: str) -> list[ScriptedTurn]:
        """Bring a pending object here, or take a finished one back to where it started."""
        cell, here, on = now.cell, now.state.at or "", now.state.on
        pending = (cell.units[i] for i in self._oracle.unreached(now))
        errands = list(takewhile(lambda unit: unit.kind == "place" and not unit.after, pending))
        brings = [
            ScriptedTurn(WAIT, unit.object, here)
            for unit in errands[: 1 if cell.ordered else _HELPS_AHEAD]
            if unit.object
            and unit.fixture == here
            and on[unit.object] == cell.start.on.get(unit.object)
        ]
        staged_on = {index for unit in cell.units for index in unit.after}
        takes = [
            ScriptedTurn(WAIT, unit.object, cell.start.on[unit.object])
            for index, unit in enumerate(cell.units)
            if unit.object in cell.start.on
            and unit.object
            and on[unit.object] == unit.fixture == here
            and index not in staged_on
            and not now.progress.goal_holds
        ]
        choices = [turn for turn in (*brings, *takes) if ("moved", turn.item) not in self._spent]
        if not choices:
            return []
        turn = keyed_random("housemate", *self._luck, placed).choice(choices)
        self._spent |= {("moved", turn.item or "")}
        return [turn]

    def _happens(self, event: str, item: str, rate: float) -> bool:
        """Each object has one chance of each event, so that every episode can end."""
        if not rate or (event, item) in self._spent:
            return False
        self._spent |= {(event, item)}
        return chance(event, *self._luck, item) < rate


def _call_steps(steps: int, calls: int, seed: int, cell: str) -> list[int]:
    """One in each equal stretch of the plan. Neighbouring seeds never share one."""
    chosen = []
    for call in range(min(calls, steps)):
        stretch = list(range(call * steps // calls, max((call + 1) * steps // calls, call + 1)))
        keyed_random("call", cell, call).shuffle(stretch)
        chosen.append(stretch[seed % len(stretch)] + 1)
    return chosen
