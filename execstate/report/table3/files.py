"""Writes every form of the table into a folder."""

import json
import os
import re
from pathlib import Path
from typing import Any, get_args

from execstate.audit.provenance import describe_intervals
from execstate.audit.table import Table, counted_once
from execstate.core.store import safe_name
from execstate.report.folder import write_report
from execstate.report.latex import latex_text, paper_width, to_latex, to_tabular
from execstate.report.markup import to_csv, to_html, to_markdown
from execstate.report.settings import WIDTHS
from execstate.report.table3.all_metrics import full_report
from execstate.report.table3.findings import findings
from execstate.report.table3.layouts import arrange
from execstate.report.table3.selection import TableView
from execstate.report.table3.settings import LayoutName
from execstate.report.tables import TextTable

_DOCUMENT = r"""\documentclass[%s]{article}
\usepackage{booktabs,graphicx}
\begin{document}
\input{table3-methods}
\input{table3}
\end{document}
"""
_USUAL_FILES = {
    *("table3-common.csv", "tradeoff.pdf", "tradeoff.png", "tradeoff.tex"),
    *(
        f"table3-{layout}{end}"
        for layout in get_args(LayoutName)
        for end in (".tex", "-tabular.tex", ".md", ".pdf", ".png")
    ),
}
_ENTRY_COLUMNS = (
    *("k", "n", "value", "ci_low", "ci_high", "episodes_with", "episodes_eligible"),
    *("b", "c", "p", "p_holm", "n_both", "p_both", "disagree", "p_mean", "p_mean_holm"),
)


def write_outputs(table: Table, folder: str | os.PathLike[str], **choices: Any) -> list[Path]:
    """Write each layout in each format, the data and the trade-off figures; return their paths.

    ``choices`` are the fields of `LayoutSettings`, such as ``width="text"``.
    """
    view, folder = TableView(table, **choices), Path(folder)
    layouts, whole = _layouts(view), table.to_json()
    tables = list(layouts.values())
    widths = {stem: paper_width(one, view.chosen) for stem, one in layouts.items()}
    floats = {stem: to_latex(one, f"tab:{stem}", widths[stem]) for stem, one in layouts.items()}
    texts = {
        "table3.tex": "\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *floats.values()]),
        "table3-standalone.tex": _DOCUMENT
        % ("twocolumn" * (view.chosen.width <= WIDTHS["column"])),
        "table3-methods.tex": _methods(view, tables),
        "table3.md": to_markdown([*tables, findings(view)]),
        "table3.html": to_html([*tables, findings(view)]),
        "table3-full.md": to_markdown(full_report(table, view)),
        "table3.csv": _table_csv(table, whole["groups"]),
        "table3.json": json.dumps(whole, indent=2) + "\n",
        "episodes.csv": _episodes_csv(table),
    }
    if view.table is not table:
        texts["table3-common.csv"] = _table_csv(view.table, whole["common_groups"])
    for stem, one in layouts.items():
        texts[f"{stem}.tex"], texts[f"{stem}-tabular.tex"] = (
            floats[stem],
            to_tabular(one, widths[stem]),
        )
        texts[f"{stem}.md"] = to_markdown([one])
    return write_report(
        folder, "table3", texts, lambda: _draw(view, layouts, widths, folder), _USUAL_FILES
    )


def _methods(view: TableView, tables: list[TextTable]) -> str:
    """One paragraph with what the floats' captions leave out, each sentence once."""
    texts = [*(table.methods for table in tables), describe_intervals(view.groups)]
    texts.append("In the figure, forgetting is any of A1–A4, and false belief any of B1–B3.")
    sentences = dict.fromkeys(
        part for text in texts for part in re.split(r"(?<=\.) (?=[A-Z])", text)
    )
    return (
        latex_text(
            " ".join(filter(None, [*view.table.warnings(None, view.arm_labels), *sentences]))
        )
        + "\n"
    )


def _draw(
    view: TableView, layouts: dict[str, TextTable], widths: dict[str, float], folder: Path
) -> list[Path]:
    from execstate.report.drawing import draw_tables
    from execstate.report.table3.tradeoff import save_tradeoff

    paths = draw_tables(list(layouts.values()), folder / "table3", max(widths.values()))
    for stem, one in layouts.items():
        paths += draw_tables([one], folder / stem, widths[stem])
    for model in dict.fromkeys(group.model for group in view.groups):
        stem = "tradeoff" if len(view.table.models) == 1 else f"tradeoff-{_file_name(model)}"
        paths += save_tradeoff(view, model, folder / stem)
    return paths


def _file_name(text: str) -> str:
    """LaTeX would read a tilde in a file's name as a space."""
    return safe_name(text).replace("~", "-")


def _layouts(view: TableView) -> dict[str, TextTable]:
    """Each table by the stem of its files. Metrics that are chosen alone make one layout."""
    table, chosen = view.table, view.chosen
    names: list[LayoutName] = [view.usual_layout]
    if not (chosen.metric or chosen.title or table.across):
        names += ["redo", "edit-distance"]
        names += ["failure-types"] * bool(table.baseline and len(view.values["arm"]) > 1)
    found = {}
    for name in chosen.layout or names:
        shown = arrange(view, name)
        for one in shown:
            part = one.keys[0] if name == "across" else one.groups[0].model
            suffix = f"-{_file_name(part)}" * (len(shown) > 1)
            [found[f"table3-{name}{suffix}"]] = view.captioned([one])
    return found


def _table_csv(table: Table, groups: list[dict[str, Any]]) -> str:
    """A row per model, family, arm and metric."""
    captions = {model: " ".join(table.caption(model)) for model in table.models}
    return to_csv(
        {name: fields[name] for name in ("model", "family", "arm")}
        | {"metric": key}
        | {name: entry.get(name) for name in _ENTRY_COLUMNS}
        | {name: fields[name] for name in ("episodes", "errors", "privileged")}
        | {"baseline": table.baseline, "caption": captions[group.model]}
        | {name: fields.get(name) for name in ("level", "too_long", "unusable_share", "tokens")}
        | {"reason": entry.get("reason")}
        for group, fields in zip(table.groups, groups, strict=True)
        for key, entry in fields["metrics"].items()
    )


def _episodes_csv(table: Table) -> str:
    """A row per episode, with each metric's ``k`` and ``n``: empty after an error."""
    conditions = sorted({name for group in table.groups for name in group.conditions})
    warnings = " ".join(table.warnings())
    fields = "model", "family", "arm", "cell", "seed", "house", "multi", "manip2", "privileged"
    return to_csv(
        {name: getattr(row, name) for name in (*fields, "turns", "end", "ending")}
        | {
            f"{key}_{part}": None if row.end == "error" else getattr(row.counts[key], part)
            for key in group.metrics
            for part in "kn"
        }
        | {f"condition_{name}": row.conditions.get(name) for name in conditions}
        | ({"level": row.level} if table.across else {})
        | ({"warning": warnings} if warnings else {})
        for group in counted_once(table.groups)
        for row in group.rows
    )
