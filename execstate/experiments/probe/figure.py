"""The figure of accuracy against look-back, and the table's files."""

from pathlib import Path

from execstate.core.store import write_atomically
from execstate.experiments.probe.printing import TITLE, as_text_table
from execstate.experiments.probe.results import BANDS
from execstate.experiments.probe.table import ProbeTable
from execstate.report import to_csv, to_latex, to_markdown
from execstate.report.charts import Chart, Panel, save_chart

_FEWEST_DRAWN = 5


def save_outputs(table: ProbeTable, folder: str | Path) -> list[Path]:
    """Write the figure as ``probe.{png,pdf,tex}``, and the table as ``probe-table.*``."""
    text = as_text_table(table)
    source = {"model": table.model, "warnings": " ".join(table.warnings)}
    rows = [
        {"arm": group["arm"], "look_back": row, **entry}
        | {f"best_{k}": line[row] for k, line in table.best.items()}
        | source
        for group in table.to_json()["groups"]
        for row, entry in group["accuracy"].items()
    ]
    files = {
        Path(folder, "probe-table.md"): to_markdown([text]),
        Path(folder, "probe-table.tex"): to_latex(text, "tab:probe"),
        Path(folder, "probe-table.csv"): to_csv(rows),
    }
    for path, content in files.items():
        write_atomically(path, content.encode(), durable=False)
    return [*save_chart(chart_of(table), Path(folder, "probe")), *files]


def chart_of(table: ProbeTable) -> Chart:
    """Each arm's curve, with the best readers as references."""
    counts = {band: table.decisions[band] for band in BANDS.values() if band in table.decisions}
    least = min(_FEWEST_DRAWN, *sorted(counts.values())[-2:])
    bands = dict(enumerate(band for band, count in counts.items() if count >= least))
    note = f" Bands of fewer than {least} decisions are not drawn." * (len(bands) < len(counts))
    panel = Panel(
        f"Model: {table.model}" + " (rule-based, no VLM)" * (table.model == "builtin"),
        "Look-back in chunks (decisions)",
        {x: f"{band}\n({table.decisions[band]:,})" for x, band in bands.items()},
        {g.arm: {x: g.accuracy[band] for x, band in bands.items()} for g in table.groups},
        {
            f"Best of last {k}": {x: line[b] for x, b in bands.items()}
            for k, line in table.best.items()
        },
    )
    labels = {group.arm: group.label for group in table.groups}
    return Chart(TITLE, "Right next action", labels, [panel], table.caption + note, table.warnings)
