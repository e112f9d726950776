"""Feeds batches to workers, carries their calls to the model, and stores traces."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from execstate.core.errors import UserError
from execstate.core.messages import Image, Reply
from execstate.core.progress import say
from execstate.core.store import store_frames, write_atomically
from execstate.models import Pricing, Provider
from execstate.runs.budget import Account, Budget, CapReached
from execstate.runs.caller import Caller
from execstate.runs.journal import History, Journal
from execstate.runs.pool import Backlog, WorkerLost, WorkerPool, WorkerSlot, short_ones_last
from execstate.runs.settings import EngineSettings
from execstate.runs.work import Batch, Job
from execstate.runs.worker import CallKey, Crashed, Finished, Resume, Suspended

_JOBS_PER_SLOT = 1.5
"""More jobs are open than calls may be in flight, since some are simulating or backing off."""
_JOBS_QUEUED_FOR_BUILTIN = 6
_MOST_WORKERS_LOST = 4


@dataclass(frozen=True)
class _OpenBatch:
    batch: Batch
    account: Account
    traces: dict[str, Finished] = field(default_factory=dict)
    stored_frames: set[str] = field(default_factory=set)
    """Most requests show no new frame, and so need not wait for the disk."""


class Coordinator:
    def __init__(
        self,
        batches: Sequence[Batch],
        settings: EngineSettings,
        folder: Path,
        history: History,
        set_aside: float,
    ) -> None:
        self._batches = batches
        self._settings = settings
        self._folder = folder
        self._known = history.replies
        names = (job.name for batch in batches for job in batch.jobs)
        self._failed_before = {name for name in names if (folder / name).exists()}
        self._tasks: set[asyncio.Task[None]] = set()
        self._open_jobs: Counter[WorkerSlot] = Counter()
        self._job_ended = asyncio.Event()
        self._disk = ThreadPoolExecutor(1)
        self._interrupted = False

        worst_call = Pricing(settings).cost(0, settings.max_output_tokens) or 0.0
        cap = settings.max_cost and max(0.0, settings.max_cost - set_aside)
        self.budget = Budget(cap, settings.shard, history, worst_call)
        self.caller: Caller | None = None
        self.stopped: BaseException | None = None
        self.capped = False
        self.finished = 0
        self.errors = 0
        self.unusable = 0
        self.error_causes: Counter[str] = Counter()
        self.diverged: Counter[str] = Counter()
        """By label, the jobs that made another request than their journalled one."""
        self.workers_lost = 0

    async def run(self, provider: Provider | None, pool: WorkerPool) -> None:
        """Without a provider, ``builtin`` answers inside the workers."""
        settings = self._settings
        workers = min(settings.workers or pool.cores, len(self._batches))
        batches, jobs_each = self._batches, _JOBS_QUEUED_FOR_BUILTIN
        async with AsyncExitStack() as cleanup:
            cleanup.enter_context(self._disk)
            if provider:
                cleanup.push_async_callback(provider.close)
                journal = cleanup.enter_context(closing(Journal(self._folder, settings.shard)))
                self.caller = Caller(provider, settings, journal, self.budget, self.stop)
                cleanup.push_async_callback(self.caller.drain)
                workers = min(workers, settings.concurrency)
                jobs_each = math.ceil(_JOBS_PER_SLOT * settings.concurrency / workers)
                if settings.max_cost is None:  # What a cap cuts off must not be the short cells.
                    batches = short_ones_last(batches, workers * jobs_each)
            backlog = Backlog(batches)
            for _ in range(workers):
                slot = WorkerSlot(pool)
                cleanup.push_async_callback(slot.close)
                self._spawn(self._feed(slot, backlog, jobs_each))
            while self._tasks:
                await asyncio.wait(self._tasks)

    def interrupt(self) -> None:
        """Stop; and if asked a second time, do not wait for the calls in flight."""
        self.stop(KeyboardInterrupt())
        if self.caller and self._interrupted:
            self.caller.abandon()
        elif self.caller and (waiting := self.caller.throttle.in_flight):
            say(f"Stopping once {waiting} calls in flight have landed. Ctrl-C again drops them.")
        self._interrupted = True

    def stop(self, reason: BaseException) -> None:
        """Start nothing more. Calls in flight still land."""
        if self.stopped is None or isinstance(self.stopped, CapReached):
            self.stopped = reason
        self.capped |= isinstance(reason, CapReached)
        for task in self._tasks:
            task.cancel()

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            if not task.cancelled() and (error := task.exception()):
                self.stop(error)

        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(ended)
        if self.stopped:
            task.cancel()

    async def _feed(self, slot: WorkerSlot, backlog: Backlog, most_jobs: int) -> None:
        while batch := backlog.take(slot):
            paid = [r for job in batch.jobs for r in self._known.get(job.name, {}).values()]
            account = Account(batch.max_calls, len(paid), sum(reply.cost or 0.0 for reply in paid))
            if not await self.budget.open(account):
                self.capped = True
                return
            self._open_jobs[slot] += len(batch.jobs)
            opened = _OpenBatch(batch, account)
            for job in batch.jobs:
                self._spawn(self._do(job, opened, slot))
            while self._open_jobs[slot] >= most_jobs:
                self._job_ended.clear()
                await self._job_ended.wait()

    async def _do(self, job: Job, opened: _OpenBatch, slot: WorkerSlot) -> None:
        opened.traces[job.name] = await self._see_through(job, opened, slot)
        self._open_jobs[slot] -= 1
        self._job_ended.set()
        if len(opened.traces) == len(opened.batch.jobs):
            self.budget.close(opened.account)
            await self._on_disk(self._store, opened.traces)

    async def _see_through(self, job: Job, opened: _OpenBatch, slot: WorkerSlot) -> Finished:
        batch, known = opened.batch, self._known.pop(job.name, {})
        for _ in range(_MOST_WORKERS_LOST):
            worker = slot.worker
            try:
                event = await slot.start(job, batch.shared, dict(known) if self.caller else None)
                if isinstance(event, Suspended) and any(call == event.key[0] for call, _ in known):
                    self.diverged[job.label] += 1
                while isinstance(event, Suspended):
                    answer = await self._answer(job, event, opened, known)
                    event = await worker.step(answer)
            except WorkerLost as loss:
                cause = str(loss)
                self.workers_lost += slot.worker is worker
                await slot.replace(worker)
                continue
            if isinstance(event, Crashed):
                raise UserError(f"{job.label} failed on {batch.name}: {event.cause}")
            return event
        raise UserError(f"{_MOST_WORKERS_LOST} workers died in turn on {batch.name} ({cause})")

    async def _answer(
        self, job: Job, asked: Suspended, opened: _OpenBatch, known: dict[CallKey, Reply]
    ) -> Resume:
        assert self.caller
        images = (part for part in asked.request.parts if isinstance(part, Image))
        if new := [image for image in images if image.id not in opened.stored_frames]:
            await self._on_disk(store_frames, self._folder, new)
            opened.stored_frames.update(image.id for image in new)
        account, failed = opened.account, job.name in self._failed_before
        reply = await self.caller.ask(
            job.name, asked.key, asked.request, account, failed_before=failed
        )
        if isinstance(reply, Reply):
            known[asked.key] = reply
        return Resume(job.name, reply)

    def _on_disk(self, write: Callable[..., None], *arguments: object) -> Awaitable[None]:
        """Write off the event loop. What is handed over gets written even if the run stops."""
        return asyncio.shield(asyncio.wrap_future(self._disk.submit(write, *arguments)))

    def _store(self, traces: dict[str, Finished]) -> None:
        for name, finished in traces.items():
            write_atomically(self._folder / name, finished.trace, durable=self.caller is not None)
        causes = [finished.error for finished in traces.values() if finished.error is not None]
        self.error_causes.update(causes)
        self.errors += len(causes)
        self.unusable += sum(finished.unusable for finished in traces.values())
        self.finished += len(traces) - len(causes)
