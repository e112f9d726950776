"""Time and memory of `execstate import alfworld` on logs, and on one file of ten copies of them.

python benchmarks/importing.py LOG...
"""

import shutil
import sys
import tempfile
from pathlib import Path

from process_tree import EXECSTATE, measure

from execstate.core.jsonfiles import open_text

MAX_GROWTH, MAX_MEMORY_GROWTH = 11, 1.2


def main(logs: list[Path]) -> None:
    print("| Log, MB | CPU s | Peak MB |\n|--:|--:|--:|")
    usages = []
    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch) / "joined.log"
        for copies in (1, 10):
            with joined.open("w", encoding="utf-8") as out:
                for log in logs * copies:
                    with open_text(log, errors="replace") as text:
                        shutil.copyfileobj(text, out)
            usages.append(usage := measure(*EXECSTATE, "import", "alfworld", joined))
            print(f"| {joined.stat().st_size / 1e6:.1f} | {usage.cpu:.1f} | {usage.peak:.0f} |")
    once, tenfold = usages
    print(f"\nTen times the log took {tenfold.cpu / once.cpu:.1f} times as long.")
    if tenfold.cpu > MAX_GROWTH * once.cpu or tenfold.peak > MAX_MEMORY_GROWTH * once.peak:
        sys.exit("Time grew faster than the log, or memory grew with it.")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sys.exit(__doc__))
