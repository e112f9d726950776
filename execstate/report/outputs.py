"""Any `Results` in a terminal, or as the files of a paper."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from execstate.report.folder import write_report
from execstate.report.latex import latex_text, paper_width, to_latex
from execstate.report.markup import to_csv, to_markdown
from execstate.report.results import ArmScores, Results, ResultsView
from execstate.report.tables import Report, TextTable
from execstate.report.terminal import print_report


def print_results(results: Results[ArmScores], *, full: bool = False, **choices: Any) -> None:
    """Print the tables. ``full`` adds every interval and p.

    ``choices`` are the fields of `ReportSettings`, such as ``label=["mem=Ours"]``.
    """
    print_report(captioned(ResultsView(results, full=full, **choices)))


def write_results(
    results: Results[ArmScores],
    folder: str | os.PathLike[str],
    *,
    full: bool = False,
    **choices: Any,
) -> list[Path]:
    """Write the figures, the tables, the data and a methods paragraph; return their paths.

    ``choices`` are the fields of `ReportSettings`, such as ``width="text"``.
    """
    view, name = ResultsView(results, full=full, **choices), results.name
    tables = [block for block in results.tables(view) if isinstance(block, TextTable)]
    floats = [
        to_latex(
            replace(table, caption=_caption(view, [table]), warnings=view.warnings),
            f"tab:{name}" + f"-part-{number}" * (number > 1),
            paper_width(table, view.chosen),
        )
        for number, table in enumerate(tables, 1)
    ]
    models = {group.arm: group.model for group in results.groups}
    source = {"benchmark": results.benchmark, "warnings": " ".join(view.warnings)}
    records = (
        record | {"model": models.get(record.get("arm", "")) or results.model} | source
        for record in results.records()
    )
    notes = dict.fromkeys(chart.note for chart in results.charts(view).values())
    methods = [*view.warnings, results.size, view.methods, *notes]
    texts = {
        f"{name}.json": json.dumps(results.to_json(), indent=2) + "\n",
        f"{name}-table.md": to_markdown(captioned(view)),
        f"{name}-table.tex": "\n".join(floats),
        f"{name}-table.csv": to_csv(records),
        f"{name}-methods.tex": latex_text(" ".join(filter(None, methods))) + "\n",
    }
    return write_report(Path(folder), name, texts, lambda: save_charts(view, Path(folder)))


def save_charts(view: ResultsView, folder: Path) -> list[Path]:
    """Each chart as PNG, PDF and a LaTeX float."""
    from execstate.report.plotting import save_chart

    charts, name = view.results.charts(view), view.results.name
    return [path for end in charts for path in save_chart(charts[end], folder / (name + end), view)]


def captioned(view: ResultsView) -> Report:
    """The tables and paragraphs, with the warnings, caption and methods under the last table."""
    blocks = list(view.results.tables(view))
    tables = {index: block for index, block in enumerate(blocks) if isinstance(block, TextTable)}
    last, caption = max(tables), _caption(view, list(tables.values()))
    blocks[last] = replace(
        tables[last], caption=caption, methods=view.methods, warnings=view.warnings
    )
    return blocks


def _caption(view: ResultsView, tables: list[TextTable]) -> str:
    has_stars = any(cell.marks for table in tables for row in table.cells for cell in row)
    return view.caption + " * Holm p < .05." * has_stars
