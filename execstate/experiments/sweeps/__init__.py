"""Sweeps: the experiment at several values of one factor."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.experiments.sweeps.curves import Curves, Point
    from execstate.experiments.sweeps.experiment import Sweep, sweep
    from execstate.experiments.sweeps.figure import save_curves
    from execstate.experiments.sweeps.settings import SweepSettings

__all__ = ["Curves", "Point", "Sweep", "SweepSettings", "save_curves", "sweep"]


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, ("settings", "curves", "experiment", "figure"))
