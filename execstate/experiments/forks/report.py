"""The report on a fork folder. It reads traces, and needs no simulator or model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from execstate.audit.provenance import BUILTIN_NOTICE
from execstate.audit.text import arm_label, arm_order, plural
from execstate.core import store
from execstate.core.benchmark import describe_benchmark
from execstate.core.completion import find_unfinished
from execstate.core.errors import UserError, naming_field
from execstate.core.record import Episode
from execstate.core.serving import who_served
from execstate.core.store import Json
from execstate.experiments.forks import layout
from execstate.experiments.forks.arms import ArmReport, compare
from execstate.experiments.forks.comparison import (
    CONTROL,
    ForkResult,
    ForkRow,
)
from execstate.experiments.forks.folder import KIND, read_left_out
from execstate.report import print_results
from execstate.report.charts import Chart
from execstate.report.results import Results, ResultsView
from execstate.report.tables import Report
from execstate.runs.folder.stored import StoredRun, open_run


@dataclass(frozen=True, kw_only=True)
class ForkReport(Results[ArmReport]):
    """What each intervention cured and broke, arm by arm, beside the control.

    ``model`` is the original run's, and so the control's.
    """

    folder: Path
    to_end: bool
    beyond_repair: list[Json]
    """The failures that were not forked, since no action could be correct any more."""
    errors: int

    @property
    def arms(self) -> Sequence[ArmReport]:
        return self.groups

    @property
    def entries(self) -> list[ForkRow]:
        return [entry for arm in self.arms for entry in arm.entries]

    @property
    def run(self) -> str | None:
        return self.arms[0].turns[0].run if self.arms else None

    def entry(self, arm: str, intervention: str) -> ForkRow:
        return {(e.arm, e.intervention): e for e in self.entries}[arm, intervention]

    def notes(self) -> list[str]:
        """The sentences that must go with the figures."""
        return [*self.warnings, self.caption]

    def row_names(self) -> Iterable[str]:
        return [entry.intervention for entry in self.entries]

    def tables(self, view: ResultsView) -> Report:
        return layout.text_report(self.arms, view)

    def charts(self, view: ResultsView) -> Mapping[str, Chart]:
        return {"": layout.chart(self.arms, view)}

    def describe_tests(self, labels: Mapping[str, str]) -> str:
        return (
            "p is a sign-flip test against the control on the same turns, with one difference a "
            "cell; Holm's adjustment covers each arm's tests."
        )

    def to_json(self) -> Json:
        return super().to_json() | {
            "folder": str(self.folder),
            "run": self.run,
            "to_end": self.to_end,
            "notes": self.notes(),
            "arms": [arm.to_json() for arm in self.arms],
            "entries": [entry.to_json() for entry in self.entries],
            "beyond_repair": self.beyond_repair,
            "errors": self.errors,
        }


print_fork_report = print_results


def fork_report(folder: str | Path) -> ForkReport:
    """The report on every fork that the folder holds, from every start."""
    run = _open(folder)
    names = [path.relative_to(run.folder).as_posix() for path in run.trace_paths()]
    return read_report(run.folder, names, read_left_out(run.folder))


def read_report(folder: Path, traces: Iterable[str], beyond_repair: list[Json]) -> ForkReport:
    """The report on those of the named traces that exist."""
    run = _open(folder)
    found = [_result(folder, name) for name in sorted(traces) if (folder / name).exists()]
    by_arm = defaultdict(list)
    unread = {(r.arm, r.intervention): r.unreadable for r in found if r and r.unreadable}
    for result in filter(None, found):
        if (result.arm, result.intervention) not in unread:
            by_arm[result.arm].append(result)
    compared = (compare(arm, by_arm[arm]) for arm in sorted(by_arm, key=arm_order))
    arms = [_as_run(arm, folder) for arm in compared if arm.entries]
    to_end, errors = run.manifest.fixed["to_end"], found.count(None)
    runs = [f for f in (folder, *sorted(folder.glob("models/*"))) if (f / store.MANIFEST).is_file()]
    turns = plural(sum(len(arm.turns) for arm in arms), "turn")
    return ForkReport(
        name="fork",
        model=run.model,
        groups=arms,
        folder=folder,
        to_end=to_end,
        beyond_repair=beyond_repair,
        errors=errors,
        size=f"Forks of {turns}, each {'to the end' if to_end else 'for one turn'}.",
        benchmark=describe_benchmark(
            Episode.model_validate(store.read_lines(folder / turn.trace, 1)[0])
            for arm in arms
            for turn in arm.turns
        ),
        method=[*_method(arms, to_end), _not_forked(beyond_repair), *who_served([folder])],
        warnings=[
            *map(str, find_unfinished(runs)),
            *[f"Left out: {plural(errors, 'fork')} that ended in error."] * bool(errors),
            *(f'No score for "{name}" on {arm}: {why}' for (arm, name), why in unread.items()),
        ],
    )


def _as_run(arm: ArmReport, folder: Path) -> ArmReport:
    """With the conditions and senses of its control, which are those of the original."""
    record = store.read_lines(folder / arm.turns[0].trace, 1)[0]
    conditions = {k: v for k, v in record.get("conditions", {}).items() if k != "forked_at_turn"}
    return replace(arm, conditions=conditions, needs=tuple(record.get("needs", ())))


def _method(arms: Sequence[ArmReport], to_end: bool) -> Iterator[str]:
    entries = [entry for arm in arms for entry in arm.entries]
    if any(entry.intervention == "model builtin" for entry in entries):
        yield BUILTIN_NOTICE.replace("This", "builtin", 1)
    good = (
        "an episode that succeeds with no failure from the fork on"
        if to_end
        else "an action that is correct in the true state"
    )
    yield f"Cured and kept mean {good}; repeated, the same failure; swapped, another error."
    yield "The control changes nothing but the sampling seed, so it shows what chance cures."
    yield "k/n counts forks, which are turns times repeats."
    yield "A false belief that an earlier write put into the memory counts as the memory's."
    unchanged = Counter(
        entry.intervention
        for entry in entries
        if entry.kind not in (CONTROL, "model")
        for comparison in entry.comparisons
        for result in comparison.results
        if not result.request_changed
    )
    for name, count in unchanged.items():
        yield f'"{name}" left the forked turn\'s request as it was in {plural(count, "fork")}.'


def _not_forked(notes: Sequence[Json]) -> str:
    if not notes:
        return ""
    arms = Counter(arm_label(note["arm"]) for note in notes)
    counts = ", ".join(f"{arm} {count:,}" for arm, count in sorted(arms.items()))
    causes = ", or ".join(sorted({note["cause"] for note in notes}))
    failures = plural(len(notes), "failure")
    return f"Not forked: {failures} ({counts}) with the goal beyond repair, as {causes}."


def _open(folder: str | Path) -> StoredRun:
    run = open_run(folder)
    if run.manifest.kind != KIND:
        raise UserError(f"{folder} holds no forks: make them with `execstate fork {folder}`")
    return run


def _result(folder: Path, name: str) -> ForkResult | None:
    record, summary = store.read_lines(folder / name, 2)
    if record.get("end") == "error":
        return None
    identity = {key: record.get(key) for key in ("house", "cell", "seed")}
    identity["unreadable"] = record.get("unsupported", {}).get("success")
    with naming_field(f"{folder / name}, line 2: not a fork"):
        return ForkResult.model_validate(summary.get("fork", {}) | identity | {"trace": name})
