"""`execstate probe`."""

from typing import Annotated, Any

import typer

from execstate import runs
from execstate.cli import audit_options as shared
from execstate.cli.run_options import exit_if_incomplete, filters, show_estimates, with_settings
from execstate.core.errors import UserError
from execstate.experiments import probe as experiment
from execstate.experiments.probe.settings import ProbeSettings


@with_settings(ProbeSettings)
def probe(
    folder: shared.Finished = None,
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    full: Annotated[bool, typer.Option("--full", help="Print every p and interval.")] = False,
    **settings: Any,
) -> None:
    """Let the oracle drive, ask the policy at each decision, and print accuracy by look-back."""
    outcome, kept = None, {}
    if folder is not None:
        kept = filters(folder, settings, "arms", "families")
    else:
        made = experiment.probe(**settings)
        if isinstance(made, runs.Estimate):
            return show_estimates(made, as_json)
        outcome, folder = made, made.folder
    if outcome is None or outcome.finished:
        try:
            table = experiment.make_table(folder, baseline=baseline, **kept)
        except UserError:
            exit_if_incomplete(outcome)
            raise
        if as_json:
            shared.print_json(table.to_json())
        else:
            experiment.print_table(table, full=full)
        try:
            paths = experiment.save_outputs(table, folder)
            typer.echo(f"Wrote {', '.join(path.name for path in paths)} in {folder}", err=True)
        except OSError as error:
            typer.echo(f"Warning: no figure was written to {folder}: {error.strerror}", err=True)
    exit_if_incomplete(outcome)
