"""`execstate run`."""

from typing import Annotated, Any

import typer

from execstate import audit, experiments, report, runs
from execstate.cli.audit_options import Full, Metrics, print_json
from execstate.cli.run_options import exit_if_incomplete, show_estimates, with_settings
from execstate.core import store
from execstate.runs.settings import RunSettings


@with_settings(RunSettings)
def run(
    full: Full = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the table, or the dry run, as JSON.")
    ] = False,
    metrics: Metrics = None,
    **settings: Any,
) -> None:
    """Let the policy drive the robot, and print each arm's successes and failures.

    This table is called Table 3. The same command resumes a run that has stopped.
    """
    own = [audit.load_metric(text) for text in metrics or ()]  # before any call is paid for
    outcome = experiments.run(**settings)
    if isinstance(outcome, runs.Estimate):
        show_estimates(outcome, as_json)
        return
    if outcome.finished:
        stored = len(store.trace_paths(outcome.folder))
        if stored > outcome.finished + outcome.errors:
            typer.echo(f"The table is of all {stored:,} episodes in the folder.", err=True)
        table = audit.make_table(outcome.folder, metrics=own)
        if as_json:
            print_json(table.to_json())
        else:
            report.print_table(table, full=full)
    exit_if_incomplete(outcome)
