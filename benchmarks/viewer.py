"""How long the viewer takes to open a run, and what a static copy and verification cost.

python benchmarks/viewer.py RUN [--whole]

The run is copied first, and so is left as it was. Opening is measured from starting the command
to having the first page's data, beside `execstate table`. With --whole, every episode is also
written as a static copy and verified, which takes minutes.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

COMMAND = [sys.executable, "-m", "execstate"]
MAX_SHARE_OF_TABLE = 0.75


def measure(label: str, *arguments: object, serves: bool = False) -> float:
    """Print the command's wall and CPU seconds, its workers included, and return the latter."""
    started, before = time.perf_counter(), os.times()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    if serves:
        address = process.stdout.readline().strip()
        build_opener(ProxyHandler({})).open(f"{address}data/index.js").read()
        wall = time.perf_counter() - started
        process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    if process.returncode:
        sys.exit(errors)
    if not serves:
        wall = time.perf_counter() - started
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{label:<28}{wall:7.1f} s wall {cpu:7.1f} s CPU", flush=True)
    return cpu


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with tempfile.TemporaryDirectory() as scratch:
        run, copy = Path(scratch, "run"), Path(scratch, "html")
        shutil.copytree(sys.argv[1], run)
        measure("start-up alone", "--version")
        table = measure("table", "table", run)
        measure("open, with no index", "replay", run, "--no-browser", serves=True)
        opened = measure("open, with its index", "replay", run, "--no-browser", serves=True)
        print(f"Opening takes {opened / table:.2f} of the CPU time of `table`.", flush=True)
        if "--whole" in sys.argv:
            measure("--html", "replay", run, "--html", copy)
            for part in ("frames", "data"):
                sizes = [path.stat().st_size for path in (copy / part).iterdir()]
                print(f"  {part}: {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB", flush=True)
            measure("--verify", "replay", run, "--verify")
    if opened > MAX_SHARE_OF_TABLE * table:
        sys.exit(f"The limit is {MAX_SHARE_OF_TABLE}.")


if __name__ == "__main__":
    main()
