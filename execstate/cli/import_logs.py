"""`execstate import`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from execstate.cli.help import Command, Commands
from execstate.core.errors import UserError
from execstate.core.record import Episode

import_logs = typer.Typer(
    cls=Commands,
    help="Print another simulator's logs as episode records, for `table` and `replay`.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@import_logs.command(cls=Command)
def alfworld(
    logs: Annotated[
        list[Path], typer.Argument(metavar="LOG", help="Text, JSON or a notebook; may be .gz.")
    ],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The model. Default: the log's, or its file's name."),
    ] = None,
    arm: Annotated[str, typer.Option(metavar="NAME", help="The method's name.")] = "react",
    by_task: Annotated[
        bool, typer.Option("--by-task", help="Make a family of each of the six task types.")
    ] = False,
    resample_rooms: Annotated[
        bool,
        typer.Option("--resample-rooms", help="Intervals resample rooms, not tasks within them."),
    ] = False,
) -> None:
    """Import ALFWorld logs: printed ReAct transcripts, or JSON steps or chats."""
    from execstate.importers import import_alfworld

    episodes = import_alfworld(
        logs, model=model, arm=arm, by_task=by_task, resample_rooms=resample_rooms
    )
    _print(episodes)


@import_logs.command(cls=Command)
def embodiedbench(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="`running`, or a folder in it.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the experiment folder's name.")
    ] = None,
    arm: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --model, by default the experiment folder's name."),
    ] = None,
) -> None:
    """Import EmbodiedBench's logs of EB-ALFRED and EB-Habitat."""
    from execstate.importers import import_embodiedbench

    _print(import_embodiedbench(folder, model=model, arm=arm))


def _print(episodes: Iterable[Episode]) -> None:
    found = False
    for episode in episodes:
        # ASCII, so that the records survive any shell's redirection.
        print(json.dumps(episode.model_dump(), separators=(",", ":")))
        found = True
    if not found:
        raise UserError("no finished episode was found")
