"""`execstate suite`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from execstate.core.errors import UserError


def suite(
    family: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help="find, restore, routine or resume. Repeatable."),
    ] = None,
    cells: Annotated[
        int | None, typer.Option(metavar="N", help="The number of cells of each family.")
    ] = None,
    houses: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A file or folder of houses to use, not generated ones."),
    ] = None,
    suite_seed: Annotated[
        int | None, typer.Option(metavar="S", help="Decides the houses and cells.  [default: 0]")
    ] = None,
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
) -> None:
    """Build, save or check a suite of cells, and print what it holds."""
    from execstate import oracle_plan
    from execstate.oracle_plan.files import check_unused

    if ids is not None:
        if any(given is not None for given in (family, cells, suite_seed, out, check)):
            raise UserError("--ids takes no option but --houses")
        print(oracle_plan.describe_house(oracle_plan.load_house(ids, houses)))
        return
    if out is not None:
        check_unused(out)
    if check is None:
        made = oracle_plan.build_suite(family, cells, houses, suite_seed or 0)
    elif houses is None and suite_seed is None:
        made = oracle_plan.load_suite(check).select(family, cells)
    else:
        raise UserError("--check reads cells that exist, so it takes no --houses or --suite-seed")
    for note in made.notes:
        print(f"execstate: {note}", file=sys.stderr)
    if out is not None:
        oracle_plan.save_suite(made, out)
    print(oracle_plan.describe_suite(made))
    print("Every cell's oracle run is clean." + (f" Saved in {out}" if out else ""))
