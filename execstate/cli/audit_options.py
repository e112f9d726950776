"""Arguments that the commands which audit records share."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

Sources = Annotated[
    list[Path],
    typer.Argument(metavar="RUN_OR_FILE...", help="Run folders, or files of episode records."),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Tokens keep driving destinations and failed tries.")
]
ImmediateFree = Annotated[
    bool, typer.Option("--immediate-free", help="An immediate repeat adds no token.")
]
Multi = Annotated[bool, typer.Option("--multi", help="Keep only cells with two units or more.")]
Manip2 = Annotated[
    bool, typer.Option("--manip2", help="Keep only plans with two manipulation steps or more.")
]
Baseline = Annotated[
    str | None, typer.Option(metavar="ARM", help="The arm to compare with.  [default: nomem]")
]
Rename = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[SOURCE:]ARM=NAME",
        help="Name an arm's column, such as a re-run beside the old one. Repeatable.",
    ),
]
Arms = Annotated[
    list[str] | None,
    typer.Option("--arm", metavar="ARM", help="Keep only this arm and the baseline. Repeatable."),
]
Families = Annotated[
    list[str] | None,
    typer.Option("--family", metavar="FAMILY", help="Keep only this family. Repeatable."),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="FILE:FUNCTION", help="A metric of your own. Repeatable."),
]
Full = Annotated[bool, typer.Option("--full", help="Print every metric, test and interval.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2, default=asdict))
