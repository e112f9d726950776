"""The coordinator's view of its workers: who does which group, and what happens when one dies."""

import io
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import chain, groupby
from typing import Protocol

import cloudpickle

from execstate.runs.work import Job, JobGroup, size_of
from execstate.runs.workers.stalls import StallWatch
from execstate.runs.workers.worker import Event, KnownReplies, Order, Start


class WorkerLost(Exception):
    pass


class WorkerHandle(Protocol):
    """One worker. It takes orders, and gives events, in the order in which ``step`` was called."""

    def step(self, order: Order) -> Awaitable[Event]: ...

    async def close(self) -> None: ...


class WorkerPool(Protocol):
    @property
    def cores(self) -> int: ...

    def start(self) -> WorkerHandle: ...

    def close(self) -> None: ...


class WorkerSlot:
    """A place for one worker, which is replaced if it dies."""

    def __init__(self, pool: WorkerPool, stored_frames: Collection[str]) -> None:
        self.worker = pool.start()
        self.open_jobs = 0
        self.stalls = StallWatch()
        self._pool = pool
        self._stored_frames = stored_frames
        self._is_new = True
        self._shared: object = None

    def start(
        self, job: Job, shared: object, known: KnownReplies | None, in_waves: bool
    ) -> Awaitable[Event]:
        pickled, sent = io.BytesIO(), None
        _JobPickler(pickled, shared).dump(job)
        if shared is not None and shared is not self._shared:
            self._shared, sent = shared, cloudpickle.dumps(shared)
        frames = self._stored_frames if self._is_new else ()
        self._is_new = False
        return self.worker.step(Start(job.name, pickled.getvalue(), sent, known, in_waves, frames))

    async def replace(self, dead: WorkerHandle) -> None:
        if self.worker is dead:
            self.worker, self._shared, self._is_new = self._pool.start(), None, True
            await dead.close()

    async def close(self) -> None:
        await self.worker.close()


class _JobPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, shared: object) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_id(self, value: object) -> str | None:
        return "shared" if value is self._shared and value is not None else None


class Backlog:
    """Hands out groups in order, keeping those of one house on one slot while others have work."""

    def __init__(self, groups: Sequence[JobGroup]) -> None:
        houses = groupby(groups, lambda group: id(group if group.shared is None else group.shared))
        self._unclaimed = deque(deque(house) for _, house in houses)
        self._claimed: dict[WorkerSlot, deque[JobGroup]] = defaultdict(deque)

    def __bool__(self) -> bool:
        return bool(self._unclaimed) or any(self._claimed.values())

    def take(self, slot: WorkerSlot, admits: Callable[[JobGroup], bool]) -> JobGroup | None:
        """The slot's next group, unless there is none or it may not start yet."""
        if not self._claimed[slot] and self._unclaimed and admits(self._unclaimed[0][0]):
            self._claimed[slot] = self._unclaimed.popleft()
        if own := self._claimed[slot]:
            return own.popleft() if admits(own[0]) else None
        longest = max(self._claimed.values(), key=len)
        return longest.pop() if longest and admits(longest[-1]) else None


def short_ones_last(groups: Sequence[JobGroup], open_jobs: int) -> list[JobGroup]:
    """Reorder the end of a run, so that no long job is left making its calls alone.

    The end is as much work as ``open_jobs`` jobs get through while the longest one runs.
    """

    def length(group: JobGroup) -> int:
        return round(max(size_of(job, "policy") + size_of(job, "write") for job in group.jobs))

    start, calls = len(groups), open_jobs * max(map(length, groups), default=0)
    while start and calls > 0:
        start -= 1
        calls -= length(groups[start]) * len(groups[start].jobs)
    # A house's groups of about one length stay together, so that it is seldom built again.
    alike: dict[tuple[int, int], list[JobGroup]] = defaultdict(list)
    for group in groups[start:]:
        alike[id(group.shared), length(group).bit_length()].append(group)
    end = sorted(alike.values(), key=lambda similar: -max(map(length, similar)))
    return [*groups[:start], *chain.from_iterable(end)]
