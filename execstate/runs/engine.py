"""Doing any kind of work in a run folder: the checks, the calls, and the closing words."""

import errno
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from execstate.core.completion import note_plan, note_stop
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.core.progress import Meter, dollars, say
from execstate.models import BUILTIN, CallFailed, Pricing, batch_limits, check_key, key_variables
from execstate.runs import status
from execstate.runs.admission import choose_admission
from execstate.runs.arm_check import check_new_arms
from execstate.runs.calls.budget import Budget, CapReached
from execstate.runs.calls.collecting import collect
from execstate.runs.calls.models import Models
from execstate.runs.coordinator import Coordinator
from execstate.runs.dry_run.confirming import confirm_spending
from execstate.runs.folder.claiming import (
    choose_folder,
    claim,
    finished_by_another_version,
    refuse_another_source,
    still_to_do,
)
from execstate.runs.folder.costs import charged_within, reprice_traces
from execstate.runs.folder.history import History, read_history
from execstate.runs.folder.manifest import Manifest
from execstate.runs.request_sizes import check_request_sizes
from execstate.runs.settings import EngineSettings
from execstate.runs.tally import Tally
from execstate.runs.tasks import OrderlyStop, Tasks
from execstate.runs.work import RunOutcome, Work
from execstate.runs.workers.parallel import supervise
from execstate.runs.workers.pool import WorkerPool
from execstate.runs.workers.processes import LocalPool

_RESUME = "Nothing finished is lost: the same command resumes"


def preflight(settings: EngineSettings) -> None:
    """Refuse at once what would fail later. Call it before building work that takes a while."""
    if settings.in_waves and not settings.is_hosted:
        raise UserError("--batch and --exchange need another --model than builtin")
    for model in settings.hosted_models().values():
        if model.batch and not model.exchange:
            batch_limits(model)
    if settings.dry_run:
        return
    for role, model in settings.hosted_models().items():
        if not model.exchange:
            check_key(model)
        if settings.max_cost is not None and not Pricing(model).known:
            whose = "--writer-" if role == "writer" else "--"
            raise UserError(
                f"--max-cost needs a price, and none is known for {model.model}: give "
                f"{whose}input-price and {whose}output-price, in US dollars per million tokens"
            )
    if settings.ray is not None and find_spec("ray") is None:
        raise UserError("--ray needs Ray: pip install 'execstate[ray]'")


def require_simulator(settings: EngineSettings, conditions: Conditions) -> None:
    """Refuse conditions that this machine cannot simulate, if it is to."""
    if not settings.dry_run and settings.ray is None:
        from execstate.envs.backends import require_backend

        require_backend(conditions)


def execute(
    work: Work, settings: EngineSettings, *, within: Path | None = None, held_back: float = 0.0
) -> RunOutcome:
    """Do whatever of the work its folder does not hold yet.

    Reaching the cap and provider faults are reported in the outcome. Anything else that stops the
    run raises ``UserError``, or ``KeyboardInterrupt`` once the calls in flight have landed.

    All runs in the folder ``within``, such as a sweep's, share the one cap. ``held_back`` dollars
    of it are left for later work.
    """
    if settings.dry_run:
        raise ValueError("a dry run is made with estimate()")
    preflight(settings)
    is_builtin = BUILTIN in (settings.model, settings.writer_model)
    # A user's policy may read the pixels itself, and ask no model.
    if is_builtin and work.conditions.observe == "pixels" and not any(a.policy for a in work.arms):
        raise UserError("builtin reads only captions; --observe pixels needs another --model")
    check_request_sizes(work, settings)
    wanted = Manifest.of(work, settings)
    folder = choose_folder(work, settings, wanted)
    refuse_another_source(folder, settings, wanted)
    check_new_arms(work, settings, folder)
    if within is None:  # A command that makes several runs asks once, for all of them.
        confirm_spending([(work, settings)])
    if settings.exchange and within and within != folder:
        settings = settings.model_copy(update={"exchange": settings.exchange / folder.name})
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


def _execute(work: Work, settings: EngineSettings, folder: Path, set_aside: float) -> RunOutcome:
    mine = [group for group in work.groups if settings.owns(group.name)]
    groups = still_to_do(folder, mine)
    names = {job.name for group in groups for job in group.jobs}
    total = sum(len(group.jobs) for group in mine)
    done = total - len(names)
    resuming = f", resuming with {done:,} of {total:,} {work.unit} done" if done else ""

    history = read_history(folder, settings, names)
    _check(history, folder, settings, has_work=bool(groups or history.batch_jobs))
    _correct_prices(history, folder, settings)
    say(f"Run folder: {folder}{resuming}")
    calls_before = history.calls
    failed_answers: dict[str, CallFailed] = {}
    if history.batch_jobs or history.pending or (groups and (settings.exchange or history.damage)):
        failed_answers = _collect(folder, settings, history)
        history = read_history(folder, settings, names)

    cap = settings.max_cost and max(0.0, settings.max_cost - set_aside)
    tally = Tally(
        history.models,
        history.calls_of,
        ended={job.name for group in mine for job in group.jobs} - names,
        failed_before={name for name in names if (folder / name).exists()},
    )
    models = Models(settings, history, failed_answers, Budget(cap, settings.shard, history), tally)
    stopped = None
    if groups:
        note_plan(folder, work.unit, ((j.label, j.name) for g in work.groups for j in g.jobs))
        # The groups that are partly paid for go first: they show nothing until they are whole.
        groups.sort(key=lambda group: not any(job.name in history.begun for job in group.jobs))
        coordinator = Coordinator(folder, models, choose_admission(work, mine, groups, models))
        with closing(_pool(settings)) as pool, Meter(total, done, work.unit) as meter:
            supervise(
                coordinator.run(groups, pool),
                coordinator.interrupt,
                lambda: meter.show(len(tally.ended) - done, status.progress(models, calls_before)),
            )
        stopped = coordinator.tasks.stopped

    outcome = RunOutcome(
        folder=folder,
        total=total,
        finished=done + tally.finished,
        errors=tally.errors.total(),
        calls=tally.replies - calls_before,
        cost=models.budget.cost if settings.is_priced else None,
        unconfirmed_cost=models.budget.unconfirmed,
        capped=isinstance(stopped, CapReached),
        pending=models.pending,
    )
    _conclude(outcome, stopped, models, work.unit)
    return outcome


def _correct_prices(history: History, folder: Path, settings: EngineSettings) -> None:
    if history.is_repriced:
        say(
            f"At the prices given now, earlier calls cost {dollars(history.cost)}, "
            f"not {dollars(history.recorded_cost)}."
        )
        reprice_traces(folder, settings)


def _collect(folder: Path, settings: EngineSettings, history: History) -> dict[str, CallFailed]:
    """Take in the answers to what earlier starts sent. Returns those in files that are failures."""
    tasks, failures = Tasks(), dict[str, CallFailed]()

    async def collect_all() -> None:
        tasks.spawn(collect(folder, settings, history, failures))
        await tasks.until_idle()

    supervise(collect_all(), lambda: tasks.stop(KeyboardInterrupt()), lambda: None)
    if tasks.stopped:
        note_stop(folder, status.stop_cause(tasks.stopped, settings))
        raise tasks.stopped
    return failures


def _conclude(
    outcome: RunOutcome, stopped: BaseException | None, models: Models, unit: str
) -> None:
    """Say how far the run got. Raises what stopped it, unless that was the cap or a wave's file."""
    settings = models.settings
    is_orderly = stopped is None or isinstance(stopped, OrderlyStop)
    has_results = outcome.finished or outcome.calls
    if stopped:
        note_stop(outcome.folder, status.stop_cause(stopped, settings))
    if has_results or is_orderly:
        say(status.summary(outcome, unit, settings))
    for warning in status.warnings(models, unit):
        say(f"Warning: {warning}")
    for waves in models.files.values():
        if waves.pending:
            say(status.how_to_answer(waves))
    if isinstance(stopped, KeyboardInterrupt):
        queued = " and collects the batch jobs, which go on" if settings.batch else ""
        say(f"Interrupted. {_RESUME}{queued}.")
    if isinstance(stopped, UserError) and has_results:
        raise UserError(f"{stopped}\n{_RESUME}")
    if stopped and not is_orderly:
        raise stopped


def _check(history: History, folder: Path, settings: EngineSettings, *, has_work: bool) -> None:
    """Refuse to buy anything while it is unclear what has been bought."""
    count = f"/{settings.shard_numbers[1]}"
    for job in history.batch_jobs.values():
        if not job.shard.endswith(count):
            raise UserError(f"{folder} has a batch job open: first run --shard {job.shard} again")
    if damage := [text for text in history.damage if text not in history.accepted]:
        if has_work and not settings.accept_loss:
            hidden = sum(history.damage.values())
            raise UserError(
                f"cannot resume {folder}: {damage[0]}, so what has been spent is in doubt. Restore "
                "it from a copy; or add --accept-loss, which buys the lost replies again and "
                f"counts the {dollars(hidden)} that they are known to have cost as spent"
            )
        say(f"Warning: {'; '.join(damage)}")


def _pool(settings: EngineSettings) -> WorkerPool:
    if settings.ray is None:
        return LocalPool([v for m in settings.hosted_models().values() for v in key_variables(m)])
    from execstate.runs.workers.cluster import RayPool

    return RayPool(settings.ray)
