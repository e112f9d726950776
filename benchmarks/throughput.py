"""Model calls a second, of `execstate run` and of Inspect AI, on one loopback server.

python benchmarks/throughput.py [--inspect-python PATH] [--suite deep] [--only captions|frames|slow]

This process is the server. execstate runs a suite's first houses under the five default
arms, and Inspect then sends the same prompts. docs/speed.md explains the figures.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from model_server import Player
from process_tree import EXECSTATE, keep_to_cores, measure

from execstate.core import store
from execstate.mechanisms import Dials
from execstate.oracle_plan import Suite, build_suite, save_suite

IN_FLIGHT = 64
SLOW_SECONDS = 1.0
MIN_RATIOS = {"captions": 4.0, "pixels": 2.0}
MIN_SHARE = 0.92
HEADER = """\
| | Calls | Images a call | Frames rendered a call | Calls/s, whole command | Calls/s, steady \
| CPU ms a call | The server's |
|---|--:|--:|--:|--:|--:|--:|--:|"""


class Rates(NamedTuple):
    whole: float
    """Calls a second from launch to exit."""
    steady: float
    """Between the replies that end the first tenth of the calls and begin the last."""
    by_cpu: float
    """What the CPU time allows on two cores, which holds on a busy machine too."""


class Race:
    """Both harnesses at one delay. Each timing prints its row."""

    def __init__(
        self, folder: Path, options: argparse.Namespace, delay: float, observe: str
    ) -> None:
        self._folder, self._options, self._delay = folder, options, delay
        self._observe = observe
        print(
            f"\nIn {observe}, replies after {delay:g} s, {IN_FLIGHT} in flight\n\n{HEADER}",
            flush=True,
        )

    def execstate(self, width: int, height: int) -> Rates:
        run = self._run(width)
        shutil.rmtree(run, ignore_errors=True)
        command = [
            *(*EXECSTATE, "run", "--suite", self._folder / "suite", "--out", run),
            *("--model", "openai/test", "--concurrency", IN_FLIGHT, "--observe", self._observe),
            *("--image-width", width, "--image-height", height),
            # With a price, a call is synced to the journal before it goes out as well as after.
            *("--input-price", 1, "--output-price", 1),
            "--no-share-replies",  # So that both make the same calls.
        ]
        label = f"execstate, {width} × {height}"
        rates = self._time(label, lambda url: [*command, "--base-url", url], run / "frames")
        save_requests(run)
        return rates

    def inspect(self, label: str, *flags: str) -> Rates:
        script = Path(__file__).with_name("inspect_replay.py")
        command = [self._options.inspect_python, script, *flags, self._run(640)]
        logs = self._folder / "logs"
        return self._time(f"Inspect, {label}", lambda url: [*command, url, IN_FLIGHT, logs])

    def _run(self, width: int) -> Path:
        return self._folder / f"run-{self._observe}-{self._delay}-{width}"

    def _time(
        self, label: str, command: Callable[[str], list[object]], frames: Path | None = None
    ) -> Rates:
        player = Player(self._options.stray)
        served = time.process_time()
        with player.serve(self._delay) as server:
            # Sampling memory often would take a twentieth of the cores from the command.
            usage = measure(*command(server.url("openai")), seconds_between_samples=5)
        if server.most_in_flight > IN_FLIGHT:
            sys.exit(f"{label} had {server.most_in_flight} calls in flight")
        times, calls = player.reply_times, server.replies
        first, last = calls // 10, calls - calls // 10
        served = time.process_time() - served
        # execstate shares both cores with the server. Inspect is one process, and fills one.
        busy = (usage.cpu + served) / 2 if frames else usage.cpu
        rates = Rates(
            calls / usage.wall, (last - first) / (times[last] - times[first]), calls / busy
        )
        rendered = len(list(frames.glob("*/*.jpg"))) if frames else 0
        print(
            f"| {label} | {calls:,} | {player.images / calls:.1f} | {rendered / calls:.2f} "
            f"| {rates.whole:.1f} | {rates.steady:.1f} | {1000 * usage.cpu / calls:.1f} "
            f"| {1000 * served / calls:.1f} |",
            flush=True,
        )
        return rates


def save_requests(run: Path) -> None:
    """For Inspect, one file for each episode."""
    (run / "requests").mkdir()
    for number, path in enumerate(store.trace_paths(run)):
        turns = store.read_trace(path).turns
        requests = [call["request"] for turn in turns for call in turn["calls"]]
        (run / "requests" / f"{number}.json").write_text(json.dumps(requests))


def instant(observe: str, folder: Path, options: argparse.Namespace) -> bool:
    race = Race(folder, options, 0.0, observe)
    # A shared machine's speed drifts, so the two take turns and the median round counts.
    rounds = [(race.execstate(640, 480), race.inspect("one image")) for _ in range(options.rounds)]
    if options.more and observe == "pixels":
        race.execstate(320, 240)
        race.inspect("every image", "--all-images")
        race.inspect("one image, default logging", "--default-logging")
    print()
    medians = []
    for index, kind in enumerate(Rates._fields):
        ratios = [ours[index] / theirs[index] for ours, theirs in rounds]
        medians.append(median(ratios))
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(f"Over Inspect with one image, {kind}: {medians[-1]:.2f}×, the median of {each}")
    return min(medians) >= MIN_RATIOS[observe]


def slow(folder: Path, options: argparse.Namespace) -> bool:
    race, limit = Race(folder, options, SLOW_SECONDS, "pixels"), IN_FLIGHT / SLOW_SECONDS
    ours, theirs = race.execstate(640, 480), race.inspect("one image")
    print()
    for label, rates in (("execstate", ours), ("Inspect", theirs)):
        whole, steady = rates.whole / limit, rates.steady / limit
        print(f"{label}: {whole:.0%} of the limit whole, {steady:.0%} steady")
    return min(ours.whole, ours.steady) >= MIN_SHARE * limit


def save_first_houses(name: str, count: int, folder: Path, **dials: int | None) -> None:
    """All their cells, so that a house is built as seldom as in a full run."""
    cells = count if name == "deep" else None  # There, a family has one cell to a house.
    suite = build_suite(suite=name, cells=cells, dials=Dials(**dials))
    houses = dict(list(suite.houses.items())[:count])
    save_suite(Suite(houses, [cell for cell in suite.cells if cell.house in houses]), folder)


def main() -> None:
    parts = {
        "captions": partial(instant, "captions"),
        "frames": partial(instant, "pixels"),
        "slow": slow,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--inspect-python", default=sys.executable, help="one with inspect-ai")
    parser.add_argument("--suite", default="classic", help="or hard, or deep")
    parser.add_argument(
        "--houses", type=int, default=12, help="each is about 1,000 calls, or 5,000 on deep"
    )
    parser.add_argument("--delay", type=int, help="as in `run`, for shorter cells of deep")
    parser.add_argument("--load", type=int, help="likewise")
    parser.add_argument("--stray", type=float, default=0.05, help="share of turns off the plan")
    parser.add_argument("--rounds", type=int, default=3, help="with instant replies")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--more", action="store_true", help="time three more set-ups")
    options = parser.parse_args()

    # This also leaves Inspect's files in the system's cache, as execstate's are.
    if subprocess.run([options.inspect_python, "-c", "import inspect_ai"]).returncode:
        sys.exit("Install inspect-ai, or name a Python that has it with --inspect-python.")
    keep_to_cores(2)
    with tempfile.TemporaryDirectory() as scratch:
        dials = {"delay": options.delay, "load": options.load}
        save_first_houses(options.suite, options.houses, Path(scratch, "suite"), **dials)
        chosen = [parts[options.only]] if options.only else parts.values()
        passed = [part(Path(scratch), options) for part in chosen]
    if not all(passed):
        sys.exit(f"Under a target: {MIN_RATIOS} times Inspect, and {MIN_SHARE:.0%} of the limit.")


if __name__ == "__main__":
    main()
