"""A sweep's plot: success and the two kinds of failure against the factor."""

from pathlib import Path

import orjson

from execstate.audit import METRICS
from execstate.audit.stats import Ratio
from execstate.core.store import write_atomically
from execstate.experiments.sweeps.curves import PLOTTED, Curves
from execstate.experiments.sweeps.settings import FACTORS
from execstate.report.charts import Chart, Panel, save_chart


def save_curves(curves: Curves, folder: Path) -> list[Path]:
    """Write the plot as PNG and PDF, its caption as LaTeX, and its figures as JSON."""
    data, factor = folder / f"{curves.factor}.json", FACTORS[curves.factor].label
    write_atomically(data, orjson.dumps(curves.to_json(), option=orjson.OPT_INDENT_2))
    # Budgets are multiples, so they stand evenly spaced.
    x = {level: i if curves.factor == "budget" else level for i, level in enumerate(curves.levels)}
    ticks = {x[level]: name for level, name in curves.levels.items()}

    def line(arm: str, metric: str) -> dict[float, Ratio]:
        points = curves.line(arm, metric)
        return {x[p.level]: Ratio(p.k, p.n, p.k / p.n, p.ci_low, p.ci_high) for p in points}

    panels = [
        Panel(METRICS[key].label, factor, ticks, {arm: line(arm, key) for arm in curves.labels})
        for key in PLOTTED
    ]
    chart = Chart(
        factor, "Share of episodes", curves.labels, panels, curves.caption, curves.warnings
    )
    return [*save_chart(chart, folder / curves.factor), data]
