"""`execstate export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def export(run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]) -> None:
    """Print a run's episode records as JSON Lines."""
    from execstate.audit import export_records

    export_records(run, sys.stdout.buffer)
