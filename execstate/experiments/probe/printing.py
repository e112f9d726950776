"""The probe's table."""

from collections.abc import Iterator

from execstate.audit.text import format_p
from execstate.experiments.probe.results import ALL, NEEDING_MEMORY
from execstate.experiments.probe.table import ProbeTable
from execstate.report import RULE, Row, TableCell, TextTable, print_report

TITLE = "Accuracy against look-back"
POOLED = {NEEDING_MEMORY: "1 or more", ALL: "All"}


def print_table(table: ProbeTable, *, full: bool = False) -> None:
    """Print the table. ``full`` gives every row's interval and p, not only the pooled rows'."""
    print_report([as_text_table(table, full=full)])


def as_text_table(table: ProbeTable, *, full: bool = False) -> TextTable:
    labels = [*(group.label for group in table.groups), *(f"Best {k}" for k in table.best)]
    caption = table.caption + " * Holm p < .05." * bool(table.baseline)
    title, rows = f"{TITLE}: {table.model}", list(_rows(table, full))
    return TextTable(["Look-back", "n", *labels], rows, title, caption, table.warnings, names=2)


def _rows(table: ProbeTable, full: bool) -> Iterator[Row]:
    for row, count in table.decisions.items():
        entries = [group.accuracy[row] for group in table.groups]
        shares = (TableCell(f"{entry.value:.1%}", entry.mark) for entry in entries)
        best = (TableCell(f"{line[row]:.1%}", style="faint") for line in table.best.values())
        if row in POOLED:
            yield RULE
        yield [POOLED.get(row, row), f"{count:,}", *shares, *best]
        if full or row in POOLED:
            limits = ((entry.ci_low or 0, entry.ci_high or 0) for entry in entries)
            yield ["  95% CI", "", *(f"{100 * low:.0f}–{100 * high:.0f}" for low, high in limits)]
            if any(entry.p is not None for entry in entries):
                yield ["  p", "", *(format_p(entry.p) for entry in entries)]
                yield ["  Holm p", "", *(format_p(entry.p_holm) for entry in entries)]
    if any(group.invalid for group in table.groups):
        yield RULE
        yield ["Unusable", "", *(f"{group.invalid:,}" for group in table.groups)]
