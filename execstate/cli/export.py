"""`execstate export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from execstate import audit
from execstate.cli import audit_options as shared
from execstate.core.errors import UserError


def export(
    run: Annotated[
        list[Path],
        typer.Argument(metavar="RUN", help="One run folder or more.", callback=shared.find_runs),
    ],
    turns: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row a turn, as .csv or .parquet.")
    ] = None,
    training: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the policy's requests with the oracle's actions."),
    ] = None,
    pixels: Annotated[
        bool, typer.Option("--pixels", help="With --training: show a captions run as pictures.")
    ] = False,
    benchmark_houses: Annotated[
        bool,
        typer.Option(
            "--benchmark-houses", help="With --training: keep the houses of suite seed 0 too."
        ),
    ] = False,
    metrics: shared.Metrics = None,
) -> None:
    """Print a run's episode records as JSON Lines, or write its turns or training data."""
    from execstate.audit.reading import refuse_repeats

    if ((pixels or benchmark_houses) and not training) or (metrics and not turns):
        raise UserError(
            "--pixels and --benchmark-houses go with --training, and --metric with --turns"
        )
    refuse_repeats(run)
    if turns:
        from execstate.exports import write_turns

        write_turns(run, turns, [audit.load_metric(text) for text in metrics or ()])
        typer.echo(f"Wrote {turns}", err=True)
    if training:
        from execstate.exports import write_training_data

        counts = write_training_data(
            run, training, pixels=pixels, benchmark_houses=benchmark_houses
        )
        listed = ", ".join(f"{count:,} {split}" for split, count in counts.items())
        typer.echo(f"Wrote examples to {training}, split by house: {listed}", err=True)
    for folder in () if turns or training else run:
        audit.export_records(folder, sys.stdout.buffer)
