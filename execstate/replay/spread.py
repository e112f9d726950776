"""One function over many episodes, on every core, with progress.

Workers are fresh programs: ``multiprocessing`` would run the caller's script again in each, and
an OpenGL context does not survive a fork.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import pairwise
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from execstate.core.errors import UserError
from execstate.core.progress import Meter
from execstate.runs.processes import LocalPool, worker_environment

T = TypeVar("T")
R = TypeVar("R")

ITEMS_WORTH_A_WORKER = 100


def spread(work: Callable[[T], R], items: Sequence[T], unit: str) -> list[R]:
    """The results, in order. Neighbouring items mostly go to the same worker."""
    workers = min(LocalPool(()).cores, len(items) // ITEMS_WORTH_A_WORKER)
    numbered = list(enumerate(items))
    stream = _in_workers(work, numbered, workers) if workers > 1 else _each(work, numbered)
    results: dict[int, R] = {}
    with Meter(len(items), 0, unit) as meter:
        for index, result in stream:
            results[index] = result
            meter.show(len(results), [])
    return [results[index] for index in range(len(items))]


def _each(work: Callable[[T], R], numbered: list[tuple[int, T]]) -> Iterator[tuple[int, R]]:
    return ((index, work(item)) for index, item in numbered)


def _in_workers(
    work: Callable[[T], R], numbered: list[tuple[int, T]], workers: int
) -> Iterator[tuple[int, R]]:
    inbox: SimpleQueue[tuple[int, R] | UserError] = SimpleQueue()
    environment = worker_environment()
    with ExitStack() as running:
        for start, end in pairwise(len(numbered) * n // workers for n in range(workers + 1)):
            share = numbered[start:end]
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the parent alone.
            )
            running.callback(process.wait)
            running.callback(process.kill)
            Thread(target=_relay, args=(process, work, share, inbox), daemon=True).start()
        for _ in numbered:
            if isinstance(message := inbox.get(), UserError):
                raise message
            yield message


def _relay(
    process: "subprocess.Popen[bytes]", work: object, share: list[Any], inbox: SimpleQueue[Any]
) -> None:
    assert process.stdin and process.stdout
    try:
        with process.stdin:
            pickle.dump((work, share), process.stdin)
        with process.stdout:
            for _ in share:
                inbox.put(pickle.load(process.stdout))
    except (OSError, EOFError, pickle.PickleError):
        inbox.put(UserError(f"a worker process stopped with exit status {process.wait()}"))


def serve() -> None:
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the pipe.
        try:
            for result in _each(*pickle.load(sys.stdin.buffer)):
                pickle.dump(result, results)
                results.flush()
        except UserError as error:
            pickle.dump(error, results)
    os._exit(0)  # An OpenGL context is not worth unwinding.
