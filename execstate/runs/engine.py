"""Doing any kind of work in a run folder, from the checks beforehand to the last word."""

import asyncio
import errno
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from execstate.core.errors import UserError
from execstate.core.progress import Meter, say
from execstate.models import BUILTIN, Pricing, check_key, connect, key_variables
from execstate.runs.budget import CapReached
from execstate.runs.coordinator import Coordinator
from execstate.runs.folder import choose_folder, claim, still_to_do
from execstate.runs.journal import read_history
from execstate.runs.lanes import Pool
from execstate.runs.manifest import Manifest
from execstate.runs.processes import LocalPool
from execstate.runs.settings import EngineSettings
from execstate.runs.status import details, summary, warnings
from execstate.runs.work import Outcome, Work

_SECONDS_BETWEEN_LOOKS = 0.2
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


def execute(work: Work, settings: EngineSettings) -> Outcome:
    """Do whatever of the work its folder does not hold yet.

    Reaching the cap and provider faults are reported in the outcome. Anything else that stops the
    run raises ``UserError``, or ``KeyboardInterrupt`` once the calls in flight have landed.
    """
    if settings.dry_run:
        raise ValueError("a dry run is made with estimate()")
    preflight(settings)
    if settings.model == BUILTIN and work.conditions.observe == "pixels":
        raise UserError("builtin reads only captions; --observe pixels needs another --model")
    wanted = Manifest.of(work, settings)
    folder = choose_folder(work, settings, wanted)
    try:
        with claim(folder, work, settings, wanted):
            return _sit(work, settings, folder)
    except OSError as error:
        cause = f"{error.filename or folder}: {error.strerror}"
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise UserError(f"{cause}\n{_RESUME}, once there is room" if is_full else cause) from error


def _sit(work: Work, settings: EngineSettings, folder: Path) -> Outcome:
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

    sitting = Coordinator(batches, settings, folder, history)
    if batches:
        provider = None if settings.model == BUILTIN else connect(settings)
        with closing(_pool(settings)) as pool, Meter(total, done, work.unit) as meter:
            _supervise(sitting, sitting.run(provider, pool), meter, settings)

    is_priced = Pricing(settings).known
    outcome = Outcome(
        folder=folder,
        total=total,
        finished=done + sitting.finished,
        errors=sitting.errors,
        calls=sitting.caller.replies if sitting.caller else 0,
        cost=sitting.budget.cost if is_priced else None,
        unconfirmed_cost=sitting.budget.unconfirmed,
        capped=sitting.capped,
    )
    if outcome.finished or outcome.calls or sitting.stopped is None or outcome.capped:
        say(summary(outcome, work.unit, settings))
    for warning in warnings(sitting, history, work.unit, settings):
        say(f"Warning: {warning}")
    if isinstance(sitting.stopped, KeyboardInterrupt):
        say(f"Interrupted. {_RESUME}.")
    if isinstance(sitting.stopped, UserError) and (outcome.finished or outcome.calls):
        raise UserError(f"{sitting.stopped}\n{_RESUME}")
    if sitting.stopped and not isinstance(sitting.stopped, CapReached):
        raise sitting.stopped
    return outcome


def _pool(settings: EngineSettings) -> Pool:
    if settings.ray is None:
        return LocalPool(key_variables(settings))
    from execstate.runs.cluster import RayPool

    return RayPool(settings.ray)


def _supervise(
    sitting: Coordinator, running: Coroutine[Any, Any, None], meter: Meter, settings: EngineSettings
) -> None:
    """Run the event loop on a thread of its own, since this one may have a notebook's."""
    loop = asyncio.new_event_loop()

    def run_loop() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(running)

    def interrupt() -> None:
        with suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(sitting.interrupt)

    with ThreadPoolExecutor(1) as thread, _on_stop_signal(interrupt):
        ended = thread.submit(run_loop)
        try:
            while not wait([ended], _SECONDS_BETWEEN_LOOKS).done:
                meter.show(sitting.finished + sitting.errors, details(sitting, settings))
        except BaseException:
            interrupt()
            raise
        ended.result()


@contextmanager
def _on_stop_signal(react: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C, and the SIGTERM that Slurm sends at the time limit."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                earlier = signal.signal(number, lambda *_: react())
                restore.callback(signal.signal, number, earlier or signal.SIG_DFL)
        yield
