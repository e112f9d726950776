"""Planning a fork's jobs, and doing them with one model or two under one cost cap."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from execstate.core import store
from execstate.core.errors import UserError
from execstate.core.progress import dollars, say
from execstate.core.seeding import digest
from execstate.core.store import Json
from execstate.experiments.forks.choosing import choose_points, one_point
from execstate.experiments.forks.folder import KIND, note_left_out
from execstate.experiments.forks.interventions import (
    Control,
    Intervention,
    OtherModel,
    choose_interventions,
    why_nowhere,
)
from execstate.experiments.forks.job import ForkJob
from execstate.experiments.forks.models import choose_models, model_label
from execstate.experiments.forks.points import ForkPoint
from execstate.experiments.forks.report import ForkReport, read_report
from execstate.experiments.forks.settings import ForkSettings
from execstate.models import BUILTIN
from execstate.oracle_plan import Suite
from execstate.runs import (
    Estimate,
    JobGroup,
    RunOutcome,
    StoredRun,
    Work,
    estimate,
    execute,
    open_run,
)
from execstate.runs.dry_run.confirming import confirm_spending
from execstate.runs.engine import preflight, require_simulator
from execstate.runs.folder.claiming import choose_folder, still_to_do
from execstate.runs.folder.costs import charged_within
from execstate.runs.folder.manifest import Manifest


@dataclass(frozen=True)
class Fork:
    """The result of `fork`: its folder, and how far the work got."""

    folder: Path
    outcomes: list[RunOutcome]
    """The original model's, and then the other's if one was asked."""
    report: ForkReport
    """Of the forks that were asked for. `fork_report` covers all that the folder holds."""


def fork(
    run: str | Path, config: str | Path | None = None, **settings: Any
) -> Fork | list[Estimate]:
    """Fork a run's turns, or resume that. With ``dry_run=True``, only estimate each model's part.

    The keywords are the fields of `ForkSettings`::

        result = fork("runs/first", failure="B2", arms=["mem"], blank=True, max_cost=2)
        print_fork_report(result.report)
    """
    chosen = ForkSettings.load(config, **settings)
    source = _open(run)
    original, other = choose_models(source, chosen)
    interventions = choose_interventions(chosen, model_label(other) if other else None)
    _check(source, original, other)
    points, left_out = choose_points(source, chosen)
    jobs = _jobs(source, points, interventions, original, other)

    own = _work(source, [j for j in jobs if not isinstance(j.intervention, OtherModel)], chosen)
    folder = choose_folder(own, original, Manifest.of(own, original))
    if folder.resolve().is_relative_to(source.folder.resolve()):
        raise UserError(f"{folder} is inside the run, which a fork never changes: choose an --out")
    parts = [(own, original.model_copy(update={"out": folder}))]
    if other:
        work = _work(source, [j for j in jobs if isinstance(j.intervention, OtherModel)], chosen)
        out = folder / "models" / store.safe_name(model_label(other))
        parts.append((work, other.model_copy(update={"out": out})))
    if chosen.dry_run:
        return [estimate(*part) for part in parts]
    confirm_spending(parts)
    outcomes = _ask_both(folder, *parts) if other else [execute(*parts[0], within=folder)]
    notes = note_left_out(folder, left_out)
    return Fork(folder, outcomes, read_report(folder, [job.name for job in jobs], notes))


def stored_memory(run: str | Path, config: str | Path | None = None, **settings: Any) -> Json:
    """The memory's fields just before one turn, which are what an edit file holds."""
    chosen = ForkSettings.load(config, **settings)
    if chosen.turn is None:
        raise UserError("--show-memory needs one turn: give --cell, --arm and --turn")
    state: Json = one_point(_open(run), chosen, chosen.turn).line["memory"]
    return deepcopy(state)  # The trace is cached, and callers edit what they get.


def _ask_both(
    folder: Path, own: tuple[Work, ForkSettings], other: tuple[Work, ForkSettings]
) -> list[RunOutcome]:
    """The controls, and then the other model at the turns that have theirs."""
    work, settings = other
    held_back = 0.0
    if settings.max_cost is not None:
        # Controls are useless without the other model's forks, so part of the cap is kept for it.
        first, second = (estimate(*part).dollars or 0.0 for part in (own, other))
        left = max(0.0, settings.max_cost - charged_within(folder, settings))
        held_back = left * second / (first + second) if second else 0.0
        say(f"{dollars(held_back)} of --max-cost is kept for {settings.model}.")
    outcomes = [execute(*own, within=folder, held_back=held_back)]
    uncontrolled = {batch.name for batch in still_to_do(folder, list(own[0].groups))}
    if batches := [batch for batch in work.groups if batch.name not in uncontrolled]:
        outcomes.append(execute(replace(work, groups=batches), settings, within=folder))
        for path in store.trace_paths(outcomes[-1].folder):
            trace = store.read_trace(path)
            del trace.summary["usage"]  # Its calls are on the other folder's bill.
            copy = folder / path.relative_to(outcomes[-1].folder)
            store.write_atomically(copy, trace.to_bytes(), durable=False)
    return outcomes


def _open(folder: str | Path) -> StoredRun:
    run = open_run(folder)
    if run.manifest.kind != "run":
        raise UserError(f"{folder} was made by `execstate {run.manifest.kind}`; fork takes a run")
    return run


def _check(run: StoredRun, original: ForkSettings, other: ForkSettings | None) -> None:
    preflight(original)
    if other:
        preflight(other)
        if other.model == BUILTIN and run.conditions.observe == "pixels":
            raise UserError(f"builtin reads only captions, and {run.folder} showed pixels")
        if other.shard != "1/1":
            raise UserError("two models share their work and cap in one process: drop --shard")
    require_simulator(original, run.conditions)


def _jobs(
    run: StoredRun,
    points: Sequence[ForkPoint],
    interventions: Sequence[Intervention],
    original: ForkSettings,
    other: ForkSettings | None,
) -> list[ForkJob]:
    to_end = original.to_end
    fitting = [[i for i in interventions if i.applies(point, to_end)] for point in points]
    # A healthy turn shows the price of a change, which matters only where failures get it too.
    tried = {
        (point.arm.name, intervention.name)
        for point, changes in zip(points, fitting, strict=True)
        for intervention in changes
        if not point.is_match
    }
    arms = [point.arm for point in points]
    unused = [i for i in interventions if all(i.name != name for _, name in tried)]
    if len(unused) == len(interventions):
        raise UserError(why_nowhere(unused[0], arms))
    for intervention in unused:
        say(f"Note: {why_nowhere(intervention, arms)}.")
    jobs = []
    source = str(run.folder.resolve())
    for point, changes in zip(points, fitting, strict=True):
        if kept := [change for change in changes if (point.arm.name, change.name) in tried]:
            for change in (Control(), *kept):
                model = (other if other and isinstance(change, OtherModel) else original).model
                job = ForkJob(source, point, change, 1, to_end, model, point.conditions)
                jobs += [replace(job, repeat=1 + index) for index in range(original.repeats)]
    return jobs


def _work(run: StoredRun, jobs: Sequence[ForkJob], settings: ForkSettings) -> Work:
    """A batch is one turn under every intervention, so a cap never parts it from its control."""
    batches: dict[str, list[ForkJob]] = {}
    for job in sorted(jobs, key=lambda job: (job.point.cell.house, job.point.cell.id)):
        point = job.point
        name = f"cell {point.cell.id}, arm {point.arm.name}, seed {point.seed}, turn {point.turn}"
        batches.setdefault(name, []).append(job)
    points = [batch[0].point for batch in batches.values()]
    cells = {point.cell.id: point.cell for point in points}
    # Neither moving the run nor adding to it changes this.
    origin = digest(run.manifest.model_dump(mode="json")["sittings"][:1], run.manifest.fixed)
    return Work(
        KIND,
        [JobGroup(name, batch, shared=batch[0].point.house) for name, batch in batches.items()],
        run.conditions,
        fixed={"run": origin[:12], "to_end": settings.to_end},
        suite=Suite({point.house.id: point.house for point in points}, list(cells.values())),
        arms=list({point.arm.name: point.arm for point in points}.values()),
        unit="forks",
    )
