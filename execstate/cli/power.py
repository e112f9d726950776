"""`execstate power`."""

from typing import Annotated, Any

import typer

from execstate import audit, report
from execstate.cli import audit_options as shared
from execstate.cli.run_options import with_settings
from execstate.report.table3.settings import AuditSettings


@with_settings(AuditSettings, without=("across", "reference"))
def power(
    sources: shared.Sources,
    difference: Annotated[
        float, typer.Option(metavar="D", help="The difference to detect: 0.1 is 10 points.")
    ] = 0.1,
    metric: Annotated[str, typer.Option(metavar="KEY", help="The metric to test.")] = "success",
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
    """From a pilot run, say how many cells detect a difference, and at what cost."""
    pilot = AuditSettings.load(**given).audit(sources)
    sizes = audit.plan_study(
        pilot, metric, difference, power=target, alpha=alpha, cost_per_episode=cost_per_episode
    )
    if as_json:
        shared.print_json(sizes)
    else:
        report.print_study(pilot, sizes)
