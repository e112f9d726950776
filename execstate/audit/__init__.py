"""From episode records to metrics, statistics and tables. Imports no simulator and no model."""

from execstate.audit.metrics import FALSE_BELIEF, FORGETTING, METRICS, Count, Metric, score
from execstate.audit.stats import cluster_interval, holm, mcnemar, ratio_test, sign_flip_test
from execstate.audit.variant import Variant

__all__ = [
    "FALSE_BELIEF",
    "FORGETTING",
    "METRICS",
    "Count",
    "Metric",
    "Variant",
    "cluster_interval",
    "holm",
    "mcnemar",
    "ratio_test",
    "score",
    "sign_flip_test",
]
