"""Tables and figures as data, and one renderer for each format.

`execstate.report.charts` and `execstate.report.drawing` import matplotlib, so they stand apart.
"""

from execstate.report.latex import to_latex, to_tabular
from execstate.report.markup import to_csv, to_html, to_markdown
from execstate.report.power import print_study
from execstate.report.table3.files import write_outputs
from execstate.report.table3.printing import print_table
from execstate.report.tables import RULE, Report, Row, TableCell, TextTable
from execstate.report.terminal import print_report, to_text

__all__ = [
    "RULE",
    "Report",
    "Row",
    "TableCell",
    "TextTable",
    "print_report",
    "print_study",
    "print_table",
    "to_csv",
    "to_html",
    "to_latex",
    "to_markdown",
    "to_tabular",
    "to_text",
    "write_outputs",
]
