"""What can be replayed: a run folder, or a file of episode records from any simulator."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from execstate.audit.reading import Origin, read_with_origins
from execstate.audit.text import arm_order, narrow, printable
from execstate.core import store
from execstate.core.completion import why_empty
from execstate.core.errors import UserError, naming_field
from execstate.core.events import Event
from execstate.core.jsonfiles import read_objects
from execstate.core.migrations import event_of_0_2
from execstate.core.record import Episode
from execstate.core.seeding import digest
from execstate.experiments.probe.results import ProbedDecision
from execstate.replay.image_files import check_image_names
from execstate.replay.lines import TraceSummary, TraceTurn
from execstate.runs.folder.claiming import SUITE
from execstate.runs.folder.reference import find_run
from execstate.runs.folder.stored import StoredRun, open_run

if TYPE_CHECKING:
    from execstate.audit.scoring import Scored
    from execstate.core.house import House
    from execstate.oracle_plan.house_files import HouseFolder

PathLike = str | os.PathLike[str]


class EpisodeId(NamedTuple):
    """An episode's identity. ``key`` names it within its source, and is safe in a path or URL."""

    key: str
    model: str
    family: str
    cell: str
    arm: str
    seed: int
    house: str | None

    def __str__(self) -> str:
        return printable(f"cell {self.cell}, arm {self.arm}, seed {self.seed}")


@dataclass(frozen=True)
class Selection:
    """A choice of episodes. An empty field keeps all."""

    families: Sequence[str] = ()
    cells: Sequence[str] = ()
    arms: Sequence[str] = ()
    seeds: Sequence[int] = ()
    models: Sequence[str] = ()

    def given(self) -> dict[str, Sequence[str | int]]:
        """The names that narrow the episodes, by the episode's field."""
        fields: dict[str, Sequence[str | int]] = {
            "model": self.models,
            "family": self.families,
            "cell": self.cells,
            "arm": self.arms,
            "seed": self.seeds,
        }
        return {field: names for field, names in fields.items() if names}

    def flags(self) -> list[str]:
        """The same choice as command-line flags."""
        return [f"--{field} {name}" for field, names in self.given().items() for name in names]

    def of(self, episodes: Sequence[EpisodeId]) -> list[EpisodeId]:
        """Names match in any letter case, and one that matches nothing is an error."""
        return narrow(episodes, **self.given())


EVERYTHING = Selection()


@dataclass(frozen=True)
class StoredEpisode:
    """One episode as it was stored. An outside record has no summary and no lines."""

    episode: Episode
    summary: TraceSummary | None = None
    lines: Sequence[TraceTurn] = ()
    answers: Sequence[ProbedDecision] | None = None
    """Only a probe has these, and its episode is the oracle's."""


class ReplaySource:
    def __init__(self, path: PathLike) -> None:
        self.path = find_run(path)
        if not self.path.exists():
            raise UserError(f"{self.path}: no such run folder or file of records")
        self.run = open_run(self.path) if self.path.is_dir() else None
        if self.run and self.run.manifest.kind == "recall":
            raise UserError(
                f"{self.path} holds a read phase, which has no turns to replay: "
                "use `execstate recall`"
            )
        self._traces: dict[str, Path] = {}

    def __reduce__(self) -> tuple[type["ReplaySource"], tuple[Path]]:
        return ReplaySource, (self.path,)

    @property
    def is_fork(self) -> bool:
        return self.run is not None and self.run.manifest.kind == "fork"

    @property
    def is_probe(self) -> bool:
        return self.run is not None and self.run.manifest.kind == "probe"

    @property
    def is_empty(self) -> bool:
        """A run folder in which no episode has finished yet."""
        return self.run is not None and not store.trace_paths(self.path)

    @property
    def image_folder(self) -> Path:
        """Where the image files that a file of records names must lie."""
        return self.path.resolve().parent

    def refuse_probe(self, purpose: str) -> None:
        if self.is_probe:
            raise UserError(f"{purpose} needs a run folder: in {self.path}, the oracle acted")

    def require_run(self, purpose: str) -> StoredRun:
        if self.run is None:
            raise UserError(
                f"{purpose} needs a run folder: {self.path} is a file of records, "
                "which holds no house or replies"
            )
        return self.run

    def key(self, origin: Origin, episode: "Episode | Scored") -> str:
        """A hash of the episode's identity, so links still work after the file is rewritten."""
        if self.run and origin.file:
            return _trace_key(origin.file)
        return digest(episode.model, episode.family, episode.cell, episode.arm, episode.seed)

    def has(self, key: str) -> bool:
        if self.run is None:
            return key in self._records
        if key not in self._traces:  # The run may have grown.
            self._traces = {_trace_key(path): path for path in store.trace_paths(self.path)}
        return key in self._traces

    def trace_path(self, key: str) -> Path:
        if not self.has(key):
            raise UserError(f"a trace has gone from {self.path} while it was being read")
        return self._traces[key]

    def select(self, selection: Selection = EVERYTHING) -> list[EpisodeId]:
        """The chosen episodes, with those of one house and one cell together."""
        found = [] if self.is_empty else selection.of(self._episode_ids(selection.cells))
        if not found:
            raise why_empty(self.path)
        return sorted(found, key=lambda e: (e.house or "", e.cell, e.seed, arm_order(e.arm)))

    def select_one(self, selection: Selection) -> EpisodeId:
        """The single chosen episode. Where no seed is named, it is the lowest."""
        found = self.select(selection)
        for field in ("model", "family", "cell", "arm", *(["seed"] if selection.seeds else [])):
            if len(names := dict.fromkeys(str(getattr(e, field)) for e in found)) > 1:
                listed = printable(", ".join(list(names)[:12]))
                raise UserError(f"choose one episode with --{field}; found: {listed}")
        return found[0]

    def load(self, key: str) -> StoredEpisode:
        if self.run is None:
            return StoredEpisode(self._records[key])
        path = self.trace_path(key)
        trace = store.read_trace(path)
        record = trace.summary.get("episode", {}) if self.is_probe else trace.record
        recorded = parse_trace(path, replace(trace, record=record))
        release = self.run.manifest.versions.get("execstate")
        if release != "0.1.0":  # That release sent its requests as they are stored.
            _restore_calls_as_sent(recorded)
        if release == "0.2.0":
            _restore_events(record, recorded.lines)
        if not self.is_probe:
            return recorded
        return replace(recorded, answers=[ProbedDecision(**d) for d in trace.record["decisions"]])

    def record(self, key: str) -> Episode:
        """Quicker than `load`, as it reads one line."""
        return self._records[key] if self.run is None else self._record_of(self.trace_path(key))

    def house(self, name: str | None) -> "House | None":
        return self._houses.find(name) if self.run and name else None

    def needs_users_code(self, cell: str) -> bool:
        """Whether simulating the cell would run a user's mechanism that the folder stores."""
        mechanisms = self._cells.get(cell, {}).get("mechanisms")
        return bool(mechanisms and mechanisms.get("own"))

    def _episode_ids(self, cells: Sequence[str]) -> list[EpisodeId]:
        if self.run is None:
            return [_episode_id(key, episode) for key, episode in self._records.items()]
        paths = store.trace_paths(self.path)
        folders = {store.safe_name(cell) for cell in cells}
        if folders and folders <= {path.parent.name for path in paths}:
            paths = [path for path in paths if path.parent.name in folders]
        return [_episode_id(_trace_key(p), self._record_of(p)) for p in paths]

    def _record_of(self, path: Path) -> Episode:
        if self.is_probe:
            return _episode(path, store.read_lines(path, 2)[1].get("episode", {}))
        return _episode(path, store.read_lines(path, 1)[0])

    @cached_property
    def _records(self) -> dict[str, Episode]:
        records, folder = {}, self.image_folder
        for origin, episode in read_with_origins(self.path):
            check_image_names(folder, episode, origin)
            records[self.key(origin, episode)] = episode
        return records

    @cached_property
    def _cells(self) -> dict[object, store.Json]:
        """As they are written. Loading them as a suite would simulate each one."""
        from execstate.oracle_plan.files import CELLS_FILE

        cells = read_objects(self.path / SUITE / CELLS_FILE) if self.run else ()
        return {fields.get("id"): fields for _, fields in cells}

    @cached_property
    def _houses(self) -> "HouseFolder":
        from execstate.oracle_plan.files import HOUSES_FOLDER
        from execstate.oracle_plan.house_files import HouseFolder

        return HouseFolder(self.path / SUITE / HOUSES_FOLDER)


def parse_trace(path: Path, trace: store.Trace) -> StoredEpisode:
    episode = _episode(path, trace.record)
    with naming_field(f"{path}, line 2: damaged trace"):
        summary = TraceSummary.model_validate(trace.summary)
    lines = []
    for number, line in enumerate(trace.turns, 3):
        with naming_field(f"{path}, line {number}: damaged trace"):
            lines.append(TraceTurn.model_validate(line))
    if len(lines) != len(episode.turns):
        raise UserError(
            f"{path}: damaged trace: its record has {len(episode.turns)} turns, "
            f"but {len(lines)} lines follow its summary"
        )
    return StoredEpisode(episode, summary, lines)


def _restore_calls_as_sent(recorded: StoredEpisode) -> None:
    for line in recorded.lines:
        line.calls = [call.as_sent() for call in line.calls]
    if summary := recorded.summary:
        summary.unfinished_calls = [call.as_sent() for call in summary.unfinished_calls]
        summary.failed_request = summary.failed_request and summary.failed_request.as_sent()


def _restore_events(record: store.Json, lines: Sequence[TraceTurn]) -> None:
    before = record["start"]
    for turn, line in zip(record["turns"], lines, strict=True):
        if line.event is None and (event := event_of_0_2(before, turn)):
            line.event = Event.model_validate(event)
        before = turn["state"]


def _episode(path: Path, record: store.Json) -> Episode:
    with naming_field(f"{path}, line 1"):
        return Episode.model_validate(record)


def _episode_id(key: str, e: Episode) -> EpisodeId:
    return EpisodeId(key, e.model, e.family, e.cell, e.arm, e.seed, e.house)


def _trace_key(path: Path) -> str:
    return digest(path.parts[-2:])
