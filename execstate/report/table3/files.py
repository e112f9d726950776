"""Writes every form of the table into a folder."""

import json
import os
from pathlib import Path

from execstate.audit.table import Table
from execstate.core.errors import UserError
from execstate.core.store import safe_name, write_atomically
from execstate.report.latex import to_latex
from execstate.report.markup import to_csv, to_markdown
from execstate.report.table3.printing import family_tables

_DOCUMENT = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
\input{table3}
\end{document}
"""
_ENTRY_COLUMNS = (
    *("k", "n", "value", "ci_low", "ci_high", "episodes_with", "episodes_eligible"),
    *("b", "c", "p", "p_holm", "n_both", "p_both", "disagree", "p_mean", "p_mean_holm"),
)


def write_outputs(table: Table, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the table, the per-episode file and the trade-off figures, and return their paths."""
    try:
        return _write(table, Path(folder))
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"cannot write to the folder {folder}: {cause}") from error


def _write(table: Table, folder: Path) -> list[Path]:
    from execstate.report.drawing import draw_tables
    from execstate.report.table3.tradeoff import save_tradeoff

    tables = [one for model in table.models for one in family_tables(table, model, full=False)]
    texts = {
        "table3.tex": "".join(
            to_latex(t, f"tab:execstate-{i}", 480) for i, t in enumerate(tables, 1)
        ),
        "table3-standalone.tex": _DOCUMENT,
        "table3.md": to_markdown(tables),
        "table3.csv": _table_csv(table),
        "table3.json": json.dumps(table.to_json(), indent=2) + "\n",
        "episodes.csv": _episodes_csv(table),
    }
    for name, text in texts.items():
        write_atomically(folder / name, text.encode(errors="backslashreplace"), durable=False)
    paths = [*(folder / name for name in texts), *draw_tables(tables, folder / "table3", 480)]
    for model in table.models:
        stem = "tradeoff" if len(table.models) == 1 else f"tradeoff-{safe_name(model)}"
        paths += save_tradeoff(table, model, folder / stem)
    return paths


def _table_csv(table: Table) -> str:
    """A row per model, family, arm and metric."""
    whole = table.to_json()
    return to_csv(
        {name: group[name] for name in ("model", "family", "arm")}
        | {"metric": key}
        | {name: entry.get(name) for name in _ENTRY_COLUMNS}
        | {name: group[name] for name in ("episodes", "errors", "privileged")}
        | {"baseline": table.baseline, "caption": whole["captions"][group["model"]]}
        for group in whole["groups"]
        for key, entry in group["metrics"].items()
    )


def _episodes_csv(table: Table) -> str:
    """A row per episode, with each metric's ``k`` and ``n``: empty after an error."""
    conditions = sorted({name for group in table.groups for name in group.conditions})
    fields = "model", "family", "arm", "cell", "seed", "house", "multi", "manip2", "privileged"
    return to_csv(
        {name: getattr(row, name) for name in (*fields, "turns", "end", "ending")}
        | {
            f"{key}_{part}": None if row.end == "error" else getattr(row.counts[key], part)
            for key in group.metrics
            for part in "kn"
        }
        | {f"condition_{name}": row.conditions.get(name) for name in conditions}
        for group in table.groups
        for row in group.rows
    )
