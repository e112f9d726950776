"""Tables and figures as data, and one renderer for each format.

`execstate.report.charts` and `execstate.report.drawing` import matplotlib, so they stand apart.
"""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.report.latex import to_latex, to_tabular
    from execstate.report.markup import to_csv, to_html, to_markdown
    from execstate.report.power import print_study
    from execstate.report.table3.files import write_outputs
    from execstate.report.table3.printing import print_table
    from execstate.report.table3.settings import LayoutSettings, TableSettings
    from execstate.report.tables import RULE, Report, Row, TableCell, TextTable
    from execstate.report.terminal import print_report, to_text

__all__ = [
    "RULE",
    "LayoutSettings",
    "Report",
    "Row",
    "TableCell",
    "TableSettings",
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

_LIGHTEST_FIRST = "tables table3.settings terminal markup latex power table3.printing table3.files"


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, _LIGHTEST_FIRST.split())
