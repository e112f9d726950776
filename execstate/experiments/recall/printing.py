"""The read phase's table as text, within 100 columns."""

from collections.abc import Iterator, Sequence
from typing import get_args

from execstate.audit.stats import TestedRatio
from execstate.audit.text import DASH, arm_label, format_p
from execstate.experiments.recall.results import Kind
from execstate.experiments.recall.table import RATES, RecallGroup, RecallTable
from execstate.report import RULE, Row, TableCell, TextTable, print_report

_HEADLINES = ("moved_surface", "all_four")
_AMOUNTS = {
    "words_shown": ("Words shown", "{:,.0f}"),
    "frames_shown": ("Frames shown", "{:.1f}"),
    "state_bytes": ("Bytes of state", "{:,.0f}"),
    "write_cost": ("Write, $ an episode", "{:.4f}"),
    "read_cost": ("Read, $ a question", "{:.4f}"),
    "write_seconds": ("Write, s an episode", "{:.3f}"),
    "read_seconds": ("Read, s a question", "{:.3f}"),
}


def print_table(table: RecallTable, *, full: bool = False) -> None:
    """``full`` gives the interval and p of every rate, not only of the two headline ones."""
    tests = (
        f" p is against {arm_label(table.baseline)}, by flipping the signs of whole episodes. "
        "Holm's family is every rate of every arm; * marks Holm p < .05."
        if table.baseline
        else " There is no baseline arm, so no test."
    )
    more = " --full prints every interval and p; --misses lists the misses."
    headings = ["", *(group.label for group in table.groups)]
    rows, title = list(_rows(table.groups, full)), f"Read phase of {table.model}"
    print_report([TextTable(headings, rows, title, table.caption + tests + more, table.warnings)])


def _rows(groups: Sequence[RecallGroup], full: bool) -> Iterator[Row]:
    for key, rate in RATES.items():
        entries = [group.metrics[key] for group in groups]
        if key in get_args(Kind) and not any(entry.n for entry in entries):
            continue
        yield [rate.label, *map(_percent, entries)]
        if full or key in _HEADLINES:
            yield ["    95% interval", *map(_interval, entries)]
            if any(entry.p is not None for entry in entries):
                yield ["    p", *(format_p(entry.p) for entry in entries)]
                yield ["    Holm p", *(format_p(entry.p_holm) for entry in entries)]
    yield RULE
    for cause in groups[0].misses:
        yield [f"Missed: {cause.replace('_', ' ')}", *(f"{g.misses[cause]:,}" for g in groups)]
    yield RULE
    for key, (label, shape) in _AMOUNTS.items():
        values = [group.metrics[key].value for group in groups]
        yield [label, *(DASH if value is None else shape.format(value) for value in values)]
    yield ["Episodes", *(f"{len(group.results):,}" for group in groups)]
    if any(group.errors for group in groups):
        yield ["Errors, left out", *(f"{group.errors:,}" for group in groups)]


def _percent(entry: TestedRatio) -> TableCell:
    value = DASH if entry.value is None else f"{entry.value:.1%}"
    return TableCell(value, entry.mark, f"{entry.k}/{entry.n}")


def _interval(entry: TestedRatio) -> str:
    if entry.ci_low is None or entry.ci_high is None:
        return DASH
    return f"{100 * entry.ci_low:.1f}–{100 * entry.ci_high:.1f}"
