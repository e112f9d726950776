"""The trade-off figure: forgetting against false belief, and how each arm's episodes ended."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from execstate.audit.caption import describe_intervals
from execstate.audit.groups import Group
from execstate.audit.plotting import GREY, INK, arm_styles, drawable, plot_style, wrap_to
from execstate.audit.scoring import Ending
from execstate.audit.table import Table
from execstate.audit.text import wrap_name

# Warm colours said done wrongly, and cool ones never said it. Each has its label and text colour.
_ENDINGS: dict[Ending, tuple[str, str, str]] = {
    "success": ("success", "#d9d9d9", INK),
    "false_done": ("false done (B2)", "#c8501e", "white"),
    "flawed_done": ("done, but wrong count or order", "#f3b583", INK),
    "unnoticed": ("goal held, never said done (A4)", "#1a5a96", "white"),
    "budget": ("out of turns", "#7fb3dc", INK),
    "guard": ("stuck in a loop", "#8a78b8", "white"),
}
# Hollow markers stay visible where arms coincide.
_HOLLOW: dict[str, Any] = {"markersize": 7, "markerfacecolor": "none", "markeredgewidth": 1.4}
_FAMILIES_PER_ROW = 4
_CAPTION_SIZE = 7


def tradeoff_figure(table: Table, model: str) -> Figure:
    """One model's figure, with a column per family. Save it inside `plotting.plot_style`."""
    families = table.families(model)
    groups = [group for family in families.values() for group in family]
    arms = [arm for arm in table.arms if any(group.arm == arm for group in groups)]
    labels = {arm: "\n".join(wrap_name(drawable(table.label(arm)), 24)) for arm in arms}
    columns = min(len(families), _FAMILIES_PER_ROW)
    rows = math.ceil(len(families) / columns)
    width = max(6.0, 1.2 + 2.25 * columns)
    legend_columns = min(
        len(arms), int(width // (0.6 + 0.07 * min(22, max(map(len, labels.values())))))
    )
    bars = 0.5 + 0.24 * len(arms)
    with plot_style():
        caption = wrap_to(drawable(_caption(table, model, groups)), _CAPTION_SIZE, width * 72 - 16)
        heights = [
            0.1 + 0.25 * math.ceil(len(arms) / legend_columns),
            rows * (2.55 + bars),
            0.25 if columns > 3 else 0.4,
            0.1 + 0.13 * len(caption),
        ]
        figure = Figure(figsize=(width, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(4, height_ratios=heights)
        top, body, key, foot = (figure.add_subfigure(grid[band]) for band in range(4))
        axes = body.subplots(
            2 * rows, columns, squeeze=False, height_ratios=[2.1, bars - 0.4] * rows
        )
        styles = arm_styles(table.arms)
        limits = [_limit(groups, metric) for metric in ("forgetting", "false_belief")]
        for index in range(rows * columns):
            row, column = divmod(index, columns)
            above, below = axes[2 * row][column], axes[2 * row + 1][column]
            if index >= len(families):
                above.remove()
                below.remove()
                continue
            family, members = list(families.items())[index]
            above.set_title("\n".join(wrap_name(drawable(family), 26)))
            _draw_failures(above, members, styles, limits)
            _draw_endings(below, members, arms)
            if column == 0:
                above.set_ylabel("Any false belief (B1–B3)")
                below.set_yticks(range(len(arms)), labels.values())
        markers = [
            Line2D([], [], color=styles[a][0], marker=styles[a][1], ls="", **_HOLLOW) for a in arms
        ]
        top.legend(markers, labels.values(), loc="center", ncols=legend_columns, handletextpad=0.1)
        key.legend(
            [Patch(color=colour) for _, colour, _ in _ENDINGS.values()],
            [label for label, _, _ in _ENDINGS.values()],
            loc="center",
            ncols=6 if columns > 3 else 3,
            fontsize=7.5,
            handlelength=1.2,
            columnspacing=1.4,
        )
        foot.text(8 / (width * 72), 0.92, "\n".join(caption), size=_CAPTION_SIZE, va="top")
    return figure


def _caption(table: Table, model: str, groups: Sequence[Group]) -> str:
    return " ".join(
        [
            "Above: the share of episodes with any forgetting failure and with any false-belief "
            "failure; lower left is better.",
            describe_intervals(groups),
            "Below: how the episodes ended, as counts out of n.",
            *table.caption(model, tests=False),
        ]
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
        axes.plot(x, y, marker=marker, color=colour, zorder=3, **_HOLLOW)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlim(-0.04 * limits[0], limits[0])
    axes.set_ylim(-0.04 * limits[1], limits[1])
    axes.set_xlabel("Any forgetting (A1–A4)")
    axes.grid(True)


def _draw_endings(axes: Axes, groups: Sequence[Group], arms: Sequence[str]) -> None:
    for group in groups:
        y, left, endings = arms.index(group.arm), 0.0, group.endings
        for ending, (_, colour, ink) in _ENDINGS.items():
            if count := endings[ending]:
                share = count / group.episodes
                axes.barh(y, share, 0.78, left, color=colour, edgecolor="white", linewidth=0.4)
                if share >= 0.035 * len(str(count)) + 0.01:
                    axes.text(
                        left + share / 2,
                        y,
                        str(count),
                        size=6.5,
                        color=ink,
                        ha="center",
                        va="center_baseline",
                    )
                left += share
        axes.text(1.01, y, f"/{group.episodes}", size=6.5, color=GREY, va="center_baseline")
    axes.set_xlim(0, 1)
    axes.set_ylim(len(arms) - 0.5, -0.5)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.set_yticks([])
    axes.set_xlabel("How episodes ended")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
