"""Prints the table: a block per family, with a row per metric and a column per arm."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from execstate.audit.caption import describe_intervals
from execstate.audit.groups import Group
from execstate.audit.layout import MARKS, Cell, cell, format_interval, panels
from execstate.audit.table import Table
from execstate.audit.text import printable, wrap_name

MAX_WIDTH = 100

_LABEL_WIDTH = 18
_RULE = "─"


def print_table(table: Table, *, full: bool = False, console: Console | None = None) -> None:
    """Print within 100 columns. Arms that do not fit continue in a further block.

    Tests are spelled out under the rows where one has p < .05. ``full`` spells out all of them,
    and adds the intervals.
    """
    console = console or Console(width=MAX_WIDTH if not Console().is_terminal else None)
    width = min(console.width, MAX_WIDTH)
    for model in table.models:
        families = table.families(model)
        lines = [Text(f"Table 3: execution audit of {printable(model)}", "bold"), Text()]
        for family, groups in families.items():
            for shown in _fitting(table, groups, full, width):
                lines += [*_block(table, family, shown, full, width), Text()]
        notes = table.caption(model)
        if full:
            notes.append(describe_intervals([g for groups in families.values() for g in groups]))
        lines += [Text(_legend(table, full), "dim"), Text(printable(" ".join(notes)))]
        for line in lines:
            for part in [line] if line.cell_len <= width else line.wrap(console, width):
                part.rstrip()
                if console.options.ascii_only:
                    part.plain = part.plain.replace(_RULE, "-")
                console.print(part, soft_wrap=True)


def _legend(table: Table, full: bool) -> str:
    legend = "Each entry is a value and its k/n."
    if not any(group.pairs for group in table.groups):
        return legend
    if full:
        return f"{legend} {MARKS} b:c counts cells with the event in the baseline only : arm only."
    return f"{legend} {MARKS} `execstate table --full` adds every p, b:c and interval."


def _fitting(table: Table, groups: list[Group], full: bool, width: int) -> Iterator[list[Group]]:
    """Split the arms evenly into blocks that fit, each beginning with the baseline."""
    fixed = groups[:1] if groups[0].arm == table.baseline else []
    others = groups[len(fixed) :]
    widths = {group: _column_width(table, group, full) for group in groups}
    for size in range(max(1, len(others)), 0, -1):
        count = max(1, -(-len(others) // size))
        even = -(-len(others) // count)
        blocks = [fixed + others[i * even : (i + 1) * even] for i in range(count)]
        if size == 1 or all(
            _LABEL_WIDTH + sum(map(widths.__getitem__, b)) <= width for b in blocks
        ):
            yield from blocks
            return


def _column_width(table: Table, group: Group, full: bool) -> int:
    """With its left margin."""
    lines = [line for panel in panels(table) for line in panel.lines]
    widths = [len(_figure(cell(group, line), 0)) for line in lines]
    widths += [len(format_interval(group, line)) for line in lines if full]
    return 1 + max(len("<.001 [<.001]"), *widths)


def _figure(entry: Cell, room: int) -> Text:
    """Values and fractions line up down a column, as far as there is room."""
    slack = max(0, room - len(f"{entry.value}{entry.marks} {entry.fraction}"))
    indent = min(slack, max(0, len("00.0%") - len(entry.value)))
    gap = 1 + min(slack - indent, max(0, 2 * bool(entry.p) - len(entry.marks)))
    value = entry.value + entry.marks, "bold" if "*" in entry.marks else ""
    return Text.assemble(" " * indent, value, " " * gap, entry.fraction)


def _block(
    table: Table, family: str, groups: Sequence[Group], full: bool, width: int
) -> Iterator[Text]:
    columns = [_column_width(table, group, full) for group in groups]
    spare = min(2, max(0, width - _LABEL_WIDTH - sum(columns)) // len(columns))
    widths = [_LABEL_WIDTH, *(column + spare for column in columns)]

    def row(label: str, texts: Sequence[str | Text], style: str = "") -> Text:
        line = Text(style=style)
        for index, (text, room) in enumerate(zip([label, *texts], widths, strict=True)):
            margin = 1 + spare if index else 0
            line.append(" " * margin).append(text).append(
                " " * (room - margin - cell_len(str(text)))
            )
        return line

    titles = [wrap_name(printable(family), _LABEL_WIDTH)]
    titles += [
        wrap_name(printable(table.label(group.arm)), column - 2)
        for group, column in zip(groups, columns, strict=True)
    ]
    for label, *names in zip_longest(*titles, fillvalue=""):
        yield row(label, names, "bold")
    for panel in panels(table):
        yield Text(_RULE * sum(widths), "dim")
        for line in panel.lines:
            cells = [cell(group, line) for group in groups]
            yield row(
                line.label, [_figure(c, room - 1) for c, room in zip(cells, columns, strict=True)]
            )
            intervals = [format_interval(group, line) for group in groups if full]
            if any(intervals):
                yield row("  95% interval", intervals, "dim")
            if full and any(entry.discordant for entry in cells):
                yield row("  b:c", [entry.discordant for entry in cells], "dim")
            if any(entry.p and (full or entry.marks) for entry in cells):
                yield row("  p [Holm]", [entry.p for entry in cells], "dim")
            if any(entry.both for entry in cells):
                yield row("  † p, of cells", [entry.both for entry in cells], "dim")
    if any(group.errors for group in groups):
        yield row("Errors, left out", [str(group.errors) for group in groups])
