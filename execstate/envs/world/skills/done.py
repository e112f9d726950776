from typing import TYPE_CHECKING

from execstate.envs.world.skills.base import Effect, Skill

if TYPE_CHECKING:
    from execstate.envs.world.house_state import HouseState


class Done(Skill):
    name = "done"

    def rule(self, world: "HouseState", item: str | None, fixture: str | None) -> Effect:
        return Effect(if_it_works={})
