"""`execstate sweep`."""

import json
from typing import Annotated, Any

import typer

from execstate.cli.run_options import exit_if_incomplete, show_estimates, with_settings
from execstate.core.progress import say
from execstate.experiments import sweeps
from execstate.experiments.sweeps.settings import FACTORS, SweepSettings


@with_settings(SweepSettings, without=("factor", "shard"))
def sweep(
    factor: Annotated[str, typer.Argument(metavar="FACTOR", help=f"{', '.join(FACTORS)}.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    **settings: Any,
) -> None:
    """Run the experiment at several values of one factor, and plot each arm's rates."""
    result = sweeps.sweep(factor=factor, **settings)
    if isinstance(result, list):
        show_estimates(result, as_json)
        return
    if as_json:
        print(json.dumps(result.curves.to_json()))
    if result.curves.points:
        if not as_json:
            result.curves.print()
        say(f"Wrote {', '.join(map(str, sweeps.save_curves(result.curves, result.folder)))}")
    exit_if_incomplete(*result.outcomes)
