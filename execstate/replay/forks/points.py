"""Choosing the turns to fork, and a healthy turn to match each failure."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import orjson

from execstate import store
from execstate.audit import score
from execstate.audit.reading import read_with_origins
from execstate.audit.text import choose
from execstate.envs.cell import Cell
from execstate.envs.conditions import Conditions
from execstate.envs.house import House
from execstate.errors import UserError, did_you_mean
from execstate.memory import Arm
from execstate.record import Episode
from execstate.replay.forks.judge import Judge
from execstate.replay.forks.settings import DEFAULT_FAILURES, FAILURES, ForkSettings
from execstate.runs.stored import StoredRun
from execstate.seeding import chance

UNNAMED = "other"
"""A wrong action that is none of the audit's failures."""


@dataclass(frozen=True)
class Moment:
    """One turn of the original run, as the true state describes it."""

    episode: Episode
    path: Path
    turn: int
    failures: tuple[str, ...]
    """Empty for a healthy turn."""
    situation: tuple[str, ...]
    beyond_repair: str | None

    @cached_property
    def identity(self) -> tuple[str, str, int, int]:
        return self.episode.cell, self.episode.arm, self.episode.seed, self.turn


@dataclass(frozen=True)
class Point:
    """All that a worker needs to restore one turn."""

    house: House
    cell: Cell
    arm: Arm
    seed: int
    conditions: Conditions
    turn: int
    failures: tuple[str, ...]
    situation: tuple[str, ...]
    stored: bytes
    """The original trace, still compressed, since a fork of a large run holds thousands."""
    is_match: bool = False

    @property
    def trace(self) -> store.Trace:
        return _unpacked(self.stored)

    @property
    def line(self) -> store.Json:
        return self.trace.turns[self.turn]


@lru_cache(maxsize=16)
def _unpacked(stored: bytes) -> store.Trace:
    record, summary, *turns = map(orjson.loads, gzip.decompress(stored).splitlines())
    return store.Trace(record, summary, turns)


def choose_points(run: StoredRun, settings: ForkSettings) -> tuple[list[Point], list[Moment]]:
    """The turns to fork, and the failures that are left out as beyond repair."""
    reader = _Reader(run)
    if settings.turn is None:
        chosen, left_out = _failures(reader, settings)
    else:
        chosen, left_out = [_one_turn(reader, settings, settings.turn)], []
        if cause := chosen[0].beyond_repair:
            raise UserError(
                f"the goal was beyond repair before turn {settings.turn} ({cause}), so no action "
                "is correct there: fork an earlier turn"
            )
    matches = _match([moment for moment in chosen if moment.failures], reader, settings.limit_seed)
    points = [*map(reader.point, chosen)]
    return points + [replace(reader.point(match), is_match=True) for match in matches], left_out


def one_point(run: StoredRun, settings: ForkSettings, turn: int) -> Point:
    reader = _Reader(run)
    return reader.point(_one_turn(reader, settings, turn))


def failures_by_turn(episode: Episode) -> dict[int, tuple[str, ...]]:
    counts = score(episode)
    turns = sorted({turn for key in FAILURES for turn in counts[key].turns})
    return {turn: tuple(key for key in FAILURES if turn in counts[key].turns) for turn in turns}


class _Reader:
    def __init__(self, run: StoredRun) -> None:
        self.episodes = [
            (origin.file, episode)
            for origin, episode in read_with_origins(run.folder)
            if origin.file and episode.end != "error"
        ]
        self.folder = run.folder
        self._run = run
        self._conditions = run.conditions
        self._cells = {cell.id: cell for cell in run.suite.cells}
        self._arms: dict[str, Arm] = {}

    def select(self, settings: ForkSettings) -> list[tuple[Path, Episode]]:
        kept = self.episodes
        for field, names in (
            ("family", settings.families),
            ("cell", settings.cell),
            ("arm", settings.arms),
            ("seed", settings.seeds),
        ):
            present = [str(getattr(episode, field)) for _, episode in kept]
            wanted = {_choose(field, str(name), present) for name in names} or set(present)
            kept = [pair for pair, name in zip(kept, present, strict=True) if name in wanted]
        return kept

    def moments(self, path: Path, episode: Episode) -> Iterator[Moment]:
        cell = self._cell(path, episode)
        house = self._run.suite.houses[cell.house]
        judge = Judge(house, cell, episode.seed, self._conditions.slip)
        named = failures_by_turn(episode)
        for index, turn in enumerate(episode.turns):
            correct = judge.correct()
            failures = named.get(index) or (() if turn.action.key in correct else (UNNAMED,))
            hopeless = None if correct else judge.beyond_repair()
            yield Moment(episode, path, index, failures, judge.situation(), hopeless)
            if judge.world.end or judge.step(turn.action) != turn.state:
                raise UserError(
                    f"{path}: turn {index} is not what the simulator makes of its action; "
                    f"check the run with `execstate replay {self.folder} --verify`"
                )

    def point(self, moment: Moment) -> Point:
        episode = moment.episode
        cell = self._cell(moment.path, episode)
        if episode.arm not in self._arms:
            self._arms[episode.arm] = self._unchanged_arm(episode.arm)
        if len(store.read_trace(moment.path).turns) != len(episode.turns):
            raise UserError(f"{moment.path}: damaged trace: its lines do not match its record")
        return Point(
            house=self._run.suite.houses[cell.house],
            cell=cell,
            arm=self._arms[episode.arm],
            seed=episode.seed,
            conditions=self._conditions,
            turn=moment.turn,
            failures=moment.failures,
            situation=moment.situation,
            stored=moment.path.read_bytes(),
        )

    def _cell(self, path: Path, episode: Episode) -> Cell:
        if episode.cell not in self._cells:
            raise UserError(f"{path}: cell {episode.cell!r} is not in the run's suite")
        return self._cells[episode.cell]

    def _unchanged_arm(self, name: str) -> Arm:
        arm, then = self._run.arm(name), self._run.manifest.arms[name].fingerprint
        now = arm.fingerprint
        if changed := [file for file in then | now if then.get(file) != now.get(file)]:
            raise UserError(
                f"arm {name} has changed since {self.folder} was run ({', '.join(changed)}), so "
                "its turns cannot be restored: fork with the version of execstate that ran it"
            )
        return arm


def _failures(reader: _Reader, settings: ForkSettings) -> tuple[list[Moment], list[Moment]]:
    wanted = settings.failure or DEFAULT_FAILURES
    found: list[Moment] = []
    others: Counter[str] = Counter()
    for path, episode in reader.select(settings):
        shown = [key for keys in failures_by_turn(episode).values() for key in keys]
        others.update(shown)
        if set(shown).intersection(wanted):
            found += [m for m in reader.moments(path, episode) if set(m.failures) & set(wanted)]
    if not found:
        counts = ", ".join(f"{key} ({count})" for key, count in sorted(others.items()))
        raise UserError(
            f"no turn of the chosen episodes of {reader.folder} shows {' or '.join(wanted)}; "
            + (f"--failure can take {counts}" if counts else "they show no other failure either")
        )
    left_out = [moment for moment in found if moment.beyond_repair]
    if len(left_out) == len(found):
        raise UserError(
            f"at every such turn the goal was already beyond repair ({left_out[0].beyond_repair}), "
            "so no action is correct there: fork an earlier turn with --turn"
        )
    # A larger limit keeps the turns, and so the matches and the paid calls, of a smaller one.
    found.sort(key=lambda moment: chance("fork", settings.limit_seed, *moment.identity))
    by_arm = defaultdict(list)
    for moment in found:
        if not moment.beyond_repair:
            by_arm[moment.episode.arm].append(moment)
    return [moment for moments in by_arm.values() for moment in moments[: settings.limit]], left_out


def _one_turn(reader: _Reader, settings: ForkSettings, turn: int) -> Moment:
    if settings.failure or settings.limit:
        raise UserError("--turn names one turn, so it takes no --failure or --limit")
    episodes = reader.select(settings)
    if not episodes:
        raise UserError(f"{reader.folder} holds no finished episode")
    for field in ("cell", "arm", "seed"):
        if len({getattr(episode, field) for _, episode in episodes}) > 1:
            raise UserError(f"--turn needs one episode, and {len(episodes):,} fit: give --{field}")
    moments = list(reader.moments(*episodes[0]))
    if turn >= len(moments):
        raise UserError(f"that episode has turns 0 to {len(moments) - 1}, and no turn {turn}")
    return moments[turn]


def _match(failures: Sequence[Moment], reader: _Reader, seed: int) -> list[Moment]:
    """For each failure, the likest healthy turn of its arm and family that is not yet taken."""
    groups = {(moment.episode.arm, moment.episode.family) for moment in failures}
    pools: dict[tuple[str, str], dict[tuple[str, ...], list[Moment]]] = {g: {} for g in groups}
    for path, episode in reader.episodes:
        if (pool := pools.get((episode.arm, episode.family))) is not None:
            for moment in reader.moments(path, episode):
                if not moment.failures:
                    pool.setdefault(moment.situation, []).append(moment)

    def unlikeness(one: tuple[str, ...], other: tuple[str, ...]) -> list[bool]:
        return [a != b for a, b in zip(one, other, strict=True)]

    matches = []
    for failure in failures:
        pool = pools[failure.episode.arm, failure.episode.family]
        gaps = {kind: unlikeness(kind, failure.situation) for kind in pool if pool[kind]}
        if least := min(gaps.values(), default=None):
            likest = [moment for kind in gaps if gaps[kind] == least for moment in pool[kind]]
            at_home = [m for m in likest if m.episode.house == failure.episode.house]
            match = min(at_home or likest, key=lambda m: chance("match", seed, *m.identity))
            pool[match.situation] = [m for m in pool[match.situation] if m is not match]
            matches.append(match)
    return matches


def _choose(field: str, name: str, present: list[str]) -> str:
    if field == "cell" and name.casefold() not in map(str.casefold, present):
        # There are too many cells to list.
        raise UserError(f"no cell is named {name!r}{did_you_mean(name, present)}")
    return choose(field, name, present)
