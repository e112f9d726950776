"""`execstate power`."""

from typing import Annotated

import typer

from execstate.cli import audit_options as shared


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
    baseline: shared.Baseline = None,
    arms: shared.Arms = None,
    families: shared.Families = None,
    strict: shared.Strict = False,
    immediate_free: shared.ImmediateFree = False,
    multi: shared.Multi = False,
    manip2: shared.Manip2 = False,
    rename: shared.Rename = None,
) -> None:
    """From a pilot run, say how many cells detect a difference, and at what cost."""
    from execstate import audit, report

    pilot = audit.make_table(
        sources,
        audit.Variant(strict, immediate_free, multi, manip2),
        baseline=baseline,
        rename=rename or (),
        arms=arms or (),
        families=families or (),
    )
    sizes = audit.plan_study(
        pilot, metric, difference, power=target, alpha=alpha, cost_per_episode=cost_per_episode
    )
    if as_json:
        shared.print_json(sizes)
    else:
        report.print_study(pilot, sizes)
