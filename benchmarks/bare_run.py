"""Time and memory of bare `execstate run` on two cores, and whether it repeats exactly.

python benchmarks/bare_run.py [--tenfold]

With --tenfold it runs ten seeds instead, and shows memory as the run goes on.
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from process_tree import EXECSTATE, keep_to_cores, measure

EPISODES, MAX_SECONDS, MAX_MEGABYTES = 2_910, 60, 2_000
MAX_GROWTH = 1.1
"""Of the peak in the last tenth of the run over that in the second, by when caches are full."""


def twice(scratch: Path) -> None:
    print("| Run | Episodes | Wall s | CPU s | Peak MB |\n|---|--:|--:|--:|--:|")
    exports, within = [], True
    for name in ("first", "second"):
        (scratch / name).mkdir()
        with chdir(scratch / name):
            usage = measure(*EXECSTATE, "run")
        [run] = (scratch / name / "runs").iterdir()
        exports.append(subprocess.check_output([*EXECSTATE, "export", run]).splitlines())
        episodes = len(exports[-1])
        print(f"| {name} | {episodes:,} | {usage.wall:.1f} | {usage.cpu:.1f} | {usage.peak:.0f} |")
        within &= episodes == EPISODES and usage.wall <= MAX_SECONDS and usage.peak <= MAX_MEGABYTES
    if exports[0] != exports[1]:
        sys.exit("The two runs' records differ.")
    print("\nThe two runs' records are identical.")
    if not within:
        sys.exit(f"Off the target: {EPISODES:,} episodes in {MAX_SECONDS} s, {MAX_MEGABYTES} MB.")


def tenfold(scratch: Path) -> None:
    seeds = [f"--seed={seed}" for seed in range(10)]
    usage = measure(*EXECSTATE, "run", *seeds, "--out", scratch / "run")
    working = [sample for sample in usage.samples if sample.children]
    table = [sample for sample in usage.samples if sample.seconds > working[-1].seconds]
    count = len(working)
    stages = {f"tenth {n + 1}": working[n * count // 10 : (n + 1) * count // 10] for n in range(10)}
    print("| Peak MB in | Coordinator | Workers | Together |\n|---|--:|--:|--:|")
    peaks = []
    for stage, samples in (stages | {"the final table": table}).items():
        _, parent, children = map(max, zip(*samples, strict=True))
        peaks.append(max(sample.total for sample in samples))
        print(f"| {stage} | {parent:.0f} | {children:.0f} | {peaks[-1]:.0f} |")
    growth, table_seconds = peaks[9] / peaks[1], usage.wall - working[-1].seconds
    print(f"\n{usage.wall:.0f} s, of which the table took {table_seconds:.0f}.", end=" ")
    print(f"The last tenth needed {growth:.2f} times the memory of the second.")
    if growth > MAX_GROWTH or usage.peak > MAX_MEGABYTES:
        sys.exit(f"Over the target of {MAX_GROWTH} times, and {MAX_MEGABYTES} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tenfold", action="store_true", help="memory over ten seeds")
    options = parser.parse_args()
    keep_to_cores(2)
    with tempfile.TemporaryDirectory() as scratch:
        (tenfold if options.tenfold else twice)(Path(scratch))


if __name__ == "__main__":
    main()
