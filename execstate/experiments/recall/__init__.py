"""The read phase: memories written from recorded episodes, and then questioned."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.experiments.recall.experiment import plan_recall, recall
    from execstate.experiments.recall.figure import save_plot
    from execstate.experiments.recall.misses import Case, find_misses, find_question
    from execstate.experiments.recall.printing import print_table
    from execstate.experiments.recall.results import read_results
    from execstate.experiments.recall.settings import RecallSettings
    from execstate.experiments.recall.table import RecallTable, make_table

__all__ = [
    "Case",
    "RecallSettings",
    "RecallTable",
    "find_misses",
    "find_question",
    "make_table",
    "plan_recall",
    "print_table",
    "read_results",
    "recall",
    "save_plot",
]

_LIGHTEST_FIRST = ("settings", "results", "misses", "table", "printing", "experiment", "figure")


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, _LIGHTEST_FIRST)
