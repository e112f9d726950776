"""The fork report in a terminal."""

from collections import Counter
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from execstate.audit.text import DASH, arm_label, format_p, plural, printable
from execstate.experiments.forks.comparison import FAILURE_OUTCOMES, Comparison
from execstate.experiments.forks.report import ArmReport, ForkReport

_WIDTH = 100
_HEADINGS = ("cured", "p [Holm]", "repeated", "swapped", "healthy broken", "p [Holm]")


def print_fork_report(report: ForkReport) -> None:
    """Print within 100 columns: a block for each arm, and under it what the evidence supports."""
    width = min(Console().width, _WIDTH) if Console().is_terminal else _WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False)

    def say(text: str, style: str = "") -> None:
        for line in Text(printable(text), style).wrap(console, width):
            line.rstrip()
            console.print(line)

    length = "to the end" if report.to_end else "for one turn"
    say(f"Forks {length}, of {report.model}", "bold")
    for arm in report.arms:
        console.print()
        say(_heading(arm), "bold")
        console.print(_table(arm))
        for line in _actions(arm):
            say(line)
        if arm.verdict:
            say(arm.verdict.text)
    console.print()
    for note in report.notes():
        say(note, "dim")


def _heading(arm: ArmReport) -> str:
    kinds = ", ".join(f"{count:,} {failure}" for failure, count in arm.failures.items())
    healthy = plural(arm.healthy, "healthy turn")
    if not (failures := arm.entries[0].failures):
        return f"{arm_label(arm.arm)}: {healthy}"
    return (
        f"{arm_label(arm.arm)}: {plural(failures.turns, 'failure')} ({kinds}) in "
        f"{plural(failures.cells, 'cell')}; {healthy}, {arm.alike:,} of them in a like situation"
    )


def _table(arm: ArmReport) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column("", overflow="fold", min_width=10)
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", overflow="fold")
    for entry in arm.entries:
        cured, *others = (_share(entry.failures, outcome) for outcome in FAILURE_OUTCOMES)
        broken = _share(entry.healthy, "broken")
        name = Text(printable(entry.intervention))
        table.add_row(name, cured, _test(entry.failures), *others, broken, _test(entry.healthy))
    return table


def _share(comparison: Comparison | None, outcome: str) -> Text:
    if comparison is None:
        return Text(DASH)
    share = comparison.shares[outcome]
    low, high = share.interval
    return Text.assemble(
        f"{share.value:.0%} {share.k}/{share.n}\n", (f"{100 * low:.0f}–{high:.0%}", "dim")
    )


def _test(comparison: Comparison | None) -> Text:
    if comparison is None or comparison.p is None:
        return Text()
    return Text.assemble(
        (f"{format_p(comparison.p)} [{format_p(comparison.p_holm)}]\n", ""),
        (f"{100 * comparison.gain:+.0f} points", "bold" if comparison.is_raised else "dim"),
    )


def _actions(arm: ArmReport) -> Iterator[str]:
    """Of a single turn, the actions say more than their shares."""
    chosen = [turn for turn in arm.turns if turn.failure] or arm.turns
    if len(chosen) != 1:
        return
    turn = chosen[0]
    yield (
        f"At turn {turn.turn} of {turn.cell}, seed {turn.seed} ({', '.join(turn.situation)}), "
        f"it chose {turn.original_action}. The forks chose:"
    )
    for entry in arm.entries:
        results = (r for c in entry.comparisons for r in c.results if r.point == turn.point)
        counts = Counter((result.action, result.outcome) for result in results)
        for (action, outcome), count in counts.most_common():
            yield f"  {entry.intervention}: {count} × {action}, {outcome}"
