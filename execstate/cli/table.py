"""`execstate table`."""

from typing import Any

import typer

from execstate import report
from execstate.cli import audit_options as shared
from execstate.cli.run_options import with_settings
from execstate.report.table3.settings import TableSettings


@with_settings(TableSettings)
def table(
    sources: shared.Sources, as_json: shared.AsJson = False, full: shared.Full = False, **given: Any
) -> None:
    """Print Table 3, each arm's successes and failures, from runs or episode records."""
    settings = TableSettings.load(**given)
    result, out = settings.audit(sources, settings.own_metrics.values()), settings.out
    # Files come first, so that a reader who leaves early, such as `head`, does not cost them.
    written = [] if out is None else report.write_outputs(result, out, **settings.choices)
    if as_json:
        shared.print_json(result.to_json())
    else:
        report.print_table(result, full=full, **settings.choices)
    if written:
        typer.echo(f"Wrote {len(written)} files to {out}", err=True)
