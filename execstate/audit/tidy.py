"""The table and its episodes as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping

from execstate.audit.table import Table
from execstate.audit.text import csv_text

_ENTRY_COLUMNS = (
    *("k", "n", "value", "ci_low", "ci_high", "episodes_with", "episodes_eligible"),
    *("b", "c", "p", "p_holm", "n_both", "p_both", "disagree", "p_mean", "p_mean_holm"),
)


def table_csv(table: Table) -> str:
    """A row per model, family, arm and metric."""
    whole = table.to_json()
    return _csv(
        {name: group[name] for name in ("model", "family", "arm")}
        | {"metric": key}
        | {name: entry.get(name) for name in _ENTRY_COLUMNS}
        | {name: group[name] for name in ("episodes", "errors", "privileged")}
        | {"baseline": table.baseline, "caption": whole["captions"][group["model"]]}
        for group in whole["groups"]
        for key, entry in group["metrics"].items()
    )


def episodes_csv(table: Table) -> str:
    """A row per episode, with each metric's ``k`` and ``n``: empty after an error."""
    conditions = sorted({name for group in table.groups for name in group.conditions})
    fields = "model", "family", "arm", "cell", "seed", "house", "multi", "manip2", "privileged"
    return _csv(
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


def _csv(rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    for index, row in enumerate(rows):
        if index == 0:
            writer.writerow(row)
        writer.writerow(map(_field, row.values()))
    return text.getvalue()


def _field(value: object) -> object:
    if isinstance(value, bool):
        return str(value).upper()  # the one spelling that pandas, R and spreadsheets all read
    return csv_text(value) if isinstance(value, str) else value
