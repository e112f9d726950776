"""Estimates and cost reports as text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from execstate.core.messages import Usage
from execstate.core.progress import dollars
from execstate.report.grids import print_whole
from execstate.runs.costs import CostReport
from execstate.runs.dry_run import Estimate
from execstate.runs.status import several_models

_WIDTH = 100
_PARTS = {"write": "memory writing", "read": "memory reading", "policy": "policy"}


def print_estimate(estimate: Estimate) -> None:
    console = _console()
    console.print(f"Dry run of {estimate.model}: no call was made, and nothing was written.")
    if estimate.done:
        console.print(f"Left out: {estimate.done:,} {estimate.unit} done in {estimate.folder}.")
    table = _table(["arm"], [estimate.unit, "calls", "images", "tokens in", "tokens out", "cost"])
    for name, row in [*estimate.arms.items(), ("all", estimate.total)]:
        counts = (row.jobs, row.calls, row.images, row.input_tokens, row.output_tokens)
        table.add_row(name, *(f"{count:,}" for count in counts), dollars(row.cost))
    print_whole(console, table)
    console.print("This assumes that:")
    for assumption in estimate.assumptions:
        console.print(f"- {assumption}")


def print_costs(report: CostReport) -> None:
    console = _console()
    console.print(f"Cost and time of {report.model}")
    figures = ["calls", "unusable", "tokens in", "tokens out", "cost", "seconds"]
    table = _table(["arm", "spent on"], figures)
    everything = Usage()
    for name, arm in report.arms.items():
        total = arm.total
        total.seconds += arm.simulator_seconds
        everything.add(total)
        table.add_row(name, f"all {arm.traces:,} traces", *_figures(total), style="bold")
        for purpose, part in _PARTS.items():
            table.add_row("", part, *_figures(arm.usage[purpose]))
        table.add_row("", "simulator", *[""] * 5, f"{arm.simulator_seconds:,.1f}")
    table.add_row("all", "", *_figures(everything), style="bold")
    print_whole(console, table)
    console.print("Seconds are summed over calls and episodes, which overlap.")
    console.print("What several arms see is simulated once, and timed under the first to see it.")
    console.print(f"Paid in all, unfinished and replaced traces included: {dollars(report.paid)}.")
    if report.unconfirmed:
        console.print(f"Up to {dollars(report.unconfirmed)} more is unconfirmed.")
    if mixed := several_models(report.served_by):
        console.print(f"Warning: {mixed}.")


def _console() -> Console:
    width = None if Console().is_terminal else _WIDTH
    return Console(width=width, markup=False, emoji=False, highlight=False)


def _table(names: Sequence[str], figures: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in names:
        table.add_column(heading)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table


def _figures(usage: Usage) -> list[str]:
    counts = (usage.calls, usage.unusable, usage.input_tokens, usage.output_tokens)
    return [*(f"{count:,}" for count in counts), dollars(usage.cost), f"{usage.seconds:,.1f}"]
