"""Finds the episodes in the printed output of a ReAct agent in a text world."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from execstate.core.jsonfiles import open_text, read_objects
from execstate.importers.summary import Summary

MAX_LINE_CHARACTERS = 1_000_000
_OTHER = "other lines (progress bars, warnings, prompts)"
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\ufeff")
_NUMBER_WORDS = {"one": 1, "an": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
# A logger's stamp or the end of a progress bar may stand before a numbered line.
_LABELLED = re.compile(
    r"(?:[^>]{0,200}?\b(?=\w+ \d+:))?"
    r"(?P<label>act|action|obs|observation|thought|think)(?: (?P<number>\d+))?:\s*(?P<text>.*)",
    re.IGNORECASE,
)
_REPLY = re.compile(r"nothing happens|ok\b|you |on the |the |this |there's |available c", re.I)
_ROOM = re.compile(r"you are in the middle of a room\.", re.IGNORECASE)
_TASK = re.compile(r"your task is to: *([^\"\\]{1,300})$", re.IGNORECASE)
_GAME = re.compile(r"\b((?:pick|look)_\w{1,40}-[\w-]{1,80}-(\d+))[/\\](trial_T[\d_]+)")
_EXAMPLES = re.compile(r"\bhere (?:are|is) (\w+ )?examples?\b", re.IGNORECASE)
_MODEL_OUTPUT = re.compile(r"-{3}[\w ]{0,30}output (start|end)-{3}", re.IGNORECASE)
_OUTCOME = re.compile(
    r"\d+ r \(?(?P<reward>true|false|[\d.]+)\b|status: (?P<status>ok|fail)\b"
    r"|(?:result: task success|you won)!",
    re.IGNORECASE,
)
_KILLED = re.compile(
    r"\*\*\* JOB \d+ .{0,80}CANCELLED|^Traceback \(most|^KeyboardInterrupt|^Killed"
)


@dataclass
class Transcript:
    """One episode as printed. A step is a command, or a thought, and the reply to it."""

    room: str
    task: str
    line: int = 0
    game: str | None = None
    model: str | None = None
    steps: list[tuple[str, str]] = field(default_factory=list)
    logged_success: bool | None = None
    interrupted: bool = False  # there are signs that it did not run to its end
    labelled: bool = False  # its steps are `Act` and `Obs` lines, so `>` lines only quote


def read_transcripts(path: Path, summary: Summary) -> Iterator[Transcript]:
    """Stream a log's episodes, and count in ``summary`` what is passed over."""
    reader = _LineReader(summary)
    for number, line in enumerate(_lines(path), 1):
        if line := _COLOURS.sub("", line).strip():
            yield from reader.read(number, line)
    yield from reader.close()


def _lines(path: Path) -> Iterable[str]:
    if path.suffix.lower() == ".ipynb":
        for _, notebook in read_objects(path):
            for cell in notebook.get("cells", ()):
                printed = ("".join(out.get("text", "")) for out in cell.get("outputs", ()))
                yield from "".join(printed).splitlines()
        return
    with open_text(path, errors="replace") as file:
        yield from iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")


def _ends_a_game(line: str) -> bool:
    return bool(_GAME.search(line) or _KILLED.search(line) or _OUTCOME.match(line))


class _LineReader:
    def __init__(self, summary: Summary) -> None:
        self._skipped = summary.skipped
        self._current: Transcript | None = None
        self._command: str | None = None  # awaiting its reply
        self._room = ""
        self._game: str | None = None
        self._model: str | None = None
        self._examples_left = 0
        self._in_example = self._in_model_output = self._prompted = False
        self._states_failures = False

    def read(self, number: int, line: str) -> Iterator[Transcript]:
        current = self._current
        if bound := _MODEL_OUTPUT.search(line):
            self._in_model_output = bound[1].lower() == "start"
            self._examples_left, self._in_example = 0, False
        elif line.startswith(">"):
            if current and not (current.labelled or self._in_example or self._in_model_output):
                self._take_command(line[1:].strip())
        elif (step := _LABELLED.match(line)) and step["number"] != "0":
            if current and not self._in_example and not self._in_model_output:
                self._take_labelled(current, step["label"].lower(), step["text"], step["number"])
        elif current and self._command is not None and self._is_reply(current, line):
            current.steps.append((self._command, line))
            self._command = None
        elif current and current.labelled and self._command and not _ends_a_game(line):
            self._skipped[_OTHER] += 1  # A model's further lines may look like anything.
        elif task := _TASK.search(line):
            if room := _ROOM.search(line):
                self._room = line[room.start() : task.start()].strip()
            yield from self._begin(Transcript(self._room, task[1].strip(), number))
        elif room := _ROOM.search(line):
            self._room = line[room.start() :]
        elif examples := _EXAMPLES.search(line):
            self._examples_left = _NUMBER_WORDS.get((examples[1] or "").strip().lower(), -1)
            self._prompted = True
        elif line.lower().startswith("here is the task"):
            self._examples_left, self._prompted = 0, True
        elif (game := _GAME.search(line)) and "skipping" not in line.lower():
            self._in_model_output = False
            if current and current.game != f"{game[1]}/{game[3]}":
                yield from self.close()
            if not self._current:
                self._game = f"{game[1]}/{game[3]}"
        elif current and not self._in_model_output and (outcome := _OUTCOME.match(line)):
            stated = (outcome["reward"] or outcome["status"] or "ok").lower()
            current.logged_success = stated not in ("false", "fail") and bool(stated.strip("0."))
            self._states_failures |= bool(outcome["reward"] or outcome["status"])
            yield from self.close()
        elif line.lower().startswith("model name:"):
            self._model = line.partition(":")[2].strip()
        elif current and _KILLED.search(line):
            current.interrupted = True
        else:
            self._skipped[_OTHER] += 1

    def _is_reply(self, current: Transcript, line: str) -> bool:
        opens_a_game = _ROOM.match(line) and (self._command or "").lower() != "look"
        return bool(_REPLY.match(line)) and not current.labelled and not opens_a_game

    def _take_command(self, command: str) -> None:
        assert self._current
        if self._command and self._command.lower().startswith("think"):  # printed without its OK
            self._current.steps.append((self._command, "OK."))
        self._command = command

    def _take_labelled(
        self, current: Transcript, label: str, text: str, number: str | None
    ) -> None:
        if label in ("act", "action"):
            if not current.labelled and number == "1":  # what came before was a printed prompt
                current.steps, self._command = [], None
            current.labelled |= not current.steps
            current.interrupted = self._prompted = False
            self._take_command(text)
        elif label in ("thought", "think"):
            if number or not current.labelled or self._command is None:
                current.steps.append((f"think: {text}", "OK."))
        elif self._command is not None:
            current.steps.append((self._command, text))
            self._command = None

    def _begin(self, found: Transcript) -> Iterator[Transcript]:
        current = self._current
        self._in_example = self._examples_left != 0
        if self._in_example:
            self._examples_left -= 1
            self._skipped["worked examples in printed prompts"] += 1
        elif (
            current and self._prompted and (current.room, current.task) == (found.room, found.task)
        ):
            if not current.labelled:  # The prompt quotes the episode so far, from its start.
                current.steps, self._command = [], None
        elif not (current and self._in_model_output):
            yield from self.close()
            found.game, found.model, self._game = self._game, self._model, None
            self._current = found
        self._prompted &= self._in_example

    def close(self) -> Iterator[Transcript]:
        if current := self._current:
            # The script that names its games and numbers its steps also prints every reward.
            owes_outcome = self._states_failures or (current.game and current.labelled)
            if current.logged_success is None:
                current.interrupted |= bool(owes_outcome or self._command or not current.steps)
            else:
                current.interrupted = False
            yield current
        self._current = self._command = None
