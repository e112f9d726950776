"""`execstate recall`."""

from typing import Annotated, Any

import typer

from execstate import runs
from execstate.cli import audit_options as shared
from execstate.cli.reporting import Output, report_options
from execstate.cli.run_options import exit_if_incomplete, show_estimates, with_settings
from execstate.experiments import recall as phase
from execstate.experiments.recall.settings import RecallSettings
from execstate.report.settings import ReportSettings


@with_settings(RecallSettings, ReportSettings, without=("ask_holding",))
def recall(
    folder: shared.Finished = None,
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    full: shared.Full = False,
    misses: Annotated[bool, typer.Option("--misses", help="List the wrong answers.")] = False,
    show: Annotated[
        str | None,
        typer.Option(metavar="QUESTION", help="Show one question's answers, such as recall-007/3."),
    ] = None,
    **settings: Any,
) -> None:
    """Write recorded episodes to each memory, and then ask it where things are."""
    output = Output.taken_from(settings, as_json, full)
    outcome, arms, out = None, (), None
    if folder is not None:
        arms, out = report_options(folder, settings, "arms").get("arms", ()), settings["out"]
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
        output.show(table, folder, out, is_partial=outcome is None and bool(arms or baseline))
    exit_if_incomplete(outcome)
