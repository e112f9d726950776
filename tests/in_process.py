"""Workers inside the test's own process, for tests that are not about processes.

A real worker spends two seconds on its imports and on houses that this process has built already.
"""

import asyncio
import pickle
from unittest import mock

from execstate.runs.workers.worker import Worker


class InProcessPool:
    cores = 1

    def __init__(self, secret_variables):
        pass

    def start(self):
        return _Worker()

    def close(self):
        pass


def with_workers_in_process(function, *arguments, **keywords):
    """For a process that a test starts, which no fixture reaches."""
    with mock.patch("execstate.runs.engine.LocalPool", InProcessPool):
        function(*arguments, **keywords)


class _Worker:
    def __init__(self):
        self._worker = Worker()

    def step(self, order):
        """As through a pipe, each side gets a copy, and the event comes a little later."""
        loop = asyncio.get_running_loop()
        event, order = loop.create_future(), _copy(order)
        loop.call_soon(lambda: event.done() or event.set_result(_copy(self._worker.step(order))))
        return event

    async def close(self):
        pass


def _copy(message):
    return pickle.loads(pickle.dumps(message))
