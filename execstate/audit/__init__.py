"""From episode records to metrics, statistics and tables. Imports no simulator and no model."""

from typing import Any

from execstate.audit.claims import claims_holding
from execstate.audit.evidence import Evidence, find_evidence, print_evidence
from execstate.audit.groups import Entry, Group
from execstate.audit.metrics import FALSE_BELIEF, FORGETTING, METRICS, Count, Metric, score
from execstate.audit.own_metrics import load_metric, metric
from execstate.audit.power import StudySize, plan_study
from execstate.audit.reading import export_records, read_episodes
from execstate.audit.schema import record_schema
from execstate.audit.stats import cluster_interval, holm, mcnemar, ratio_test, sign_flip_test
from execstate.audit.table import Table, make_table
from execstate.audit.variant import Variant
from execstate.compat import moved_name

__all__ = [
    "FALSE_BELIEF",
    "FORGETTING",
    "METRICS",
    "Count",
    "Entry",
    "Evidence",
    "Group",
    "Metric",
    "StudySize",
    "Table",
    "Variant",
    "claims_holding",
    "cluster_interval",
    "export_records",
    "find_evidence",
    "holm",
    "load_metric",
    "make_table",
    "mcnemar",
    "metric",
    "plan_study",
    "print_evidence",
    "print_study",
    "print_table",
    "ratio_test",
    "read_episodes",
    "record_schema",
    "score",
    "sign_flip_test",
    "write_outputs",
]


def __getattr__(name: str) -> Any:
    return moved_name(__name__, name)
