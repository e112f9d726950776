"""Sweeps: the experiment at several values of one factor."""

from typing import TYPE_CHECKING, Any

from execstate.lazy import import_name

if TYPE_CHECKING:
    from execstate.sweeps.curves import Curves, Point
    from execstate.sweeps.experiment import Sweep, sweep
    from execstate.sweeps.figure import save_curves
    from execstate.sweeps.settings import SweepSettings

__all__ = ["Curves", "Point", "Sweep", "SweepSettings", "save_curves", "sweep"]


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, ("settings", "curves", "experiment", "figure"))
