"""Fits a table into a width, for the formats that have one. No figure is ever cut."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from execstate.audit.text import printable, wrap_name
from execstate.report.tables import TableCell, TextTable

SMALL = 0.875
"""The size of details and notes on paper, relative to the values."""

_NAME_CHARACTERS, _HEADING_CHARACTERS = 22, 9


@dataclass(frozen=True)
class Ruler:
    """Measures text in some unit. ``gap`` is the least room between two columns."""

    width: Callable[[str], float]
    gap: float
    small: float = SMALL

    def value(self, cell: TableCell) -> float:
        return self.width(cell.text) * (self.small if cell.style == "faint" else 1)

    def tail(self, cell: TableCell) -> float:
        return self.width(cell.marks + cell.small) * self.small


@dataclass(frozen=True)
class Column:
    """``lines`` has the printed lines of the heading, and then those of each row."""

    lines: list[list[TableCell]]
    is_name: bool
    width: float
    edge: float
    """Where values end. Text that is longer starts at the column's left."""


@dataclass(frozen=True)
class ColumnBlock:
    """As many columns as fit side by side."""

    columns: Sequence[Column]

    def width(self, gap: float) -> float:
        return sum(column.width + gap for column in self.columns) - gap

    def lines(self) -> Iterator[Sequence[TableCell]]:
        """Each printed line, or nothing for a rule. One rule follows the headings."""
        for index, row in enumerate(zip(*(column.lines for column in self.columns), strict=True)):
            yield from zip_longest(*row, fillvalue=TableCell())
            if index == 0 or not any(row):
                yield ()


def fit(table: TextTable, width: float, ruler: Ruler) -> list[ColumnBlock]:
    """Wrap names, stack notes and details, and last split the columns, as far as is needed."""
    fixed = table.names + table.repeated
    tries: list[tuple[float, int, int, list[ColumnBlock]]] = []
    for wrap, stacked in ((False, 0), (True, 0), (True, 1), (True, 2)):
        columns = [_column(table, i, wrap, stacked, ruler) for i in range(len(table.headings))]
        others = columns[fixed:]
        for count in range(1, max(1, len(others)) + 1):
            size = max(1, -(-len(others) // count))
            starts = range(0, max(1, len(others)), size)
            parts = [ColumnBlock(columns[:fixed] + others[i : i + size]) for i in starts]
            if not (excess := max(0, *(part.width(ruler.gap) - width for part in parts))):
                break
        if len(parts) == 1 and not excess:
            return parts
        tries.append((excess, len(parts), len(tries), parts))
    return min(tries)[-1]


def _column(table: TextTable, index: int, wrap: bool, stacked: int, ruler: Ruler) -> Column:
    is_name = index < table.names
    rows = [_lines(row[index], wrap and is_name, stacked) if row else [] for row in table.cells]
    body = [cell for lines in rows for cell in lines]
    room = max([_HEADING_CHARACTERS, *(len(str(cell)) for cell in body)])
    heading = printable(table.headings[index])
    words = wrap_name(heading, max(room, _NAME_CHARACTERS * is_name)) if wrap else [heading]
    rows.insert(0, [TableCell(line, style="bold") for line in words])
    cells = rows[0] + body
    edge = max(map(ruler.value, [cell for cell in body if cell.small] or cells))
    width = max(max(edge, ruler.value(cell)) + ruler.tail(cell) for cell in cells)
    return Column(rows, is_name, width, edge)


def _lines(cell: TableCell, wrap: bool, stacked: int) -> list[TableCell]:
    text, detail, note = map(printable, (cell.text, cell.detail, cell.note))
    cell = replace(cell, text=text, detail=detail, note=note)
    if wrap:
        return [
            TableCell(line, style=cell.style) for line in wrap_name(str(cell), _NAME_CHARACTERS)
        ]
    moved = ("detail", "note")[2 - stacked :]
    below = [TableCell(getattr(cell, f), style="faint") for f in moved if getattr(cell, f)]
    return [replace(cell, detail=cell.detail * (stacked < 2), note=cell.note * (not moved)), *below]
