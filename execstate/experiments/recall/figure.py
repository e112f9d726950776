"""The plot of accuracy against how long ago the event happened."""

from pathlib import Path

from execstate.audit.stats import Ratio, ratios_by_house
from execstate.experiments.recall.results import MOVED, Kind
from execstate.experiments.recall.table import RecallGroup, RecallTable
from execstate.report.charts import Chart, Panel, save_chart

_AGES = {"0–4": (0, 4), "5–8": (5, 8), "9–12": (9, 12), "13–16": (13, 16), "17+": (17, 99)}


def save_plot(table: RecallTable, folder: str | Path) -> list[Path]:
    """Write ``recall.png``, ``recall.pdf`` and ``recall.tex``, which holds the caption."""
    ticks = {float(place): name for place, name in enumerate(_AGES)}
    moved, seen = (
        {group.arm: dict(zip(ticks, _by_age(group, kinds), strict=True)) for group in table.groups}
        for kinds in (MOVED, ("seen",))
    )
    chance = {"chance": dict.fromkeys(ticks, table.chance)} if table.chance else {}
    panels = [
        Panel("Moved objects", "Chunks since it was last put down", ticks, moved, chance),
        Panel("Objects only seen", "Chunks since it was last seen", ticks, seen),
    ]
    labels = {group.arm: group.label for group in table.groups}
    chart = Chart(
        "Recall against age", "Right surface", labels, panels, table.caption, table.warnings
    )
    return save_chart(chart, Path(folder, "recall"))


def _by_age(group: RecallGroup, kinds: tuple[Kind, ...]) -> list[Ratio]:
    asked = [(result.house, one) for result in group.results for one in result.asked]
    counts = [
        [
            (counted and one.has_right("surface_id"), counted)
            for _, one in asked
            for counted in [one.question.kind in kinds and low <= (one.question.age or 0) <= high]
        ]
        for low, high in _AGES.values()
    ]
    return ratios_by_house([house for house, _ in asked], counts)
