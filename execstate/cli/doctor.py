"""`execstate doctor`."""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from execstate.cli.run_options import with_settings
from execstate.core.errors import UserError
from execstate.core.progress import dollars
from execstate.models.options import DoctorSettings


@with_settings(DoctorSettings)
def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    **settings: Any,
) -> None:
    """Spend a few cents to check a model's key, images, schema, usage and stop reasons."""
    from execstate import agent, report

    found = agent.doctor(**settings)
    if as_json:
        print(json.dumps(asdict(found) | {"passed": found.passed}, indent=2))
    else:
        cost = "no price is known" if found.dollars is None else f"at most {dollars(found.dollars)}"
        rows = [[check.name, check.verdict, check.detail] for check in found.checks]
        caption = f"{found.calls} call(s); {cost}."
        headings = ["Check", "Result", "Detail"]
        report.print_report([report.TextTable(headings, rows, found.model, caption, names=3)])
    if not found.passed:
        failed = next(check for check in found.checks if check.verdict == "failed")
        raise UserError(f"{failed.name}: {failed.detail}")
