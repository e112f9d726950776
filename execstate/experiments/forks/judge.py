"""Which actions are correct in a true state, on the plan or off it.

``done`` is correct when the goal holds, and nothing else is then. Otherwise the next step toward a
part of the goal that is not reached is correct, even if it then slips. An ordered goal admits only
its next part, and parts that were undone. No action is correct once the goal is beyond repair.
"""

from collections.abc import Sequence

from execstate.core.cell import Cell
from execstate.core.house import House
from execstate.core.record import Action, ActionKey, State
from execstate.envs.world.oracle import action_of
from execstate.envs.world.rules import World


class Judge:
    """Follows an episode, and knows before each turn what may correctly be done in it."""

    def __init__(self, house: House, cell: Cell, seed: int, slip: float) -> None:
        self.world = World(house, cell, seed, slip)
        self._last = "start"

    def step(self, action: Action) -> State:
        outcome = self.world.step(action)
        result = "worked" if outcome.ok else "slipped" if outcome.slipped else "failed"
        self._last = f"{action.task_type} {result}"
        return outcome.after

    def correct(self) -> list[ActionKey]:
        """The correct actions, the most natural first. None is, once the goal is beyond repair."""
        world = self.world
        if self.beyond_repair() and not world.script:
            return []
        return world.right_steps if world.recoveries else world.oracle.useful_steps(world)

    def beyond_repair(self) -> str | None:
        """Why no actions can make the goal hold any more, if that is so."""
        return self.world.oracle.beyond_repair(self.world)

    def finish(self) -> bool:
        """Act correctly from here on, and say whether that succeeds in the turns that are left."""
        while not self.world.end and (correct := self.correct()):
            self.step(action_of(correct[0]))
        return self.world.success

    def situation(self, correct: Sequence[ActionKey]) -> tuple[str, ...]:
        """What kind of turn this is, the most telling trait first."""
        due = correct[0][0] if correct else "nothing"
        left = self.world.progress.reached.count(False)
        return (
            f"{'an open step' if self.world.question else due} is due",
            "hand full" if self.world.state.held else "hand empty",
            f"after {self._last}",
            ("nothing left", "one part left", "several parts left")[min(left, 2)],
        )
