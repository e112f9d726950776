"""The turn loop, the policy and the model clients."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.agent.checkup import Checkup, doctor
    from execstate.agent.conformance import check_arm
    from execstate.agent.loop import Rollout, run_episode
    from execstate.agent.own_policy import BasePolicy, PolicyModel, Situation

__all__ = [
    "BasePolicy",
    "Checkup",
    "PolicyModel",
    "Rollout",
    "Situation",
    "check_arm",
    "doctor",
    "run_episode",
]


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, ("own_policy", "loop", "conformance", "checkup"))
