"""Time and memory of `execstate table` at one and ten times a default run's size.

python benchmarks/audit.py [RUN]

Without RUN, the default run is made first. The larger input is ten copies under new cell and
house names.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import orjson
from process_tree import EXECSTATE, measure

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


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run = Path(sys.argv[1]) if len(sys.argv) > 1 else folder / "run"
        if len(sys.argv) == 1:
            measure(*EXECSTATE, "run", "--out", run)
        with (folder / "records.jsonl").open("wb") as records:
            subprocess.run([*EXECSTATE, "export", run], stdout=records, check=True)
        print("| Command | Episodes | CPU s | Wall s | Peak MB |\n|---|--:|--:|--:|--:|")
        times = []
        for copies in (1, 10):
            episodes = write_copies(folder / "records.jsonl", copies, folder / "input.jsonl")
            usage = measure(*EXECSTATE, "table", folder / "input.jsonl", "--json")
            figures = f"{usage.cpu:.1f} | {usage.wall:.1f} | {usage.peak:.0f}"
            print(f"| `table --json` | {episodes:,} | {figures} |")
            times.append(usage.cpu)
    growth = times[1] / times[0]
    print(f"\nTen times the episodes took {growth:.1f} times as long.")
    if usage.cpu > MAX_SECONDS or usage.peak > MAX_MEGABYTES or growth > MAX_GROWTH:
        sys.exit(f"Over the target of {MAX_SECONDS} s, {MAX_MEGABYTES} MB and linear growth.")


if __name__ == "__main__":
    main()
