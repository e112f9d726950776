"""Workers as actors on a Ray cluster. All that they need and make travels in their messages."""

import logging
from collections.abc import Awaitable
from typing import Any

import ray
from ray.exceptions import RayError

from execstate.errors import UserError
from execstate.runs.lanes import WorkerLost
from execstate.runs.manifest import code_digest
from execstate.runs.worker import Event, Order, Worker


class RayPool:
    def __init__(self, address: str) -> None:
        # A notebook may be connected already, and then it stays so.
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            try:
                ray.init(address=address, logging_level=logging.ERROR)
            except (ConnectionError, ValueError, RuntimeError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise UserError(f"cannot join the Ray cluster at {address}: {cause}") from None

    @property
    def cores(self) -> int:
        return max(1, int(ray.available_resources().get("CPU", 0)))

    def start(self) -> "_Actor":
        return _Actor()

    def close(self) -> None:
        if self._owns_connection:
            ray.shutdown()


class ExecstateWorker(Worker):
    def __init__(self, coordinators_code: str) -> None:
        if code_digest() != coordinators_code:
            raise ImportError("a node has another version of execstate than this machine")
        super().__init__()


class _Actor:
    def __init__(self) -> None:
        actor: Any = ray.remote(ExecstateWorker)
        self._handle = actor.options(num_cpus=1, scheduling_strategy="SPREAD").remote(code_digest())

    def step(self, order: Order) -> Awaitable[Event]:
        return self._result(self._handle.step.remote(order))

    async def close(self) -> None:
        ray.kill(self._handle)

    @staticmethod
    async def _result(reference: Awaitable[Event]) -> Event:
        try:
            return await reference
        except RayError as error:
            raise WorkerLost(str(error).strip().rpartition("\n")[2]) from None
