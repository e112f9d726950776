"""The table as LaTeX and as Markdown."""

from collections.abc import Iterable, Iterator

from execstate.audit.layout import Cell
from execstate.audit.sheets import Sheet, sheets
from execstate.audit.table import Table
from execstate.audit.text import latex_text, markdown_text

LATEX_DOCUMENT = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
\input{table3}
\end{document}
"""


def to_latex(table: Table) -> str:
    """Floats to ``\\input`` into a paper."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, sheet in enumerate(sheets(table), start=1):
        lines += _latex_float(sheet, number)
    return "\n".join(lines) + "\n"


def _latex_float(sheet: Sheet, number: int) -> Iterator[str]:
    yield r"\begin{table*}[tp]"
    yield r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"
    yield rf"\caption{{\textbf{{{latex_text(sheet.title)}.}} {latex_text(sheet.caption)}}}"
    yield rf"\label{{tab:execstate-{number}}}\smallskip"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{@{{}}ll*{{{len(sheet.headings)}}}{{r@{{}}l}}@{{}}}}"
    yield r"\toprule"
    yield _latex_row(["Family", "Arm", *(_spanning(latex_text(name)) for name in sheet.headings)])
    for row in sheet.rows:
        yield r"\midrule" if row.family else r"\addlinespace[2pt]"
        yield _latex_row(
            [latex_text(row.family), latex_text(row.arm), *map(_latex_cell, row.cells)]
        )
        if row.has_tests:
            tests = (_spanning(rf"\scriptsize {latex_text(entry.p)}") for entry in row.cells)
            yield r"\noalign{\vskip-1pt}" + _latex_row(["", "", *tests])
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield r"\end{table*}"


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _spanning(text: str) -> str:
    return rf"\multicolumn{{2}}{{c}}{{{text}}}"


def _latex_cell(entry: Cell) -> str:
    marks = entry.marks.replace("†", r"\dagger")
    raised = f"$^{{{marks}}}$" if marks else ""
    return rf"{latex_text(entry.value)} & {raised}\,{{\scriptsize({entry.fraction})}}"


def to_markdown(table: Table) -> str:
    lines = ["# Table 3: execution audit"]
    for sheet in sheets(table):
        lines += ["", f"## {sheet.title}", ""]
        lines.append(_markdown_row(["Family", "Arm", *sheet.headings]))
        lines.append("|---|---|" + "--:|" * len(sheet.headings))
        for row in sheet.rows:
            entries = [f"{entry.value}{entry.marks} ({entry.fraction})" for entry in row.cells]
            lines.append(_markdown_row([row.family, row.arm, *entries]))
            if row.has_tests:
                lines.append(_markdown_row(["", "p [Holm]", *(entry.p for entry in row.cells)]))
        lines += ["", markdown_text(sheet.caption)]
    return "\n".join(lines) + "\n"


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"
