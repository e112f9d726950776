"""`execstate habitat`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from execstate import oracle_plan
from execstate.cli.help import Command, Commands
from execstate.cli.run_options import with_settings
from execstate.core.progress import say
from execstate.mechanisms import Dials
from execstate.runs.suite_settings import SuiteSettings

habitat = typer.Typer(
    cls=Commands,
    help="Exchange scenes and rearrange episodes with Habitat.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
_with_suite = with_settings(SuiteSettings, without=("families", "mechanisms", *Dials.model_fields))


@habitat.command(cls=Command)
@_with_suite
def export_scenes(out: Out, **settings: Any) -> None:
    """Write a suite's houses as a Habitat scene dataset."""
    from execstate import habitat_lab

    chosen = _told(SuiteSettings.load(**settings).make_suite()).houses
    has_habitat = find_spec("habitat_sim") is not None
    config = habitat_lab.export_scenes(chosen.values(), out, navmeshes=has_habitat)
    if not has_habitat:
        say("execstate: habitat-sim is not installed, so there are no navmeshes")
    print(f"Saved {config}. Houses: {len(chosen)}")


@habitat.command(cls=Command)
@_with_suite
def export_episodes(out: Out, **settings: Any) -> None:
    """Write a suite's restore cells as rearrange episodes, with their scene dataset."""
    from execstate import habitat_lab

    chosen = _told(SuiteSettings.load(**settings, families=["restore"]).make_suite())
    print(f"Saved {habitat_lab.export_episodes(chosen, out)}. Episodes: {len(chosen.cells)}")


@habitat.command(cls=Command)
def import_episodes(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Rearrange episodes, as .json.gz or .json.")
    ],
    out: Out,
    root: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder that the file's paths start from.")
    ] = Path(),
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Take the first N.")] = None,
) -> None:
    """Make a suite of restore cells from rearrange episodes, in their own scenes."""
    from execstate import habitat_lab

    made = _told(habitat_lab.import_episodes(file, out, root, episodes))
    print(oracle_plan.describe_suite(made))
    print(f"Every cell's oracle run is clean. Saved in {out}")


def _told(suite: "oracle_plan.Suite") -> "oracle_plan.Suite":
    for note in suite.notes:
        say(f"execstate: {note}")
    return suite
