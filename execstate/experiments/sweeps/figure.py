"""A sweep's plot: success and the two kinds of failure against the factor."""

from pathlib import Path

import orjson
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from execstate.audit import METRICS
from execstate.audit.plotting import GREY, arm_styles, drawable, plot_style, save_figure, wrap_to
from execstate.core.store import write_atomically
from execstate.experiments.sweeps.curves import PLOTTED, Curves
from execstate.experiments.sweeps.settings import FACTORS

_INCHES = (7.2, 3.3)
_CAPTION_POINTS = 6.5


def save_curves(curves: Curves, folder: Path) -> list[Path]:
    """Write the plot as PNG and PDF, and its figures as JSON."""
    png, pdf, data = (folder / f"{curves.factor}.{suffix}" for suffix in ("png", "pdf", "json"))
    write_atomically(data, orjson.dumps(curves.to_json(), option=orjson.OPT_INDENT_2))
    with plot_style():
        figure = Figure(figsize=_INCHES, layout="constrained")
        rows = figure.add_gridspec(2, 1, height_ratios=[8, 1])
        plots, foot = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
        panels = plots.subplots(1, len(PLOTTED))
        for axes, metric in zip(panels, PLOTTED, strict=True):
            _draw(axes, curves, metric)
        panels[0].set_ylabel("Share of episodes")
        panels[1].set_xlabel(FACTORS[curves.factor].label)
        labels = [drawable(label) for label in curves.labels.values()]
        plots.legend(panels[0].containers, labels, loc="outside upper center", ncols=6)
        lines = wrap_to(drawable(curves.caption), _CAPTION_POINTS, _INCHES[0] * 70)
        foot.text(0.01, 0.95, "\n".join(lines), size=_CAPTION_POINTS, color=GREY, va="top")
        for path in (png, pdf):
            save_figure(figure, path)
    return [png, pdf, data]


def _draw(axes: Axes, curves: Curves, metric: str) -> None:
    levels = list(curves.levels)
    # Budgets are multiples, so they stand evenly spaced.
    places = [float(i) for i in range(len(levels))] if curves.factor == "budget" else levels
    # Arms often tie, so each is set a little to one side.
    nudge = 0.016 * (places[-1] - places[0] or 1)
    styles = arm_styles(curves.labels)
    for index, (arm, (colour, marker)) in enumerate(styles.items()):
        points = curves.line(arm, metric)
        values = [point.k / point.n for point in points]
        axes.errorbar(
            [place + nudge * (index - (len(styles) - 1) / 2) for place in places],
            values,
            [
                [max(0, value - point.ci_low) for value, point in zip(values, points, strict=True)],
                [
                    max(0, point.ci_high - value)
                    for value, point in zip(values, points, strict=True)
                ],
            ],
            color=colour,
            marker=marker,
            markersize=3,
            linewidth=1,
            elinewidth=0.5,
        )
    axes.set_title(METRICS[metric].label)
    axes.set_xticks(places, list(curves.levels.values()))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
