"""`execstate habitat`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from execstate.core.errors import UserError
from execstate.core.progress import say

if TYPE_CHECKING:
    from execstate.oracle_plan import Suite

habitat = typer.Typer(
    help="Exchange scenes and rearrange episodes with Habitat.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
Saved = Annotated[Path | None, typer.Option(metavar="PATH", help="A saved suite to export.")]
Cells = Annotated[int | None, typer.Option(metavar="N", help="The number of cells of each family.")]
Houses = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A file or folder of houses to use, not generated ones."),
]
SuiteSeed = Annotated[
    int | None, typer.Option(metavar="S", help="Decides the houses and cells.  [default: 0]")
]


@habitat.command()
def export_scenes(
    out: Out,
    suite: Saved = None,
    cells: Cells = None,
    houses: Houses = None,
    suite_seed: SuiteSeed = None,
) -> None:
    """Write a suite's houses as a Habitat scene dataset."""
    from execstate import habitat_lab

    chosen = _suite(None, suite, cells, houses, suite_seed).houses
    has_habitat = find_spec("habitat_sim") is not None
    config = habitat_lab.export_scenes(chosen.values(), out, navmeshes=has_habitat)
    if not has_habitat:
        say("execstate: habitat-sim is not installed, so there are no navmeshes")
    print(f"Saved {config}. Houses: {len(chosen)}")


@habitat.command()
def export_episodes(
    out: Out,
    suite: Saved = None,
    cells: Cells = None,
    houses: Houses = None,
    suite_seed: SuiteSeed = None,
) -> None:
    """Write a suite's restore cells as rearrange episodes, with their scene dataset."""
    from execstate import habitat_lab

    chosen = _suite(["restore"], suite, cells, houses, suite_seed)
    print(f"Saved {habitat_lab.export_episodes(chosen, out)}. Episodes: {len(chosen.cells)}")


@habitat.command()
def import_episodes(
    file: Annotated[Path, typer.Argument(help="Rearrange episodes, as .json.gz or .json.")],
    out: Out,
    root: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder that the file's paths start from.")
    ] = Path(),
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Take the first N.")] = None,
) -> None:
    """Make a suite of restore cells from rearrange episodes, in their own scenes."""
    from execstate import habitat_lab, oracle_plan

    made = habitat_lab.import_episodes(file, out, root, episodes)
    for note in made.notes:
        say(f"execstate: {note}")
    print(oracle_plan.describe_suite(made))
    print(f"Every cell's oracle run is clean. Saved in {out}")


def _suite(
    families: list[str] | None,
    saved: Path | None,
    cells: int | None,
    houses: Path | None,
    seed: int | None,
) -> "Suite":
    from execstate import oracle_plan

    if saved is None:
        made = oracle_plan.build_suite(families, cells, houses, seed or 0)
    elif houses is None and seed is None:
        made = oracle_plan.load_suite(saved).select(families, cells)
    else:
        raise UserError("--suite reads cells that exist, so it takes no --houses or --suite-seed")
    for note in made.notes:
        say(f"execstate: {note}")
    return made
