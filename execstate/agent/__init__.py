"""The turn loop, the policy and the model clients."""

from execstate.agent.loop import Rollout, run_episode

__all__ = ["Rollout", "run_episode"]
