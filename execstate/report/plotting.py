"""Draws charts, and writes the files of any figure. Importing this imports matplotlib."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from execstate.audit.provenance import name_in_figure
from execstate.audit.text import wrap_name
from execstate.core.store import write_atomically
from execstate.report.charts import Chart, Panel
from execstate.report.latex import COLUMN_POINTS, figure_float
from execstate.report.results import ResultsView
from execstate.report.style import (
    GREY,
    arm_styles,
    drawable,
    plot_style,
    save_figure,
    text_width,
    wrap_to,
)

_PANEL_INCHES = 1.6
_LEGEND_SIZE = 6.5
_LEGEND_NAME_CHARACTERS = 22
_LEGEND_HANDLE_POINTS = 20


def save_chart(
    chart: Chart,
    stem: Path,
    view: ResultsView,
) -> list[Path]:
    """Write the chart as PNG and PDF, and a LaTeX float."""
    labels, width = view.arms, view.chosen.width
    is_wide, count = width > COLUMN_POINTS, len(chart.panels)
    rows, columns = (1, count) if is_wide else (count, 1)
    with plot_style():
        figure = Figure(figsize=(width / 72, _PANEL_INCHES * rows), layout="constrained")
        grid = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
        for axes, panel in zip(grid, chart.panels, strict=True):
            _draw(axes, panel, list(labels))
            axes.set_xlabel("\n".join(wrap_to(drawable(panel.x_label), 7, 0.85 * width / columns)))
        for axes in grid[:1] if is_wide else grid:
            axes.set_ylabel(chart.y_label)
        lines = {str(line.get_gid()): line for axes in grid for line in axes.get_lines()}
        names = [labels.get(name, name) for name in lines]
        # A figure is often copied without its caption, so it names its model itself.
        add_legend(figure, list(lines.values()), names, name_in_figure(view.model, view.models))
        caption = view.figure_caption
        return save_with_caption(figure, stem, chart.title, caption, view.warnings, width)


def add_legend(
    figure: Figure, handles: Sequence[Artist], names: Sequence[str], title: str = ""
) -> None:
    """Put a legend above the panels. The figure grows by its height, so no panel shrinks."""
    wrapped = [wrap_name(drawable(name), _LEGEND_NAME_CHARACTERS) for name in names]
    widths = [max(text_width(line, _LEGEND_SIZE) for line in lines) for lines in wrapped]
    for rows in range(1, len(names) + 1):
        columns = math.ceil(len(names) / rows)
        # Matplotlib fills columns in order, and makes the first ones one entry longer.
        size, longer = divmod(len(names), columns)
        starts = [index * size + min(index, longer) for index in range(columns + 1)]
        parts = [slice(start, end) for start, end in pairwise(starts)]
        needed = sum(max(widths[part]) + _LEGEND_HANDLE_POINTS for part in parts)
        if needed <= figure.get_figwidth() * 72:
            break
    lines = max(sum(map(len, wrapped[part])) for part in parts)
    heading = wrap_to(drawable(title), _LEGEND_SIZE, figure.get_figwidth() * 60)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.125 * (lines + len(heading)))
    figure.legend(
        handles,
        # Matplotlib leaves out a name that starts with an underscore, so each has a space first.
        ["\n".join(f" {line}" for line in lines) for lines in wrapped],
        loc="outside upper center",
        ncols=columns,
        title="\n".join(heading) or None,
        title_fontproperties={"size": _LEGEND_SIZE, "weight": "bold"},
        fontsize=_LEGEND_SIZE,
        columnspacing=0.8,
        handlelength=1.5,
        handletextpad=0.2,
        labelspacing=0.3,
    )


def save_with_caption(
    figure: Figure,
    stem: Path,
    title: str,
    caption: str,
    warnings: Sequence[str],
    width: float = COLUMN_POINTS,
) -> list[Path]:
    """Call inside `plot_style`. Only the warnings are drawn, so that no copy can lose them."""
    if lines := wrap_to(drawable(" ".join(warnings)), 6, figure.get_figwidth() * 70):
        figure.set_figheight(figure.get_figheight() + 0.1 * len(lines))
        figure.supxlabel("\n".join(lines), size=6, x=0.01, ha="left", color="#a02800")
    png, pdf, tex = (stem.with_name(f"{stem.name}.{end}") for end in ("png", "pdf", "tex"))
    save_figure(figure, png)
    save_figure(figure, pdf)
    text = figure_float(pdf.name, title, warnings, caption, width)
    write_atomically(tex, text.encode(), durable=False)
    return [png, pdf, tex]


def _draw(axes: Axes, panel: Panel, arms: Sequence[str]) -> None:
    styles = {arm: style for arm, style in arm_styles(arms).items() if arm in panel.curves}
    span = max(panel.ticks, default=0) - min(panel.ticks, default=0) or 1
    # Arms often tie at one x, so each is set a little to one side.
    share_xs = all(x in panel.ticks for curve in panel.curves.values() for x in curve)
    nudge = share_xs * span * min(0.014, 0.08 / max(1, len(styles)))
    for index, (arm, (colour, marker)) in enumerate(styles.items()):
        points = {x: point for x, point in panel.curves[arm].items() if point.n}
        xs = [x + nudge * (index - (len(styles) - 1) / 2) for x in points]
        rows = [(point.value, point.ci_low, point.ci_high) for point in points.values()]
        values, lows, highs = zip(*rows, strict=True) if points else [()] * 3
        axes.vlines(xs, lows, highs, color=colour, linewidth=0.5, alpha=0.6)
        line = "-" if panel.joined else ""
        axes.plot(xs, values, ls=line, color=colour, marker=marker, ms=3, linewidth=1, gid=arm)
    for index, (name, heights) in enumerate(panel.references.items()):
        dashes = (":", "--", "-.")[index % 3]
        axes.plot([*heights], [*heights.values()], dashes, color=GREY, linewidth=0.8, gid=name)
    axes.set(title=drawable(panel.title), ylim=(-0.03, 1.03))
    ticks = ["\n".join(map(drawable, text.split("\n"))) for text in panel.ticks.values()]
    axes.set_xticks(list(panel.ticks), ticks, size=6)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
