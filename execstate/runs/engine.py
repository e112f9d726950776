"""Doing any kind of work in a run folder, from the checks beforehand to the last word."""

import errno
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from execstate.core.completion import note_plan, note_stop
from execstate.core.errors import UserError
from execstate.core.progress import Meter, say
from execstate.models import BUILTIN, Pricing, check_key, connect, key_variables
from execstate.runs.budget import CapReached
from execstate.runs.coordinator import Coordinator
from execstate.runs.costs import charged_within
from execstate.runs.folder import choose_folder, claim, finished_by_another_version, still_to_do
from execstate.runs.journal import read_history
from execstate.runs.manifest import Manifest
from execstate.runs.parallel import supervise
from execstate.runs.pool import WorkerPool
from execstate.runs.processes import LocalPool
from execstate.runs.settings import EngineSettings
from execstate.runs.status import details, stop_cause, summary, warnings
from execstate.runs.work import Outcome, Work

_RESUME = "Nothing finished is lost: the same command resumes"


def preflight(settings: EngineSettings) -> None:
    """Refuse at once what would fail later. Call it before building work that takes a while."""
    if settings.dry_run:
        return
    check_key(settings)
    if settings.max_cost is not None and not Pricing(settings).known:
        raise UserError(
            f"--max-cost needs a price, and none is known for {settings.model}: "
            "give --input-price and --output-price, in US dollars per million tokens"
        )
    if settings.ray is not None and find_spec("ray") is None:
        raise UserError("--ray needs Ray: pip install 'execstate[ray]'")


def execute(
    work: Work, settings: EngineSettings, *, within: Path | None = None, held_back: float = 0.0
) -> Outcome:
    """Do whatever of the work its folder does not hold yet.

    Reaching the cap and provider faults are reported in the outcome. Anything else that stops the
    run raises ``UserError``, or ``KeyboardInterrupt`` once the calls in flight have landed.

    All runs in the folder ``within``, such as a sweep's, share the one cap. ``held_back`` dollars
    of it are left for later work.
    """
    if settings.dry_run:
        raise ValueError("a dry run is made with estimate()")
    preflight(settings)
    if settings.model == BUILTIN and work.conditions.observe == "pixels":
        raise UserError("builtin reads only captions; --observe pixels needs another --model")
    wanted = Manifest.of(work, settings)
    folder = choose_folder(work, settings, wanted)
    try:
        if finished_by_another_version(folder, work, wanted):
            begun = " and ".join(Manifest.read(folder).other_versions(wanted))
            say(f"Warning: these {work.unit} were finished with {begun}")
            return _execute(work, settings, folder, 0.0)
        with claim(folder, work, settings, wanted, within):
            beside = charged_within(within, settings, but=folder) if within else 0.0
            return _execute(work, settings, folder, beside + held_back)
    except OSError as error:
        cause = f"{error.filename or folder}: {error.strerror}"
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise UserError(f"{cause}\n{_RESUME}, once there is room" if is_full else cause) from error


def _execute(work: Work, settings: EngineSettings, folder: Path, set_aside: float) -> Outcome:
    mine = [batch for batch in work.batches if settings.owns(batch.name)]
    batches = still_to_do(folder, mine)
    names = {job.name for batch in batches for job in batch.jobs}
    total = sum(len(batch.jobs) for batch in mine)
    done = total - len(names)
    history = read_history(folder, names, Pricing(settings))
    # Money that is sunk in a batch buys nothing until the batch is whole.
    batches.sort(key=lambda batch: not any(job.name in history.replies for job in batch.jobs))
    resuming = f", resuming with {done:,} of {total:,} {work.unit} done" if done else ""
    say(f"Run folder: {folder}{resuming}")

    coordinator = Coordinator(batches, settings, folder, history, set_aside)
    if batches:
        note_plan(folder, work.unit, ((j.label, j.name) for b in work.batches for j in b.jobs))
        provider = None if settings.model == BUILTIN else connect(settings)
        with closing(_pool(settings)) as pool, Meter(total, done, work.unit) as meter:
            supervise(
                coordinator.run(provider, pool),
                coordinator.interrupt,
                lambda: meter.show(
                    coordinator.finished + coordinator.errors, details(coordinator, settings)
                ),
            )

    is_priced = Pricing(settings).known
    outcome = Outcome(
        folder=folder,
        total=total,
        finished=done + coordinator.finished,
        errors=coordinator.errors,
        calls=coordinator.caller.replies if coordinator.caller else 0,
        cost=coordinator.budget.cost if is_priced else None,
        unconfirmed_cost=coordinator.budget.unconfirmed,
        capped=coordinator.capped,
    )
    if cause := stop_cause(coordinator, settings):
        note_stop(folder, cause)
    if outcome.finished or outcome.calls or coordinator.stopped is None or outcome.capped:
        say(summary(outcome, work.unit, settings))
    for warning in warnings(coordinator, history, work.unit, settings):
        say(f"Warning: {warning}")
    if isinstance(coordinator.stopped, KeyboardInterrupt):
        say(f"Interrupted. {_RESUME}.")
    if isinstance(coordinator.stopped, UserError) and (outcome.finished or outcome.calls):
        raise UserError(f"{coordinator.stopped}\n{_RESUME}")
    if coordinator.stopped and not isinstance(coordinator.stopped, CapReached):
        raise coordinator.stopped
    return outcome


def _pool(settings: EngineSettings) -> WorkerPool:
    if settings.ray is None:
        return LocalPool(key_variables(settings))
    from execstate.runs.cluster import RayPool

    return RayPool(settings.ray)
