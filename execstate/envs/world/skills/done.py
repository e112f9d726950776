from execstate.envs.world.skills.base import Effect, Skill, WorldState


class Done(Skill):
    name = "done"

    def rule(self, world: WorldState, item: str | None, fixture: str | None) -> Effect:
        return Effect(if_it_works={})
