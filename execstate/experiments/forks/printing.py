"""The fork report in a terminal."""

from collections import Counter
from collections.abc import Iterator

from execstate.audit.text import DASH, arm_label, format_p, plural
from execstate.experiments.forks.comparison import FAILURE_OUTCOMES, ForkComparison
from execstate.experiments.forks.report import ArmReport, ForkReport
from execstate.report import Row, TableCell, TextTable, print_report

_HEADINGS = ("cured", "p, Holm p", "repeated", "swapped", "healthy broken", "p, Holm p")


def print_fork_report(report: ForkReport) -> None:
    """Print within 100 columns: a block for each arm, and under it what the evidence supports."""
    length = "to the end" if report.to_end else "for one turn"
    blocks: list[TextTable | str] = [f"Forks {length}, of {report.model}"]
    for arm in report.arms:
        blocks += [TextTable(["", *_HEADINGS], list(_rows(arm)), _heading(arm)), *_actions(arm)]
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


def _rows(arm: ArmReport) -> Iterator[Row]:
    for entry in arm.entries:
        cured, *others = (share_cell(entry.failures, outcome) for outcome in FAILURE_OUTCOMES)
        broken = share_cell(entry.healthy, "broken")
        cells = [cured, _test(entry.failures), *others, broken, _test(entry.healthy)]
        yield [entry.intervention, *cells]


def share_cell(comparison: ForkComparison | None, outcome: str) -> TableCell:
    if comparison is None:
        return TableCell(DASH)
    share = comparison.shares[outcome]
    interval = f"{100 * share.interval[0]:.0f}–{share.interval[1]:.0%}"
    return TableCell(f"{share.value:.0%}", detail=f"{share.k}/{share.n}", note=interval)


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
