"""`execstate run`."""

from typing import Any

import typer

from execstate.cli.audit_options import Full
from execstate.cli.run_options import exit_if_incomplete, with_settings
from execstate.runs.settings import RunSettings


@with_settings(RunSettings)
def run(full: Full = False, **settings: Any) -> None:
    """Run the experiment, or resume it, and print Table 3."""
    from execstate import experiments, report, runs
    from execstate.core import store
    from execstate.replay.viewer.index import audit_and_index

    outcome = experiments.run(**settings)
    if isinstance(outcome, runs.Estimate):
        runs.print_estimate(outcome)
        return
    if outcome.finished:
        stored = len(store.trace_paths(outcome.folder))
        if stored > outcome.finished + outcome.errors:
            typer.echo(f"The table is of all {stored:,} episodes in the folder.", err=True)
        report.print_table(audit_and_index(outcome.folder), full=full)
    exit_if_incomplete(outcome)
