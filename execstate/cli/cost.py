"""`execstate cost`."""

from pathlib import Path
from typing import Annotated

import typer

from execstate import runs
from execstate.cli.audit_options import AsJson, print_json


def cost(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    as_json: AsJson = False,
) -> None:
    """Print the calls, tokens, dollars and time that each arm of a run took."""
    report = runs.cost_report(run)
    if as_json:
        print_json(report.to_json())
    else:
        runs.print_costs(report)
