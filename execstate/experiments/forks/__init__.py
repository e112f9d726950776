"""Forks: restore a turn, change one thing, and ask again, to learn what caused a failure."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.experiments.forks.experiment import Fork, fork, stored_memory
    from execstate.experiments.forks.printing import print_fork_report
    from execstate.experiments.forks.report import ForkReport, fork_report
    from execstate.experiments.forks.settings import ForkSettings

__all__ = [
    "Fork",
    "ForkReport",
    "ForkSettings",
    "fork",
    "fork_report",
    "print_fork_report",
    "stored_memory",
]


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, ("settings", "report", "printing", "experiment"))
