"""`execstate probe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from execstate import runs
from execstate.cli import audit_options as shared
from execstate.cli.reporting import Output, report_options
from execstate.cli.run_options import exit_if_incomplete, show_estimates, with_settings
from execstate.core.errors import UserError
from execstate.experiments import probe as experiment
from execstate.experiments.probe.settings import ProbeSettings
from execstate.report.settings import ReportSettings


@with_settings(ProbeSettings, ReportSettings)
def probe(
    folder: shared.Finished = None,
    beside: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="RUN",
            help="Add the arms of this probe, or of `reference`, to the report, paired on the "
            "cells that both have. They are named ARM@RUN. Repeatable.",
        ),
    ] = None,
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    full: shared.Full = False,
    **settings: Any,
) -> None:
    """Let the oracle drive, ask the policy what it would do, and print its accuracy by delay."""
    output = Output.taken_from(settings, as_json, full)
    if folder is not None:
        folder = runs.find_run(folder)
        kept = report_options(folder, settings, "arms", "families")
        table = experiment.make_table(folder, baseline=baseline, beside=beside or (), **kept)
        is_partial = bool(kept or baseline or beside)
        return output.show(table, folder, settings["out"], is_partial=is_partial)
    if beside:
        raise UserError("--beside is for a report: execstate probe RUN --beside OTHER")
    outcome = experiment.probe(**settings)
    if isinstance(outcome, runs.Estimate):
        return show_estimates(outcome, as_json)
    if outcome.finished:
        try:
            table = experiment.make_table(outcome.folder, baseline=baseline)
        except UserError:
            exit_if_incomplete(outcome)
            raise
        output.show(table, outcome.folder)
    exit_if_incomplete(outcome)
