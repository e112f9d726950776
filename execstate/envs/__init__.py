"""Houses, the skill rules, the simulator back ends and the Gymnasium environment."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from execstate.envs.cell import Cell
    from execstate.envs.conditions import Conditions
    from execstate.envs.environment import HouseEnv
    from execstate.envs.house import House
    from execstate.envs.simulation import Shot, Simulation
    from execstate.envs.stage import stage_for
    from execstate.envs.view import View

__all__ = ["Cell", "Conditions", "House", "HouseEnv", "Shot", "Simulation", "View", "stage_for"]

# Loaded on first use, so that reading a house or a cell imports no simulator.
_MODULES = {
    "Cell": "cell",
    "Conditions": "conditions",
    "House": "house",
    "HouseEnv": "environment",
    "Shot": "simulation",
    "Simulation": "simulation",
    "View": "view",
    "stage_for": "stage",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
