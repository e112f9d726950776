"""Draws the table as PDF and PNG without TeX. Lengths are in points, from the top left."""

import io
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from execstate.audit.layout import Cell
from execstate.audit.plotting import GREY, INK, drawable, plot_style, text_width, wrap_to
from execstate.audit.sheets import Sheet, sheets
from execstate.audit.table import Table
from execstate.audit.text import wrap_name
from execstate.core.store import write_atomically

_MARGIN = 18
_GAP = 12
_NAME_CHARACTERS = 24
_BODY, _SMALL, _TINY = 8.0, 6.5, 5.8
_MAX_PNG_PIXELS = 16_000


def write_previews(table: Table, pdf: Path, png: Path) -> None:
    """The PDF has a page per sheet; the PNG has them all, one below the other."""
    with plot_style():
        pages = [_Page(sheet) for sheet in sheets(table)]
        data = io.BytesIO()
        with PdfPages(data, metadata={"CreationDate": None}) as document:
            for page in pages:
                document.savefig(_draw([page]))
        write_atomically(pdf, data.getvalue(), durable=False)
        figure, data = _draw(pages), io.BytesIO()
        figure.savefig(data, format="png", dpi=min(150, _MAX_PNG_PIXELS / figure.get_figheight()))
        write_atomically(png, data.getvalue(), durable=False)


@dataclass(frozen=True)
class _Text:
    x: float
    y: float
    text: str
    size: float = _BODY
    align: str = "left"
    colour: str = INK
    bold: bool = False


@dataclass
class _Page:
    sheet: Sheet
    texts: list[_Text] = field(default_factory=list)
    rules: list[tuple[float, float]] = field(default_factory=list)  # height and thickness

    def __post_init__(self) -> None:
        rows = self.sheet.rows
        names = [
            [wrap_name(drawable(name), _NAME_CHARACTERS) for name in (row.family, row.arm)]
            for row in rows
        ]
        widths = [
            max(text_width(line, _BODY) for pair in names for line in ["Family", *pair[side]])
            for side in (0, 1)
        ]
        value_width = text_width("00.0%", _BODY)
        for index, heading in enumerate(self.sheet.headings):
            longest = max((_after_value(row.cells[index]) for row in rows), key=len)
            entry = value_width + text_width(longest, _SMALL)
            widths.append(max(entry, text_width(heading, _SMALL + 0.5, bold=True)))
        left = list(accumulate((width + _GAP for width in widths), initial=float(_MARGIN)))
        self.width = left[-1] - _GAP + _MARGIN

        y = self._caption() + 8
        self.rules.append((y, 0.9))
        y += 12
        for x, heading in zip(left, ["Family", "Arm", *self.sheet.headings], strict=False):
            self.texts.append(_Text(x, y, heading, _SMALL + 0.5, bold=True))
        for row, pair in zip(rows, names, strict=True):
            if row.family:
                y += 5
                self.rules.append((y, 0.4))
            y += 11.5
            for x, lines in zip(left, pair, strict=False):
                self.texts += [_Text(x, y + 9 * i, line) for i, line in enumerate(lines)]
            for x, cell in zip(left[2:], row.cells, strict=False):
                middle = x + value_width
                self.texts += [
                    _Text(middle, y, cell.value, align="right"),
                    _Text(middle, y, _after_value(cell), _SMALL),
                    _Text(middle, y + 7.5, cell.p, _TINY, "center", GREY),
                ]
            y += max(7.5 * row.has_tests, 9 * (max(map(len, pair)) - 1))
        self.rules.append((y + 6, 0.9))
        self.height = y + 6 + _MARGIN

    def _caption(self) -> float:
        y = _MARGIN + 8.0
        self.texts.append(_Text(_MARGIN, y, f"Table 3. {self.sheet.title}", 9.5, bold=True))
        y += 3
        for line in wrap_to(drawable(self.sheet.caption), 7, self.width - 2 * _MARGIN):
            y += 9
            self.texts.append(_Text(_MARGIN, y, line, 7))
        return y


def _after_value(cell: Cell) -> str:
    return f"{cell.marks} ({cell.fraction})"


def _draw(pages: list[_Page]) -> Figure:
    width, height = max(page.width for page in pages), sum(page.height for page in pages)
    figure = Figure(figsize=(width / 72, height / 72))
    for page, top in zip(pages, accumulate((p.height for p in pages), initial=0.0), strict=False):
        flip = Affine2D().translate(0, top - height).scale(1 / width, -1 / height)
        place = flip + figure.transFigure
        for text in page.texts:
            figure.text(
                text.x,
                text.y,
                text.text,
                transform=place,
                size=text.size,
                ha=text.align,
                color=text.colour,
                weight="bold" if text.bold else "normal",
            )
        for y, thickness in page.rules:
            ends = [_MARGIN, page.width - _MARGIN], [y, y]
            figure.add_artist(Line2D(*ends, transform=place, color=INK, linewidth=thickness))
    return figure
