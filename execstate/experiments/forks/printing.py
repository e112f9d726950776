"""The fork report as tables."""

from collections import Counter
from collections.abc import Callable, Iterator

from execstate.audit.text import DASH, arm_label, format_p, plural
from execstate.experiments.forks.comparison import FAILURE_OUTCOMES, ForkComparison, ForkRow
from execstate.experiments.forks.report import ArmReport, ForkReport
from execstate.report import Row, TableCell, TextTable, print_report

HEADINGS = ("cured", "p, Holm p", "repeated", "swapped", "healthy broken", "p, Holm p")


def print_fork_report(report: ForkReport) -> None:
    """Print within 100 columns: a block for each arm, and under it what the evidence supports."""
    length = "to the end" if report.to_end else "for one turn"
    blocks: list[TextTable | str] = [f"Forks {length}, of {report.model}"]
    for arm in report.arms:
        blocks += [TextTable(["", *HEADINGS], list(fork_rows(arm)), _heading(arm)), *_actions(arm)]
        blocks += [arm.verdict.text, " "] if arm.verdict else []
    print_report([*blocks, *report.notes()])


def _heading(arm: ArmReport) -> str:
    kinds = ", ".join(f"{count:,} {failure}" for failure, count in arm.failures.items())
    healthy = plural(arm.healthy, "healthy turn")
    if not (failures := arm.entries[0].failures):
        return f"{arm_label(arm.arm)}: {healthy}"
    return (
        f"{arm_label(arm.arm)}: {plural(failures.turns, 'failure')} ({kinds}) in "
        f"{plural(failures.cells, 'cell')}; {healthy}, {arm.alike:,} of them in a like situation"
    )


def fork_rows(arm: ArmReport, link: Callable[[ForkRow, str], str] | None = None) -> Iterator[Row]:
    """``link`` gives the address of the forks with an outcome."""

    def share(entry: ForkRow, comparison: ForkComparison | None, outcome: str) -> TableCell:
        if comparison is None:
            return TableCell(DASH)
        found = comparison.shares[outcome]
        interval = f"{100 * found.interval[0]:.0f}–{found.interval[1]:.0%}"
        address = link(entry, outcome) if link and found.k else ""
        return TableCell(f"{found.value:.0%}", "", f"{found.k}/{found.n}", interval, link=address)

    for entry in arm.entries:
        cured, *others = (share(entry, entry.failures, outcome) for outcome in FAILURE_OUTCOMES)
        broken = share(entry, entry.healthy, "broken")
        yield [
            entry.intervention,
            cured,
            _test(entry.failures),
            *others,
            broken,
            _test(entry.healthy),
        ]


def _test(comparison: ForkComparison | None) -> TableCell:
    if comparison is None or comparison.p is None:
        return TableCell()
    return TableCell(
        f"{format_p(comparison.p)}, {format_p(comparison.p_holm)}",
        note=f"{100 * comparison.gain:+.0f} points",
        style="bold" if comparison.is_raised else "",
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
