"""Runs: their settings and folders, and the engine that does any kind of job in them.

An experiment describes itself as `Work` made of `Job`s, and hands that to `execute`, or to
`estimate` for a dry run.
"""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.core.settings import Repeatable
    from execstate.runs.costs import CostReport, cost_report
    from execstate.runs.dry_run import Estimate, estimate
    from execstate.runs.engine import execute, preflight
    from execstate.runs.printing import print_costs, print_estimate
    from execstate.runs.settings import EngineSettings, RunSettings, WorldSettings
    from execstate.runs.stored import StoredRun, open_run
    from execstate.runs.work import Batch, Job, Outcome, Work

__all__ = [
    "Batch",
    "CostReport",
    "EngineSettings",
    "Estimate",
    "Job",
    "Outcome",
    "Repeatable",
    "RunSettings",
    "StoredRun",
    "Work",
    "WorldSettings",
    "cost_report",
    "estimate",
    "execute",
    "open_run",
    "preflight",
    "print_costs",
    "print_estimate",
]

_LIGHTEST_FIRST = (
    "work",
    "settings",
    "stored",
    "costs",
    "engine",
    "dry_run",
    "printing",
)


def __getattr__(name: str) -> Any:
    # The command line reads the settings as it starts, and must not wait for the simulator.
    return import_name(__name__, name, _LIGHTEST_FIRST)
