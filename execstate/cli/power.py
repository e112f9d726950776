"""`execstate power`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from execstate import audit, report, runs
from execstate.cli import audit_options as shared
from execstate.cli.reporting import report_options
from execstate.cli.run_options import with_settings
from execstate.core.errors import UserError
from execstate.core.store import MANIFEST
from execstate.report.table3.settings import AuditSettings

if TYPE_CHECKING:
    from execstate.audit.power import StudyGoal


@with_settings(AuditSettings, without=("across", "reference"))
def power(
    sources: shared.Sources,
    difference: Annotated[
        float, typer.Option(metavar="D", help="The difference to detect: 0.1 is 10 points.")
    ] = 0.1,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="The metric to test.  [default: success, or a probe's accuracy]"
        ),
    ] = None,
    target: Annotated[
        float, typer.Option("--power", metavar="P", help="The chance of detecting it.")
    ] = 0.8,
    alpha: Annotated[float, typer.Option(metavar="A", help="The test's level.")] = 0.05,
    cost_per_episode: Annotated[
        float | None, typer.Option(metavar="USD", help="Use this and not the pilot's own cost.")
    ] = None,
    as_json: shared.AsJson = False,
    **given: Any,
) -> None:
    """From a pilot run or probe, say how many cells detect a difference, and at what cost."""
    if (sources[0] / MANIFEST).is_file() and runs.open_run(sources[0]).manifest.kind == "probe":
        from execstate.audit.power import StudyGoal

        goal = StudyGoal(difference, target, alpha, cost_per_episode)
        return _from_probe(sources, metric, goal, given, as_json)
    pilot = AuditSettings.load(**given).audit(sources)
    sizes = audit.plan_study(
        pilot,
        metric or "success",
        difference,
        power=target,
        alpha=alpha,
        cost_per_episode=cost_per_episode,
    )
    if as_json:
        shared.print_json(sizes)
    else:
        report.print_study(pilot, sizes)


def _from_probe(
    sources: list[Path], metric: str | None, goal: "StudyGoal", given: dict[str, Any], as_json: bool
) -> None:
    from execstate.experiments.probe import make_table
    from execstate.experiments.probe.power import plan_probe_study
    from execstate.report.power import print_sizes

    folder, *others = sources
    if others or (metric or "recalled").casefold() != "recalled":
        raise UserError(f"{folder} is a probe, whose one metric is its accuracy: give it alone")
    pilot = make_table(folder, **report_options(folder, given, "arms", "families", "baseline"))
    sizes = plan_probe_study(folder, pilot, goal)
    if as_json:
        return shared.print_json(sizes)
    view = report.ResultsView(pilot)
    caption = " ".join([*view.warnings, view.caption])
    print_sizes(sizes, view.arms, pilot.baseline or "", {pilot.model: caption})
