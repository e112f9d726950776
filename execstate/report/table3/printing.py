"""Table 3 in full: for each family, a row for each metric and a column for each arm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console

from execstate.audit.caption import describe_intervals
from execstate.audit.groups import Group
from execstate.audit.table import Table
from execstate.report.table3.entries import MARKS, entry_text, format_interval, sections
from execstate.report.tables import RULE, Row, TableCell, TextTable
from execstate.report.terminal import print_report


def print_table(table: Table, *, full: bool = False, console: Console | None = None) -> None:
    """Print Table 3 within 100 columns. ``full`` adds every test and interval."""
    for model in table.models:
        *first, last = family_tables(table, model, full)
        blocks = [*(replace(block, caption="") for block in first), last]
        print_report([f"Table 3: execution audit of {model}", *blocks], console)


def family_tables(table: Table, model: str, full: bool) -> list[TextTable]:
    """Tests are spelled out under the rows where one has p < .05, or with ``full`` under all."""
    families = table.families(model)
    groups = [group for family in families.values() for group in family]
    notes = ["Each entry is a value and its k/n.", *[MARKS] * any(g.pairs for g in groups)]
    if full:
        notes.append("b:c counts cells with the event in the baseline only : arm only.")
        notes.append(describe_intervals(groups))
    return [
        TextTable(
            [family, *(table.label(group.arm) for group in groups)],
            list(_rows(table, groups, full))[1:],
            caption=" ".join([*notes, *table.caption(model)]),
            repeated=int(groups[0].arm == table.baseline),
        )
        for family, groups in families.items()
    ]


def _rows(table: Table, groups: Sequence[Group], full: bool) -> Iterator[Row]:
    for section in sections(table):
        yield RULE
        for line in section.lines:
            entries = [entry_text(group, line) for group in groups]
            yield [line.label, *(entry.cell() for entry in entries)]
            is_tested = full or any(entry.marks for entry in entries)
            below = {
                "95% interval": [format_interval(group, line) for group in groups if full],
                "b:c": [entry.discordant for entry in entries if full],
                "p [Holm]": [entry.p for entry in entries if is_tested],
                "† p, of cells": [entry.both for entry in entries],
            }
            for label, texts in below.items():
                if any(texts):
                    yield [TableCell(text, style="faint") for text in (f"  {label}", *texts)]
    if any(group.errors for group in groups):
        yield ["Errors, left out", *(str(group.errors) for group in groups)]
