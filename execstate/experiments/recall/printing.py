"""The read phase's table as text, within 100 columns."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from execstate.audit.stats import ALPHA
from execstate.audit.text import DASH, arm_label, format_p, printable
from execstate.experiments.recall.table import RATES, Entry, Group, RecallTable

WIDTH = 100
_LABEL, _COLUMN = 21, 13
_ARMS_IN_A_BLOCK = (WIDTH - _LABEL) // _COLUMN
_HEADLINES = ("moved_surface", "all_four")
_AMOUNTS = {
    "words_shown": ("Words shown", "{:,.0f}"),
    "frames_shown": ("Frames shown", "{:.1f}"),
    "state_bytes": ("Bytes of state", "{:,.0f}"),
    "write_cost": ("Write, $ an episode", "{:.4f}"),
    "read_cost": ("Read, $ a question", "{:.4f}"),
    "write_seconds": ("Write, s an episode", "{:.3f}"),
    "read_seconds": ("Read, s a question", "{:.3f}"),
}


def print_table(table: RecallTable, *, full: bool = False) -> None:
    """``full`` gives the interval and p of every rate, not only of the two headline ones."""
    print(textwrap.fill(f"Read phase of {printable(table.model)}", WIDTH), end="\n\n")
    for first in range(0, len(table.groups), _ARMS_IN_A_BLOCK):
        print("\n".join(_block(table.groups[first : first + _ARMS_IN_A_BLOCK], full)), end="\n\n")
    tests = (
        f" p is against {arm_label(table.baseline)}, by flipping the signs of whole episodes. "
        "Holm's family is every rate of every arm; * marks Holm p < .05."
        if table.baseline
        else " There is no baseline arm, so no test."
    )
    more = " --full prints every interval and p; --misses lists the misses."
    print(textwrap.fill(printable(table.caption + tests + more), WIDTH))


def _block(groups: Sequence[Group], full: bool) -> Iterator[str]:
    rule = "─" * (_LABEL + _COLUMN * len(groups))
    titles = [textwrap.wrap(printable(group.label), _COLUMN - 1) for group in groups]
    yield from (_row("", line) for line in zip_longest(*titles, fillvalue=""))
    yield rule
    for key, rate in RATES.items():
        entries = [group.metrics[key] for group in groups]
        yield _row(rate.label, [_percent(entry) for entry in entries])
        yield _row("", [f"{entry.k}/{entry.n}" for entry in entries])
        if full or key in _HEADLINES:
            yield _row("    95% interval", [_interval(entry) for entry in entries])
            if any(entry.p is not None for entry in entries):
                yield _row("    p", [format_p(entry.p) for entry in entries])
                yield _row("    Holm p", [format_p(entry.p_holm) for entry in entries])
    yield rule
    for cause in groups[0].misses:
        label = f"Missed: {cause.replace('_', ' ')}"
        yield _row(label, [f"{group.misses[cause]:,}" for group in groups])
    yield rule
    for key, (label, shape) in _AMOUNTS.items():
        values = [group.metrics[key].value for group in groups]
        yield _row(label, [DASH if value is None else shape.format(value) for value in values])
    yield _row("Episodes", [f"{len(group.results):,}" for group in groups])
    if any(group.errors for group in groups):
        yield _row("Errors, left out", [f"{group.errors:,}" for group in groups])


def _row(label: str, cells: Sequence[str]) -> str:
    return (label.ljust(_LABEL) + "".join(cell.rjust(_COLUMN) for cell in cells)).rstrip()


def _percent(entry: Entry) -> str:
    mark = "*" if entry.p_holm is not None and entry.p_holm < ALPHA else ""
    return DASH if entry.value is None else f"{mark}{entry.value:.1%}"


def _interval(entry: Entry) -> str:
    if entry.ci_low is None or entry.ci_high is None:
        return DASH
    return f"{100 * entry.ci_low:.1f}–{100 * entry.ci_high:.1f}"
