"""`execstate table`."""

from pathlib import Path
from typing import Annotated

import typer

from execstate.cli import audit_options as shared


def table(
    sources: shared.Sources,
    as_json: shared.AsJson = False,
    baseline: shared.Baseline = None,
    strict: shared.Strict = False,
    immediate_free: shared.ImmediateFree = False,
    multi: shared.Multi = False,
    manip2: shared.Manip2 = False,
    rename: shared.Rename = None,
    arms: shared.Arms = None,
    families: shared.Families = None,
    full: Annotated[bool, typer.Option("--full", help="Print every p and interval.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write LaTeX, PDF, PNG, Markdown, CSV and JSON."),
    ] = None,
) -> None:
    """Print Table 3 from runs or episode records."""
    from execstate import audit, report

    result = audit.make_table(
        sources,
        audit.Variant(strict, immediate_free, multi, manip2),
        baseline=baseline,
        rename=rename or (),
        arms=arms or (),
        families=families or (),
    )
    # Files come first, so that a reader who leaves early, such as `head`, does not cost them.
    written = [] if out is None else report.write_outputs(result, out)
    if as_json:
        shared.print_json(result.to_json())
    else:
        report.print_table(result, full=full)
    if written:
        typer.echo(f"Wrote {len(written)} files to {out}", err=True)
