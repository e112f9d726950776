"""A table as LaTeX that needs only booktabs and graphicx."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count

from execstate.audit.text import printable
from execstate.report.fitting import Column, ColumnBlock, Ruler, best_arrangement, fit, pages
from execstate.report.settings import WIDTHS, ReportSettings
from execstate.report.tables import TableCell, TextTable

COLUMN_POINTS = WIDTHS["column"]
"""A column of the two-column ``article`` class, which is narrower than most conferences'."""
PAGE_POINTS = 469.0
"""Both of its columns."""

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # after \\ these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "×": r"$\times$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "§": r"\S{}",
    "’": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True)
)


def to_latex(table: TextTable, label: str, width: float = COLUMN_POINTS) -> str:
    """A float whose columns are arranged to fit ``width`` points at footnote size.

    A table too long for a page gives several floats, all arranged alike.
    """
    labels = (f"{label}-{number}" if number > 1 else label for number in count(1))
    arrangement = best_arrangement(table, width, _RULER)
    return "".join(
        _float(page, fit(page, width, _RULER, arrangement), next(labels), width)
        for page in pages(table, width, _RULER, arrangement)
    )


def paper_width(table: TextTable, chosen: ReportSettings) -> float:
    """The author's width, or else the narrowest in which all columns stand side by side."""
    # The float shrinks a table that is a little wider than the page.
    widths = [*WIDTHS.values(), PAGE_POINTS, 1.2 * PAGE_POINTS]
    if "width" in chosen.model_fields_set:
        return chosen.width
    return next((w for w in widths if best_arrangement(table, w, _RULER).blocks == 1), PAGE_POINTS)


def _float(table: TextTable, parts: Sequence[ColumnBlock], label: str, width: float) -> str:
    tabular = _stacked(parts, width, ())
    # The width of text is only estimated, so what is still too wide shrinks a little.
    body = rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%{_NL}{tabular}}}"
    caption = latex_caption(table.title, table.warnings, "", label)
    notes = (
        table.caption
        and rf"\par\smallskip{{\scriptsize\raggedright {latex_text(table.caption)}\par}}"
    )
    return _environment("table", width, caption, body, notes)


def figure_float(
    file: str, title: str, warnings: Sequence[str], caption: str, width: float = COLUMN_POINTS
) -> str:
    """A float for a picture that lies beside it, from whichever folder the paper inputs it."""
    graphic = r"\includegraphics[width=\linewidth,height=.7\textheight,keepaspectratio]{%s}"
    beside = rf"\CurrentFilePath/{file}"
    body = rf"\IfFileExists{{{beside}}}{{{graphic % beside}}}{{{graphic % file}}}"
    caption = latex_caption(title, warnings, caption, f"fig:{file.rpartition('.')[0]}")
    return _environment("figure", width, r"\providecommand\CurrentFilePath{}%", body, caption)


def _environment(name: str, width: float, *lines: str) -> str:
    """A float that is wider than a column spans both columns of a two-column paper."""
    name += "*" * (width > COLUMN_POINTS)
    whole = [rf"\begin{{{name}}}[tbp]", r"\centering", *lines, rf"\end{{{name}}}"]
    return _NL.join(filter(None, whole)) + _NL


def latex_caption(title: str, warnings: Sequence[str], caption: str, label: str) -> str:
    """The caption and label of a float, with the warnings in bold."""
    lead = latex_text(title and f"{title.rstrip('.')}.")
    lead += "".join(rf" \textbf{{{latex_text(warning)}}}" for warning in warnings)
    label = re.sub(r"[^\w:-]", "-", label, flags=re.ASCII)
    details = caption and rf" {{\footnotesize {latex_text(caption)}}}"
    return rf"\caption{{{lead}{details}}}\label{{{label}}}\smallskip"


def to_tabular(table: TextTable, width: float = COLUMN_POINTS, *, warnings: bool = True) -> str:
    """A bare ``tabular`` to ``\\input``, with its warnings in a last row."""
    return _stacked(fit(table, width, _RULER), width, table.warnings if warnings else ())


def _stacked(parts: Sequence[ColumnBlock], width: float, warnings: Sequence[str]) -> str:
    blocks = [_NL.join(_tabular(part, width)) for part in parts]
    if warnings:
        room = max(part.width(_RULER.gap) for part in parts)
        text = latex_text(" ".join(warnings))
        blocks.append(rf"\parbox{{{room:.0f}pt}}{{\raggedright\bfseries {text}}}")
    if len(blocks) > 1:
        stacked = (r" \\ \addlinespace" + _NL).join(blocks)
        blocks = [_NL.join([r"\begin{tabular}{@{}l@{}}", stacked, r"\end{tabular}"])]
    return rf"{{\footnotesize%{_NL}{blocks[0]}}}%{_NL}"


def _tabular(part: ColumnBlock, width: float) -> Iterator[str]:
    gap = next((gap for gap in (10, 8, 6, 5) if part.width(gap) <= width), _RULER.gap)
    kinds = ["l" if c.is_name else "r@{}l" if _has_tail(c) else "r" for c in part.columns]
    yield rf"\setlength{{\tabcolsep}}{{{gap / 2:g}pt}}%"
    yield rf"\begin{{tabular}}{{@{{}}{''.join(kinds)}@{{}}}}"
    yield r"\toprule"
    for cells in part.lines():
        texts = [_cell(cell, column) for cell, column in zip(cells, part.columns, strict=False)]
        # A little room after a line of details shows which values they belong to.
        end = r" \\" + "[1pt]" * any(cell.style == "faint" for cell in cells)
        yield " & ".join(texts) + end if cells else r"\midrule"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _has_tail(column: Column) -> bool:
    return any(cell.marks or cell.small for lines in column.lines for cell in lines)


def _cell(cell: TableCell, column: Column) -> str:
    shape = {"": "%s", "heading": "%s", "bold": r"\textbf{%s}", "faint": r"{\scriptsize %s}"}[
        cell.style
    ]
    value = cell.text and shape % latex_text(cell.text)
    tail = cell.marks and rf"\textsuperscript{{{latex_text(cell.marks)}}}"
    tail += cell.small and rf"{{\scriptsize\ {latex_text(cell.small.strip())}}}"
    if column.is_name or not _has_tail(column):
        return value + tail
    if _RULER.value(cell) > column.edge:
        return rf"\multicolumn{{2}}{{l}}{{{value}{tail}}}"
    return f"{value} & {tail}"


def _points(text: str) -> float:
    """Roughly the width in Computer Modern at 8 points, which is wider than Times."""
    widths = {" .,:;il()[]'": 2.5, "fjrstI-": 3.3, "%&mMW<>=+": 7.2}
    return sum(
        next((w for chars, w in widths.items() if char in chars), 6.3 if char.isupper() else 4.3)
        * (8 if ord(char) > 0x2E80 else 1)  # printed as its code point
        for char in text
    )


_RULER = Ruler(_points, gap=4, small=0.94)  # Computer Modern widens as it shrinks.
_NL = "\n"


def latex_text(text: str) -> str:
    """Escape text for pdflatex. A character that it cannot set appears as its code point."""
    escaped = re.sub(r"([-,'])(?=\1)", "\\1\0", unicodedata.normalize("NFC", printable(text)))
    text = "".join("{}" if char == "\0" else _latex_character(char) for char in escaped)
    return re.sub(r"(?<![^\s(])''(?=\w)", "``", text)  # An opening quotation mark.


def _latex_character(char: str) -> str:
    if char in _LATEX or char.isascii():
        return _LATEX.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[marks[0]]}{{{letter}}}"
    greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", unicodedata.name(char, ""))
    if greek and "\u03b1" <= char <= "\u03c9":
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    return f"{{[}}U+{ord(char):04X}{{]}}"
