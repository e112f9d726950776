"""Houses, the skill rules, the simulator back ends and the Gymnasium environment."""

from typing import TYPE_CHECKING, Any

from execstate.lazy import import_name

if TYPE_CHECKING:
    from execstate.envs.cell import Cell
    from execstate.envs.conditions import Conditions
    from execstate.envs.environment import HouseEnv
    from execstate.envs.house import House
    from execstate.envs.simulation import Shot, Simulation
    from execstate.envs.stage import stage_for
    from execstate.envs.view import View

__all__ = ["Cell", "Conditions", "House", "HouseEnv", "Shot", "Simulation", "View", "stage_for"]

_LIGHTEST_FIRST = ("house", "cell", "conditions", "view", "stage", "simulation", "environment")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that reading a house or a cell imports no simulator.
    return import_name(__name__, name, _LIGHTEST_FIRST)
