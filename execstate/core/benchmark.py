"""The frozen benchmark: which cells belong to it, and how a table names it.

It is the suite ``deep`` at its defaults. ``benchmark.json`` holds a digest of each cell with its
house, one of the requests that the standard arms make, and one of the pictures. Tests work them out
again, so any change to these fails until the benchmark gets a new version.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Protocol

from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.house import House, Strict
from execstate.core.mechanisms import DEEP
from execstate.core.seeding import digest

REPORTING_SEED = 0
"""The suite seed of the benchmark. Seeds 1 to 9 give other houses, for developing a method."""
BENCHMARK = "benchmark"
"""The key in a record's fingerprint."""

_USUAL = Conditions().model_dump(exclude={"observe"}) | dict.fromkeys(("prompts", "wrappers"))


class Benchmark(Strict):
    """One version of the benchmark."""

    version: int
    cells: dict[str, str]
    requests: str
    pictures: str

    @property
    def name(self) -> str:
        return f"{DEEP} v{self.version} ({digest(self.model_dump())[:8]})"


@cache
def current_benchmark() -> Benchmark:
    return Benchmark.model_validate_json((files("execstate.core") / "benchmark.json").read_bytes())


def cell_digest(house: House, cell: Cell) -> str:
    return digest(house.digest, cell.model_dump(mode="json"))[:12]


def benchmark_of(house: House, cell: Cell) -> dict[str, str]:
    """The entry for a record's fingerprint. It is empty unless this very cell is a frozen one."""
    frozen = current_benchmark()
    is_frozen = cell.id in frozen.cells and frozen.cells[cell.id] == cell_digest(house, cell)
    return {BENCHMARK: frozen.name} if is_frozen else {}


def is_reporting_house(house: str | None) -> bool:
    """Every suite builds the same houses from one suite seed, so this holds for all suites."""
    return (house or "").startswith(f"house-{REPORTING_SEED}-")


class _Episode(Protocol):
    @property
    def cell(self) -> str: ...
    @property
    def arm(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def end(self) -> str: ...
    @property
    def fingerprint(self) -> Mapping[str, str]: ...
    @property
    def conditions(self) -> Mapping[str, object]: ...


def describe_benchmark(episodes: Iterable[_Episode], *, is_sample: bool = False) -> str:
    """A caption's sentence: how much of the benchmark these are, and what was changed in it."""
    every = list(episodes)
    inside = [episode for episode in every if BENCHMARK in episode.fingerprint]
    if not inside:
        is_deep = any(episode.conditions.get("suite") == DEEP for episode in every)
        return "These are not the benchmark's cells." * is_deep
    names = sorted({episode.fingerprint[BENCHMARK] for episode in inside})
    finished = {(e.model, e.arm, e.cell) for e in inside if e.end != "error"}
    by_arm = Counter((model, arm) for model, arm, _ in finished)
    counts = sorted({by_arm[episode.model, episode.arm] for episode in every})
    cells = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
    frozen = current_benchmark()
    others = len({episode.cell for episode in every if BENCHMARK not in episode.fingerprint})
    changed = {
        name: None
        for name, usual in _USUAL.items()
        if any(episode.conditions.get(name, usual) != usual for episode in inside)
    }
    in_captions = {episode.conditions.get("observe") == "captions" for episode in inside}
    parts = [
        f"{cells} of {len(frozen.cells) if names == [frozen.name] else 'its'} cells",
        "with a sample of their questions" * is_sample,
        f"mixed with {others} from outside it" * bool(others),
        ("partly " * (False in in_captions) + "in captions") * (True in in_captions),
        f"with other {' and '.join(changed)}" * bool(changed),
    ]
    return f"Benchmark {' and '.join(names)}: {', '.join(filter(None, parts))}."
