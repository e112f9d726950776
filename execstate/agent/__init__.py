"""The turn loop, the policy and the model clients."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from execstate.agent.loop import Rollout, run_episode

__all__ = ["Rollout", "run_episode"]


def __getattr__(name: str) -> Any:
    # Every command reads the model options as it starts, and must not wait for the simulator.
    if name in __all__:
        from execstate.agent import loop

        return getattr(loop, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
