"""`execstate suite`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from execstate import oracle_plan
from execstate.cli.run_options import with_settings
from execstate.core.errors import UserError
from execstate.core.progress import say
from execstate.runs.suite_settings import SuiteSettings

_CERTIFICATE_HELP = "Work out how far back each decision must look. Default: on."


@with_settings(SuiteSettings)
def suite(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the suite here, as files to edit.")
    ] = None,
    check: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Audit a saved suite or a file of your own cells."),
    ] = None,
    ids: Annotated[
        str | None,
        typer.Option(
            metavar="HOUSE",
            help="List the ids in a generated house, such as house-0-17, or one of --houses.",
        ),
    ] = None,
    certificate: Annotated[bool, typer.Option(help=_CERTIFICATE_HELP, show_default=False)] = True,
    **settings: Any,
) -> None:
    """Build, save or check a suite of cells, and print what it holds and the memory it needs."""
    from execstate.oracle_plan.files import check_unused
    from execstate.report.terminal import print_report

    chosen = SuiteSettings.load(**settings)
    if ids is not None:
        if out or check or chosen.model_fields_set - {"houses"}:
            raise UserError("--ids takes no option but --houses")
        print(oracle_plan.describe_house(oracle_plan.load_house(ids, chosen.houses)))
        return
    if out is not None:
        check_unused(out)
    if check is None:
        made = chosen.make_suite()
    elif chosen.model_fields_set <= {"families", "cells"}:
        made = oracle_plan.load_suite(check).select(chosen.families, chosen.cells)
    else:
        raise UserError(
            "--check reads cells that exist, so it takes no --houses or --suite-seed, "
            "no --suite and no dial"
        )
    for note in made.notes:
        say(f"execstate: {note}")
    if out is not None:
        oracle_plan.save_suite(made, out)
    print(oracle_plan.describe_suite(made))
    if certificate:
        from execstate.experiments.certificate import certify_suite
        from execstate.experiments.deep_certificate import certify_open_steps

        is_deep = all(cell.has_open_steps for cell in made.cells)
        proof = certify_open_steps(made) if is_deep else certify_suite(made)
        print_report(proof.report())
        if out is not None:
            proof.save(out)
    print("Every cell's oracle run is clean." + (f" Saved in {out}" if out else ""))
