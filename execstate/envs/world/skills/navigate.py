from execstate.envs.world.skills.base import IMPOSSIBLE, Effect, Skill, WorldState


class Navigate(Skill):
    name = "navigate"
    words = "go to {fixture}"
    driving_frames = (0.2, 0.5, 0.8)

    def rule(self, world: WorldState, item: str | None, fixture: str | None) -> Effect:
        return Effect({"at": fixture}, {}) if fixture else IMPOSSIBLE
