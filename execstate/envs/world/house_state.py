"""Where everything is and how far the goal has come, and what a skill does to that."""

from copy import copy
from typing import Any, Self

from execstate.core.cell import Cell
from execstate.core.goal import Progress
from execstate.core.house import House, Role
from execstate.core.mechanisms import NO_MECHANISMS
from execstate.core.record import FLOOR, Action
from execstate.envs.world.skills import SKILLS, Skill
from execstate.envs.world.skills.base import Effect


class HouseState:
    """It knows no luck, turns or events, so the oracle can try out actions on a copy."""

    def __init__(self, house: House, cell: Cell) -> None:
        self.house = house
        self.cell = cell
        self.mechanisms = cell.mechanisms or NO_MECHANISMS
        self.state = cell.start
        self.progress = Progress(cell.units, cell.ordered, cell.start)
        self.dropped_at: dict[str, str | None] = {}
        """Where the robot stood when it last dropped each object."""
        self.ever_reached = self.progress.reached

    def branch(self) -> Self:
        """A copy whose state and progress are its own."""
        twin = copy(self)
        twin.progress, twin.dropped_at = self.progress.copy(), dict(self.dropped_at)
        return twin

    def role(self, fixture: str) -> Role:
        return self.house.fixture_by_id[fixture].role

    def is_shut(self, fixture: str) -> bool:
        return self.role(fixture) == "container" and fixture not in self.state.open

    def place_of(self, item: str) -> str | None:
        """Where to stand to pick it up."""
        place = self.state.on.get(item)
        return self.dropped_at.get(item) if place == FLOOR else place

    def skill_for(self, action: Action) -> Skill:
        """An action on a fixture that the robot cannot stand at only wastes the turn."""
        task_type, _, fixture = action.key
        return SKILLS[task_type if fixture is None or fixture in self.house.sites else "invalid"]

    def effect(self, action: Action) -> Effect:
        return self.skill_for(action).rule(self, *action.key[1:])

    def carry_out(self, action: Action) -> None:
        """Run a skill that does not slip."""
        always, if_it_works = self.effect(action)
        self.change(always | (if_it_works or {}))

    def change(self, fields: dict[str, Any]) -> None:
        """End a turn with these fields of the state changed."""
        before = self.state
        self.state = before.model_copy(update=fields)
        if before.held and self.state.on.get(before.held) == FLOOR:
            self.dropped_at[before.held] = before.at
        if self.progress.advance(self.state):
            pairs = zip(self.ever_reached, self.progress.reached, strict=True)
            self.ever_reached = [earlier or now for earlier, now in pairs]

    def doors_after_use(self, fixture: str | None) -> tuple[str, ...]:
        """What is open once something has gone into this fixture or come out of it."""
        shuts = fixture in self.mechanisms.self_closing
        return tuple(name for name in self.state.open if not (shuts and name == fixture))
