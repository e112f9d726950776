"""The probe: the oracle drives, and the policy is asked what it would do at each decision."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.experiments.probe.experiment import plan_probe, probe
    from execstate.experiments.probe.figure import save_outputs
    from execstate.experiments.probe.printing import print_table
    from execstate.experiments.probe.results import read_results
    from execstate.experiments.probe.settings import ProbeSettings
    from execstate.experiments.probe.table import ProbeTable, make_table

__all__ = [
    "ProbeSettings",
    "ProbeTable",
    "make_table",
    "plan_probe",
    "print_table",
    "probe",
    "read_results",
    "save_outputs",
]

_LIGHTEST_FIRST = ("settings", "results", "table", "printing", "experiment", "figure")


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, _LIGHTEST_FIRST)
