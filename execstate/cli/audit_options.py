"""Arguments that the commands which audit records share."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from execstate import runs


def find_runs(names: list[Path]) -> list[Path]:
    """An argument's callback, so that `reference` can stand for a folder."""
    return [runs.find_run(name) for name in names]


Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="RUN_OR_FILE", help="Run folders, or files of episode records.", callback=find_runs
    ),
]
Finished = Annotated[
    Path | None, typer.Argument(metavar="RUN", help="Only report on this folder. Needs no key.")
]
Baseline = Annotated[
    str | None, typer.Option(metavar="ARM", help="The arm to compare with. Default: nomem.")
]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="FILE:FUNCTION", help="A metric of your own. Repeatable."),
]
Full = Annotated[bool, typer.Option("--full", help="Print every metric, test and interval.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2, default=asdict))
