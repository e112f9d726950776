"""``--exchange``: the answers that lie in the user's folder, read once or as they come."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import orjson

from execstate.core.errors import UserError
from execstate.core.progress import say
from execstate.models import CallFailed, Completion, read_answers, setting_warnings
from execstate.runs.folder.history import History
from execstate.runs.folder.journal import Charge, Journal
from execstate.runs.settings import EngineSettings

REQUESTS_SUFFIX = ".requests.jsonl"
SECONDS_TO_SETTLE = 3.0
"""A file that has not changed for this long is no longer taken to be half written."""
_SECONDS_BETWEEN_LOOKS = 0.05
_ANSWER_SUFFIXES = (".jsonl", ".json", ".ndjson")
_FILES_NAMED = 3

Answers = dict[str, Completion | CallFailed]


@dataclass
class AnswerFiles:
    folder: Path
    settings: EngineSettings
    journal: Journal
    history: History

    def __post_init__(self) -> None:
        self._versions: dict[str, tuple[int, int]] = {}
        """The size and time of each file, when it was last read."""
        self._lines_read: set[int] = set()
        self._unused: dict[Path, tuple[float, str]] = {}
        """When a file was found to be of no use, and why."""
        self._named: set[str] = set()

    def collect(self) -> dict[str, CallFailed]:
        """Put the answers to pending requests in the journal. Returns the failed answers."""
        answers = self._read_changed_files(strict=True)
        answered = [id for id in answers if self._is_awaited(id)]
        warnings: set[str] = set()
        for id in answered:
            self.receive(id, answer := answers[id])
            if isinstance(answer, Completion):
                model = self.settings.for_role(self.history.exchanged[id].role)
                warnings.update(setting_warnings(model, answer))
        if answered:
            say(f"Read {len(answered):,} answers from {self.folder}")
        for warning in sorted(warnings):
            say(f"Warning: {warning}")
        if any(map(self._is_awaited, self.history.pending)) or not self.history.exchanged:
            self._name_unused_files(monotonic())
        return {id: answer for id, answer in answers.items() if isinstance(answer, CallFailed)}

    async def wait(self) -> Answers:
        """The next answers to pending requests, as soon as there is one."""
        while True:
            found = self._read_changed_files(strict=False)
            if answers := {id: answer for id, answer in found.items() if self._is_awaited(id)}:
                return answers
            self._name_unused_files(monotonic() - SECONDS_TO_SETTLE)
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    def receive(self, id: str, answer: Completion | CallFailed) -> Charge:
        del self.history.pending[id]
        place = self.history.exchanged[id]
        return self.journal.receive(id, place, answer, batch=self.settings.batch)

    def _is_awaited(self, id: str) -> bool:
        """The other shards of this division read their own answers."""
        if (shard := self.history.pending.get(id)) is None:
            return False
        division = f"/{self.settings.shard_numbers[1]}"
        return shard == self.settings.shard or not shard.endswith(division)

    def _read_changed_files(self, *, strict: bool) -> Answers:
        """With ``strict``, a ``.jsonl`` file that cannot be read is an error."""
        answers: Answers = {}
        for path in self._changed_files():
            self._unused.pop(path, None)
            if strict and not self._versions[path.name][0]:
                self._unused[path] = monotonic(), f"{path} is empty"
            try:
                found = self._read(path)
            except FileNotFoundError:  # It was renamed just now.
                continue
            except UserError as error:
                if strict and path.suffix.lower() == ".jsonl":
                    raise
                self._unused[path] = monotonic(), str(error)
                continue
            for id, answer in found.items():
                if id in self.history.exchanged and not isinstance(answers.get(id), Completion):
                    answers[id] = answer
        return answers

    def _changed_files(self) -> list[Path]:
        before, self._versions = self._versions, {}
        for file in os.scandir(self.folder):
            if not file.name.startswith(".") and file.is_file():
                with suppress(FileNotFoundError):
                    self._versions[file.name] = file.stat().st_size, file.stat().st_mtime_ns
        changed = (name for name, version in self._versions.items() if before.get(name) != version)
        return [self.folder / name for name in sorted(changed)]

    def _read(self, path: Path) -> Answers:
        if _holds_requests(path):
            return {}
        if path.suffix.lower() not in _ANSWER_SUFFIXES:
            raise UserError(f"{path}: its name does not end in .jsonl or .json")
        found = read_answers(self.settings, path, self._lines_read)
        if found.is_cut_short:
            self._unused[path] = monotonic(), f"{path}: its last line is cut short"
        elif found and not any(id in self.history.exchanged for id in found):
            ids = f"{len(found)} ids, such as {next(iter(found))[:60]!r}"
            self._unused[path] = monotonic(), f"{path}: no request of this run has any of its {ids}"
        return found

    def _name_unused_files(self, found_before: float) -> None:
        """The newest first. One that is written slowly is not named again after each piece."""
        due = [path for path, (time, _) in self._unused.items() if time <= found_before]
        causes = {path.name: self._unused.pop(path)[1] for path in due}
        names = [n for n in causes.keys() & self._versions.keys() if causes[n] not in self._named]
        self._named.update(causes.values())
        named = [causes[name] for name in sorted(names, key=lambda n: -self._versions[n][1])]
        more = [f"{len(named) - _FILES_NAMED} more files"] if named[_FILES_NAMED:] else []
        if named:
            say(f"Warning: not used: {'; '.join(named[:_FILES_NAMED] + more)}")


def _holds_requests(path: Path) -> bool:
    """Also the parts that a user has split a wave into, under any name."""
    with path.open("rb") as file, suppress(ValueError, TypeError):
        first = orjson.loads(file.readline().removeprefix(b"\xef\xbb\xbf"))
        return "body" in first and "response" not in first and "error" not in first
    return path.name.endswith(REQUESTS_SUFFIX)
