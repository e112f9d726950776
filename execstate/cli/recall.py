"""`execstate recall`."""

from typing import Annotated, Any

import typer

from execstate import runs
from execstate.cli import audit_options as shared
from execstate.cli.run_options import exit_if_incomplete, filters, show_estimates, with_settings
from execstate.experiments import recall as phase
from execstate.experiments.recall.settings import RecallSettings


@with_settings(RecallSettings, without=("ask_holding",))
def recall(
    folder: shared.Finished = None,
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    full: Annotated[bool, typer.Option("--full", help="Print every p and interval.")] = False,
    misses: Annotated[bool, typer.Option("--misses", help="List the misses instead.")] = False,
    show: Annotated[
        str | None,
        typer.Option(metavar="QUESTION", help="Show its answers, each with the memory shown."),
    ] = None,
    **settings: Any,
) -> None:
    """Write recorded episodes to each memory, question it, and print the accuracies."""
    outcome, arms = None, ()
    if folder is not None:
        arms = filters(folder, settings, "arms")["arms"]
    else:
        made = phase.recall(**settings)
        if isinstance(made, runs.Estimate):
            return shared.print_json(made.total) if as_json else show_estimates(made, as_json)
        outcome, folder = made, made.folder
    if outcome is not None and not outcome.finished:
        if as_json:
            shared.print_json({"baseline": None, "groups": []})
    elif show is not None:
        cases = phase.find_question(folder, show, arms)
        if as_json:
            shared.print_json([c.to_json() | {"memory": list(map(str, c.memory()))} for c in cases])
        else:
            print("\n\n".join(case.describe() for case in cases))
    elif misses:
        cases = phase.find_misses(folder, arms)
        if as_json:
            shared.print_json([case.to_json() for case in cases])
        else:
            print("\n".join(map(str, cases)) or "No question was missed.")
    else:
        table = phase.make_table(folder, baseline=baseline, arms=arms)
        try:
            note = f"Wrote {', '.join(map(str, phase.save_plot(table, folder)))}"
        except OSError as error:
            note = f"Warning: no plot was written to {folder}: {error.strerror}"
        if as_json:
            shared.print_json(table.to_json())
        else:
            phase.print_table(table, full=full)
        typer.echo(note, err=True)
    exit_if_incomplete(outcome)
