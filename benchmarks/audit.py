"""Time and memory of `execstate table` at one and ten times a default run's size.

python benchmarks/audit.py [RUN]

Without RUN, the default run is made first. The larger input is ten copies under new cell and
house names.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson

COMMAND = [sys.executable, "-m", "execstate"]
MAX_SECONDS, MAX_MEGABYTES, MAX_GROWTH = 20, 500, 11


def write_copies(records: Path, copies: int, path: Path) -> int:
    episodes = 0
    with records.open("rb") as lines, path.open("wb") as out:
        for record in map(orjson.loads, lines):
            for copy in range(copies):
                names = {field: f"{record[field]}-{copy}" for field in ("cell", "house")}
                out.write(orjson.dumps(record | names) + b"\n")
                episodes += 1
    return episodes


def measure(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of one command."""
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"execstate {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run = Path(sys.argv[1]) if len(sys.argv) > 1 else folder / "run"
        if len(sys.argv) == 1:
            measure("run", "--out", run)
        with (folder / "records.jsonl").open("wb") as records:
            subprocess.run([*COMMAND, "export", run], stdout=records, check=True)
        print("| Command | Episodes | CPU s | Wall s | Peak MB |\n|---|--:|--:|--:|--:|")
        times = []
        for copies in (1, 10):
            episodes = write_copies(folder / "records.jsonl", copies, folder / "input.jsonl")
            started = time.perf_counter()
            seconds, megabytes = measure("table", folder / "input.jsonl", "--json")
            wall = time.perf_counter() - started
            print(
                f"| `table --json` | {episodes:,} | {seconds:.1f} | {wall:.1f} | {megabytes:.0f} |"
            )
            times.append(seconds)
    growth = times[1] / times[0]
    print(f"\nTen times the episodes took {growth:.1f} times as long.")
    if seconds > MAX_SECONDS or megabytes > MAX_MEGABYTES or growth > MAX_GROWTH:
        sys.exit(f"Over the target of {MAX_SECONDS} s, {MAX_MEGABYTES} MB and linear growth.")


if __name__ == "__main__":
    main()
