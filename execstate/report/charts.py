"""Line charts as data, and the files of any figure. Importing this imports matplotlib."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from execstate.audit.stats import Ratio, TestedRatio
from execstate.core.store import write_atomically
from execstate.report.latex import latex_caption
from execstate.report.style import (
    COLUMN_INCHES,
    GREY,
    arm_styles,
    drawable,
    plot_style,
    save_figure,
    text_width,
    wrap_to,
)


@dataclass(frozen=True)
class Panel:
    """``curves`` has each arm's share at each x. ``references`` are grey lines, such as chance."""

    title: str
    x_label: str
    ticks: Mapping[float, str]
    curves: Mapping[str, Mapping[float, Ratio | TestedRatio]]
    references: Mapping[str, Mapping[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    """Panels, one above the other in a column's width. ``labels`` names the arms."""

    title: str
    y_label: str
    labels: Mapping[str, str]
    panels: Sequence[Panel]
    caption: str = ""
    warnings: Sequence[str] = ()


def save_chart(chart: Chart, stem: Path) -> list[Path]:
    """Write the chart as PNG and PDF, and a LaTeX float that holds its caption."""
    with plot_style():
        height = 0.3 + 0.07 * len(chart.labels) + 1.55 * len(chart.panels)
        figure = Figure(figsize=(COLUMN_INCHES, height), layout="constrained")
        panels = figure.subplots(len(chart.panels), squeeze=False)[:, 0]
        for axes, panel in zip(panels, chart.panels, strict=True):
            _draw(axes, panel, chart)
        handles, labels = panels[0].get_legend_handles_labels()
        # Matplotlib leaves out a label that starts with an underscore, so each has a space first.
        figure.legend(handles, labels, loc="outside upper center", **legend_layout(labels))
        return save_with_caption(figure, stem, chart.title, chart.caption, chart.warnings)


def legend_layout(labels: Sequence[str]) -> dict[str, float]:
    """Arguments for a legend that stays within a column."""
    widest = 24 + max(
        (text_width(line, 7) for text in labels for line in text.split("\n")), default=0
    )
    rows = math.ceil(len(labels) / max(1, COLUMN_INCHES * 72 // widest))
    spacing = {"columnspacing": 0.9, "handlelength": 1.6, "handletextpad": 0.2}
    return {"ncols": math.ceil(len(labels) / max(1, rows)), **spacing}


def save_with_caption(
    figure: Figure, stem: Path, title: str, caption: str, warnings: Sequence[str]
) -> list[Path]:
    """Call inside `plot_style`. Only the warnings are drawn, so that no copy can lose them."""
    if lines := wrap_to(drawable(" ".join(warnings)), 6, figure.get_figwidth() * 70):
        figure.set_figheight(figure.get_figheight() + 0.1 * len(lines))
        figure.supxlabel("\n".join(lines), size=6, x=0.01, ha="left", color="#a02800")
    png, pdf, tex = (stem.with_name(f"{stem.name}.{end}") for end in ("png", "pdf", "tex"))
    save_figure(figure, png)
    save_figure(figure, pdf)
    graphic = (
        rf"\includegraphics[width=\columnwidth,height=.7\textheight,keepaspectratio]{{{pdf.name}}}"
    )
    caption = latex_caption(title, warnings, caption, f"fig:{stem.name}")
    lines = [r"\begin{figure}[tbp]", r"\centering", graphic, caption, r"\end{figure}", ""]
    write_atomically(tex, "\n".join(lines).encode(), durable=False)
    return [png, pdf, tex]


def _draw(axes: Axes, panel: Panel, chart: Chart) -> None:
    styles = arm_styles(chart.labels)
    # Arms often tie, so each is set a little to one side.
    nudge = 0.014 * (max(panel.ticks, default=0) - min(panel.ticks, default=0) or 1)
    for index, (arm, (colour, marker)) in enumerate(styles.items()):
        points = {x: point for x, point in panel.curves.get(arm, {}).items() if point.n}
        xs = [x + nudge * (index - (len(styles) - 1) / 2) for x in points]
        rows = [(point.value, point.ci_low, point.ci_high) for point in points.values()]
        values, lows, highs = zip(*rows, strict=True) if points else [()] * 3
        axes.vlines(xs, lows, highs, color=colour, linewidth=0.5, alpha=0.6)
        label = f" {drawable(chart.labels[arm])}"
        axes.plot(xs, values, color=colour, marker=marker, markersize=3, linewidth=1, label=label)
    for index, (name, line) in enumerate(panel.references.items()):
        dashes = (":", "--", "-.")[index % 3]
        label = f" {drawable(name)}"
        axes.plot(list(line), list(line.values()), dashes, color=GREY, linewidth=0.8, label=label)
    axes.set(title=drawable(panel.title), xlabel=drawable(panel.x_label), ylabel=chart.y_label)
    ticks = ["\n".join(map(drawable, text.split("\n"))) for text in panel.ticks.values()]
    axes.set_xticks(list(panel.ticks), ticks)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
