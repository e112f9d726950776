"""The trade-off figure: forgetting against false belief, and how each arm's episodes ended."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from execstate.audit.groups import Group
from execstate.audit.provenance import describe_figure, name_in_figure
from execstate.audit.scoring import Ending
from execstate.audit.table import counted_once
from execstate.audit.text import wrap_name
from execstate.report.latex import COLUMN_POINTS, PAGE_POINTS
from execstate.report.plotting import add_legend, save_with_caption
from execstate.report.style import GREY, INK, arm_styles, drawable, plot_style
from execstate.report.table3.selection import TableView

# Warm colours said done wrongly, and cool ones never said it. Each has its label and text colour.
_ENDINGS: dict[Ending, tuple[str, str, str]] = {
    "success": ("success", "#d9d9d9", INK),
    "false_done": ("false done (B2)", "#c8501e", "white"),
    "flawed_done": ("wrong count or order", "#f3b583", INK),
    "unnoticed": ("never said done (A4)", "#1a5a96", "white"),
    "budget": ("out of turns", "#7fb3dc", INK),
    "guard": ("stuck in a loop", "#8a78b8", "white"),
}
_MOST_INCHES = 5.5
"""Taller panels would leave no room on the page for the legend and the caption."""
# Hollow markers stay visible where arms coincide.
_HOLLOW: dict[str, Any] = {"markersize": 5, "markerfacecolor": "none", "markeredgewidth": 1}


def save_tradeoff(view: TableView, model: str, stem: Path) -> list[Path]:
    """One model's figure, with two panels for each family. A wide one has two families a row."""
    table, groups = view.table, [group for group in view.groups if group.model == model]
    families = {
        view.label("family", family): members
        for family in view.values["family"]
        if (members := [group for group in groups if group.family == family])
    }
    arms = [arm for arm in view.values["arm"] if any(group.arm == arm for group in groups)]
    labels = ["\n".join(wrap_name(drawable(view.arm_labels[arm]), 14)) for arm in arms]
    styles = arm_styles(table.arms)
    limits = [_limit(groups, metric) for metric in ("forgetting", "false_belief")]
    lines = [1 + label.count("\n") for label in labels]
    bar_at = {arm: sum(lines[:i]) + (lines[i] - 1) / 2 for i, arm in enumerate(arms)}
    row_inches = 0.4 + max(0.6, 0.12 * sum(lines))
    width = view.chosen.width
    if "width" not in view.chosen.model_fields_set and row_inches * len(families) > _MOST_INCHES:
        width = PAGE_POINTS
    across = min(len(families), 1 + (width > COLUMN_POINTS))
    down = math.ceil(len(families) / across)
    with plot_style():
        figure = Figure(figsize=(width / 72, 0.25 + row_inches * down), layout="constrained")
        rows = figure.subplots(down, 2 * across, squeeze=False).reshape(-1, 2)
        for unused in rows[len(families) :].ravel():
            unused.remove()
        for (family, members), (left, right) in zip(families.items(), rows, strict=False):
            left.set_title("\n".join(wrap_name(drawable(family), 22)), loc="left")
            _draw_failures(left, members, styles, limits)
            _draw_endings(right, members, bar_at)
            right.set_yticks(list(bar_at.values()), labels, size=6)
            right.set_ylim(sum(lines) - 0.5, -0.5)
        for left, right in rows[len(families) - across : len(families)]:
            left.set_xlabel("Any forgetting")
            right.set_xlabel("How episodes ended")
        markers = [
            Line2D([], [], color=styles[a][0], marker=styles[a][1], ls="", **_HOLLOW) for a in arms
        ]
        endings = [Patch(color=colour) for _, colour, _ in _ENDINGS.values()]
        names = [
            *map(view.arm_labels.__getitem__, arms),
            *(name for name, _, _ in _ENDINGS.values()),
        ]
        name, models = view.label("model", model), {group.rows[0].model for group in groups}
        add_legend(figure, [*markers, *endings], names, name_in_figure(name, models))
        return save_with_caption(
            figure,
            stem,
            "Forgetting against false belief",
            describe_figure(counted_once(groups), name, table.variant),
            table.warnings(model, view.arm_labels),
            width,
        )


def _limit(groups: Sequence[Group], metric: str) -> float:
    highest = max((group.intervals[metric] or (0, 0))[1] for group in groups)
    return max(0.1, math.ceil(highest * 10) / 10)


def _draw_failures(
    axes: Axes,
    groups: Sequence[Group],
    styles: Mapping[str, tuple[str, str]],
    limits: Sequence[float],
) -> None:
    for group in groups:
        x, y = group.metrics["forgetting"].value, group.metrics["false_belief"].value
        across, up = group.intervals["forgetting"], group.intervals["false_belief"]
        if x is None or y is None or across is None or up is None:
            continue
        colour, marker = styles[group.arm]
        axes.plot(across, [y, y], [x, x], up, color=colour, linewidth=0.9, alpha=0.6)
        axes.plot(x, y, marker=marker, color=colour, zorder=3, clip_on=False, **_HOLLOW)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlim(-0.04 * limits[0], limits[0])
    axes.set_ylim(-0.04 * limits[1], limits[1])
    axes.set_ylabel("Any false belief")
    axes.grid(True)


def _draw_endings(axes: Axes, groups: Sequence[Group], bar_at: Mapping[str, float]) -> None:
    for group in groups:
        y, left, endings = bar_at[group.arm], 0.0, group.endings
        for ending, (_, colour, ink) in _ENDINGS.items():
            if count := endings[ending]:
                share = count / group.episodes
                axes.barh(y, share, 0.78, left, color=colour, edgecolor="white", linewidth=0.4)
                if share >= 0.06 * len(str(count)) + 0.01:
                    axes.text(
                        left + share / 2,
                        y,
                        str(count),
                        size=6,
                        color=ink,
                        ha="center",
                        va="center_baseline",
                    )
                left += share
        axes.text(1.01, y, f"/{group.episodes}", size=6, color=GREY, va="center_baseline")
    axes.set_xlim(0, 1)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
