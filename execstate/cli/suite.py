"""`execstate suite`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from execstate.cli.run_options import with_settings
from execstate.core.errors import UserError
from execstate.runs.settings import SuiteSettings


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
    **settings: Any,
) -> None:
    """Build, save or check a suite of cells, and print what it holds."""
    from execstate import oracle_plan
    from execstate.oracle_plan.files import check_unused

    chosen = SuiteSettings.load(**settings)
    family, cells, houses = chosen.families, chosen.cells, chosen.houses
    if ids is not None:
        if out or check or chosen.model_fields_set - {"houses"}:
            raise UserError("--ids takes no option but --houses")
        print(oracle_plan.describe_house(oracle_plan.load_house(ids, houses)))
        return
    if out is not None:
        check_unused(out)
    if check is None:
        made = oracle_plan.build_suite(family, cells, houses, chosen.suite_seed)
    elif not chosen.model_fields_set & {"houses", "suite_seed"}:
        made = oracle_plan.load_suite(check).select(family, cells)
    else:
        raise UserError("--check reads cells that exist, so it takes no --houses or --suite-seed")
    for note in made.notes:
        print(f"execstate: {note}", file=sys.stderr)
    if out is not None:
        oracle_plan.save_suite(made, out)
    print(oracle_plan.describe_suite(made))
    print("Every cell's oracle run is clean." + (f" Saved in {out}" if out else ""))
