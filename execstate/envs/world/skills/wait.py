from typing import TYPE_CHECKING

from execstate.envs.world.skills.base import Effect, Skill

if TYPE_CHECKING:
    from execstate.envs.world.rules import World


class Wait(Skill):
    name = "wait"
    words = "wait"

    def rule(self, world: "World", item: str | None, fixture: str | None) -> Effect:
        return Effect(if_it_works={})
