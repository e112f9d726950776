"""The plot of accuracy against how long ago the event happened."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from execstate.audit.plotting import GREY, arm_styles, drawable, plot_style, save_figure, wrap_to
from execstate.experiments.recall.results import MOVED, Kind
from execstate.experiments.recall.table import Group, Rate, RecallTable, rate_entries

_AGES = {"0–4": (0, 4), "5–8": (5, 8), "9–12": (9, 12), "13–16": (13, 16), "17–23": (17, 23)}
_PANELS: dict[str, tuple[tuple[Kind, ...], str]] = {
    "Moved objects": (MOVED, "Chunks since it was last put down"),
    "Objects only seen": (("seen",), "Chunks since it was last seen"),
}
_INCHES = (7.2, 3.9)
_CAPTION_POINTS = 6.5


def save_plot(table: RecallTable, folder: str | Path) -> list[Path]:
    """Write ``recall.png`` and ``recall.pdf``."""
    paths = [Path(folder, f"recall.{suffix}") for suffix in ("png", "pdf")]
    styles = list(arm_styles(group.arm for group in table.groups).values())
    with plot_style():
        figure = Figure(figsize=_INCHES, layout="constrained")
        rows = figure.add_gridspec(2, 1, height_ratios=[8, 1])
        plots, foot = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
        panels = plots.subplots(1, len(_PANELS), sharey=True)
        for axes, (title, (kinds, label)) in zip(panels, _PANELS.items(), strict=True):
            for index, group in enumerate(table.groups):
                # Arms often tie, so each is set a little to one side.
                nudge = 0.045 * (index - (len(styles) - 1) / 2)
                _draw(axes, group, kinds, nudge, *styles[index])
            axes.set(title=title, xlabel=label, ylim=(-0.03, 1.03), xlim=(-0.4, len(_AGES) - 0.6))
            axes.set_xticks(range(len(_AGES)), list(_AGES))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.grid(axis="y")
        if table.chance:
            panels[0].axhline(table.chance, color=GREY, linestyle=":", linewidth=1, label="chance")
        panels[0].set_ylabel("Right surface")
        handles, labels = panels[0].get_legend_handles_labels()
        plots.legend(handles, labels, loc="outside upper center", ncols=7, columnspacing=1.2)
        lines = wrap_to(drawable(table.caption), _CAPTION_POINTS, _INCHES[0] * 70)
        foot.text(0.01, 0.95, "\n".join(lines), size=_CAPTION_POINTS, color=GREY, va="top")
        for path in paths:
            save_figure(figure, path)
    return paths


def _draw(
    axes: Axes, group: Group, kinds: tuple[Kind, ...], nudge: float, colour: str, marker: str
) -> None:
    results = [
        [
            result.model_copy(
                update={"asked": [a for a in result.asked if low <= (a.question.age or 0) <= high]}
            )
            for result in group.results
        ]
        for low, high in _AGES.values()
    ]
    rate = Rate("", kinds, lambda asked: asked.has_right("surface_id"))
    places, values = [], []
    for place, of_that_age in enumerate(results):
        [entry] = rate_entries(of_that_age, [rate])
        if entry.value is not None:
            places.append(place + nudge)
            values.append(entry.value)
            limits = entry.ci_low or 0, entry.ci_high or 0
            axes.vlines(place + nudge, *limits, color=colour, linewidth=0.5, alpha=0.5)
    label = drawable(group.label)
    axes.plot(places, values, color=colour, marker=marker, markersize=3, linewidth=1, label=label)
