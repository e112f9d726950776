"""A policy and a wrapper of your own, inside the engine.

    execstate run --cells 10 --feedback --policy examples/counting_policy.py:Counting \\
        --wrapper examples/counting_policy.py:Unreliable:chance=0.2
"""

import gymnasium

from execstate.agent import BasePolicy, PolicyModel, Situation
from execstate.core.record import Action


class Counting(BasePolicy):
    """Follows the plan, and tries a step again when it is told that it failed."""

    step: int = -1

    def act(self, situation: Situation, model: PolicyModel) -> Action:
        self.step += situation.worked is not False
        plan = situation.query.plan
        return plan[self.step] if self.step < len(plan) else Action(task_type="done")


class Unreliable(gymnasium.ObservationWrapper):
    """Now and then, reports that a skill worked when it did not."""

    def __init__(self, env: gymnasium.Env, chance: float = 0.5):
        super().__init__(env)
        self.chance = chance

    def observation(self, observation):
        lies = self.np_random.random() < self.chance
        return observation | {"worked": observation["worked"] | lies}
