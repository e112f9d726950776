"""The viewer's first page and its list of episodes: Table 3, or the report on a fork folder.

Every figure is formatted here, so the page computes none. An entry's ``query`` is the filter
that lists the episodes behind it.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from execstate.audit import Group, Table
from execstate.audit.text import DASH, arm_label, format_p, plural
from execstate.core import store
from execstate.core.store import Json
from execstate.replay.lines import ForkNote
from execstate.replay.marks import ENDING_LABELS, FAILURES, MARKS
from execstate.replay.source import Source
from execstate.replay.viewer.forking import MEANINGS
from execstate.report.table3 import entries as layout

if TYPE_CHECKING:
    from execstate.experiments.forks.comparison import Comparison, Entry

_FORK_OUTCOMES = ("cured", "repeated", "swapped", "broken", "kept")
_COUNTED = {
    **dict.fromkeys(("repeat", "overrun", "B1", "steps"), "turn"),
    **dict.fromkeys(("insertions", "insertions_strict"), "insertion"),
    "redo_units": "goal part",
    "distance": "plan length",
}
"""What the numerator counts, for the metrics that do not count episodes."""


def table_overview(source: Source, table: Table) -> Json:
    metrics = {key: entry.metric for key, entry in table.groups[0].metrics.items()}
    return {
        "title": "Table 3",
        "sections": [
            {
                "heading": f"Execution audit of {model}",
                "notes": " ".join([*table.caption(model), layout.MARKS]),
                "blocks": [_family(table, groups) for groups in table.families(model).values()],
            }
            for model in table.models
        ],
        "metrics": {key: metrics[key].label for key in (*FAILURES, *metrics)},
        "counted": {
            key: _COUNTED.get(key, "count") for key in metrics if metrics[key].kind != "share"
        },
        "endings": ENDING_LABELS,
        "failures": {key: MARKS[key].kind for key in FAILURES},
        "arms": {arm: table.label(arm) for arm in table.arms},
        "episodes": [
            {
                "key": source.key(row.origin, row),
                **{name: getattr(row, name) for name in ("model", "family", "cell", "arm", "seed")},
                "group": row.arm,
                "ending": ENDING_LABELS[row.ending],
                # One that never noticed its goal also ran out of turns or into the guard.
                "endings": [*{row.ending: 0, row.end: 0}],
                "hits": {key: count.turns for key, count in row.counts.items() if count.k},
                "counts": {key: c.k for key, c in row.counts.items() if c.k not in (0, 1)},
            }
            for group in table.groups
            for row in group.rows
        ],
    }


def _family(table: Table, groups: list[Group]) -> Json:
    errors = {
        "label": "Ended in error",
        "hint": "These episodes count in no figure above.",
        "rule": True,
        "entries": [*map(_errors_entry, groups)],
    }
    return {
        "title": groups[0].family,
        "columns": [table.label(group.arm) for group in groups],
        "rows": [
            {
                "label": line.label,
                "hint": MARKS[line.key].meaning if line.key in MARKS else "",
                "rule": index == 0,
                "entries": [_table_entry(group, line) for group in groups],
            }
            for panel in layout.sections(table)
            for index, line in enumerate(panel.lines)
        ]
        + [errors] * any(group.errors for group in groups),
    }


def _errors_entry(group: Group) -> Json:
    query = {"model": group.model, "family": group.family, "group": group.arm, "ending": "error"}
    return {"value": str(group.errors), "query": query if group.errors else None}


def _table_entry(group: Group, line: layout.MetricRow) -> Json:
    cell = layout.entry_text(group, line)
    query = {"model": group.model, "family": group.family, "group": group.arm, "metric": line.key}
    tests = {"p [Holm]": cell.p, "b:c": cell.discordant, "† p, of cells": cell.both}
    return {
        "value": cell.value,
        "marks": cell.marks,
        "fraction": cell.fraction,
        "hint": "; ".join(f"{name} = {text}" for name, text in tests.items() if text),
        "query": query if group.metrics[line.key].k else None,
    }


def fork_overview(source: Source) -> Json:
    from execstate.experiments.forks import fork_report

    report = fork_report(source.path)
    episodes = list(_forks(source))
    meanings = {e["fork"]["intervention"]: MEANINGS.get(e["fork"]["kind"], "") for e in episodes}
    length = "to the end" if report.to_end else "for one turn"
    blocks = [
        {
            "title": arm_label(arm.arm),
            "columns": ["cured", "p [Holm]", "repeated", "swapped", "healthy broken", "p [Holm]"],
            "rows": [
                {
                    "label": entry.intervention,
                    "hint": meanings[entry.intervention],
                    "rule": index == 0,
                    "entries": _fork_row(entry),
                }
                for index, entry in enumerate(arm.entries)
            ],
            "note": " ".join(
                [
                    f"{plural(sum(arm.failures.values()), 'failure')} and "
                    f"{plural(arm.healthy, 'healthy turn')}.",
                    arm.verdict.text if arm.verdict else "",
                ]
            ),
        }
        for arm in report.arms
    ]
    heading = f"Forks {length}, of {report.model}"
    return {
        "title": "Fork report",
        "sections": [
            {
                "heading": heading,
                "terms": [*meanings.items()],
                "notes": " ".join(report.notes()),
                "blocks": blocks,
            }
        ],
        "metrics": {outcome: outcome for outcome in _FORK_OUTCOMES},
        "counted": {},
        "endings": {"error": "error"},
        "failures": {},
        "arms": {
            _group(e.arm, e.intervention): f"{arm_label(e.arm)}, {e.intervention}"
            for e in report.entries
        },
        "episodes": episodes,
    }


def _group(arm: str, intervention: str) -> str:
    return f"{arm}, {intervention}"


def _fork_row(entry: "Entry") -> list[Json]:
    def share(comparison: "Comparison | None", outcome: str) -> Json:
        if comparison is None:
            return {"value": DASH}
        found = comparison.shares[outcome]
        query = {"group": _group(entry.arm, entry.intervention), "metric": outcome}
        return {
            "value": f"{found.value:.0%}",
            "fraction": f"{found.k}/{found.n}",
            "below": f"{100 * found.interval[0]:.0f}–{found.interval[1]:.0%}",
            "query": query if found.k else None,
        }

    def test(comparison: "Comparison | None") -> Json:
        if comparison is None or comparison.p is None:
            return {"value": ""}
        return {
            "value": format_p(comparison.p),
            "fraction": f"[{format_p(comparison.p_holm)}]",
            "below": f"{100 * comparison.gain:+.0f} points",
        }

    failures, healthy = entry.failures, entry.healthy
    return [
        *(share(failures, "cured"), test(failures)),
        *(share(failures, "repeated"), share(failures, "swapped")),
        *(share(healthy, "broken"), test(healthy)),
    ]


def _forks(source: Source) -> Iterator[Json]:
    for listed in source.select():
        fork = ForkNote.model_validate(
            store.read_lines(source.trace_path(listed.key), 2)[1]["fork"]
        )
        yield listed._asdict() | {
            "group": _group(fork.arm, fork.intervention),
            "ending": fork.outcome or "error",
            "endings": [fork.outcome or "error"],
            "counts": {},
            "hits": {fork.outcome or "error": [fork.turn]},
            "fork": fork.model_dump(include={"arm", "turn", "repeat", "kind", "intervention"}),
        }
