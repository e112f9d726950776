"""The table as laid out for a paper: a row per family and arm, and a column per metric."""

from collections.abc import Iterator
from dataclasses import dataclass

from execstate.audit.layout import MARKS, Cell, cell, panels
from execstate.audit.table import Table

_ROWS_PER_PAGE = 24


@dataclass(frozen=True)
class Row:
    """``family`` is empty except in a family's first row."""

    family: str
    arm: str
    cells: list[Cell]

    @property
    def has_tests(self) -> bool:
        return any(entry.p for entry in self.cells)


@dataclass(frozen=True)
class Sheet:
    """As much of one model's panel as fits a page."""

    title: str
    caption: str
    headings: list[str]
    rows: list[Row]


def sheets(table: Table) -> Iterator[Sheet]:
    for model in table.models:
        legend = "Each entry is a value with its k/n"
        if any(group.pairs for group in table.groups if group.model == model):
            legend += f", above its p [Holm-adjusted p]. {MARKS.removesuffix('.')}"
        caption = " ".join([*table.caption(model), f"{legend}."])
        for panel in panels(table):
            pages: list[list[Row]] = [[]]
            for family, groups in table.families(model).items():
                if pages[-1] and len(pages[-1]) + len(groups) > _ROWS_PER_PAGE:
                    pages.append([])
                for index, group in enumerate(groups):
                    if len(pages[-1]) == _ROWS_PER_PAGE:
                        pages.append([])
                    name = family if index == 0 or not pages[-1] else ""
                    cells = [cell(group, line) for line in panel.lines]
                    pages[-1].append(Row(name, table.label(group.arm), cells))
            for index, rows in enumerate(pages):
                title = panel.title + ", continued" * (index > 0)
                yield Sheet(title, caption, [line.label for line in panel.lines], rows)
