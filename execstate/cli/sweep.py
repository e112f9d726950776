"""`execstate sweep`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from execstate.cli import audit_options as shared
from execstate.cli.reporting import Output, report_options
from execstate.cli.run_options import exit_if_incomplete, show_estimates, with_settings
from execstate.core.progress import say
from execstate.core.settings import snake_case
from execstate.experiments import sweeps
from execstate.experiments.sweeps.settings import FACTORS, SweepSettings
from execstate.report.settings import ReportSettings

_FACTOR_HELP = f"{', '.join(FACTORS)}; a dial of your --mechanism; or a folder to report on."


@with_settings(SweepSettings, ReportSettings, without=("factor", "shard", "from_run"))
def sweep(
    factor: Annotated[str, typer.Argument(metavar="FACTOR|FOLDER", help=_FACTOR_HELP)],
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    full: shared.Full = False,
    **settings: Any,
) -> None:
    """Run the experiment at several values of one factor, and plot each arm's rates."""
    output, folder = Output.taken_from(settings, as_json, full), Path(factor)

    def show(curves: sweeps.Curves, out: str | None = None, is_partial: bool = False) -> None:
        if curves.groups:
            output.show(curves, folder, out, is_partial=is_partial)
        elif as_json:
            shared.print_json(curves.to_json())
        else:
            say(curves.size)

    may_be_factor = snake_case(factor) in FACTORS or settings["mechanisms"]
    if folder.is_dir() and not may_be_factor:
        kept = report_options(folder, settings, "arms")
        curves = sweeps.read_curves(folder, baseline=baseline, **kept)
        return show(curves, settings["out"], bool(kept or baseline))
    result = sweeps.sweep(factor=factor, **settings)
    if isinstance(result, list):
        return show_estimates(result, as_json)
    folder = result.folder
    show(sweeps.read_curves(folder, baseline=baseline) if baseline else result.curves)
    exit_if_incomplete(*result.outcomes)
