"""`execstate probe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from execstate.cli import audit_options as shared
from execstate.cli.run_options import exit_if_incomplete, show_estimates, with_settings
from execstate.core.errors import UserError
from execstate.core.settings import flag
from execstate.experiments.probe.settings import ProbeSettings


@with_settings(ProbeSettings)
def probe(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN]", help="Only report on this folder. Needs no key."),
    ] = None,
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    full: Annotated[bool, typer.Option("--full", help="Print every p and interval.")] = False,
    **settings: Any,
) -> None:
    """Let the oracle drive, ask the policy at each decision, and print accuracy by look-back."""
    from execstate import runs
    from execstate.experiments import probe as experiment

    outcome, kept = None, {}
    if folder is not None:
        kept = {name: settings.pop(name) or () for name in ("arms", "families")}
        if given := [name for name, value in settings.items() if value not in (None, [])]:
            raise UserError(f"{flag(given[0])} is for running; to resume, use --out {folder}")
    else:
        made = experiment.probe(**settings)
        if isinstance(made, runs.Estimate):
            return show_estimates(made, as_json)
        outcome, folder = made, made.folder
    if outcome is None or outcome.finished:
        try:
            table = experiment.make_table(folder, baseline=baseline, **kept)
        except UserError:
            if outcome is not None:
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
    if outcome is not None:
        exit_if_incomplete(outcome)
