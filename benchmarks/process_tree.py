"""The wall time, CPU time and memory of a command and of every process that it starts."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil

EXECSTATE = [sys.executable, "-m", "execstate"]


class Sample(NamedTuple):
    """Resident megabytes. A library that two processes have loaded counts twice."""

    seconds: float
    parent: float
    children: float

    @property
    def total(self) -> float:
        return self.parent + self.children


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    samples: list[Sample]

    @property
    def peak(self) -> float:
        return max(sample.total for sample in self.samples)


def keep_to_cores(count: int) -> None:
    """Pin this process, and all that it starts from now on. macOS has no way to."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def measure(*command: object, seconds_between_samples: float = 0.1) -> Usage:
    """Run a command to its end. What it prints is shown only if it fails."""
    samples = []
    with tempfile.TemporaryFile("w+") as output:
        cpu_before, started = _childrens_cpu(), time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output)
        while process.poll() is None:
            # Children come and go between being listed and being read.
            with suppress(psutil.NoSuchProcess):
                children = sum(map(_megabytes, process.children(recursive=True)))
                samples.append(Sample(time.perf_counter() - started, _megabytes(process), children))
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=seconds_between_samples)
        wall = time.perf_counter() - started
        if process.returncode:
            output.seek(0)
            sys.exit(f"{output.read()}\nThis failed: {' '.join(process.args)}")
    return Usage(wall, _childrens_cpu() - cpu_before, samples)


def _childrens_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6
