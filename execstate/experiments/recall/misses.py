"""Listing the misses of a recall folder, and showing any answer with the memory behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from execstate.audit.text import choose, printable
from execstate.core.errors import UserError
from execstate.core.store import Json, frame_path, read_trace, trace_name
from execstate.experiments.recall.results import AskedQuestion, RecallResult, read_results


@dataclass(frozen=True)
class AnswerRecord:
    """One question under one arm."""

    folder: Path
    result: RecallResult
    asked: AskedQuestion

    def memory(self) -> list[str | Path]:
        """What the memory showed: text, and the file of each picture."""
        name = trace_name(self.result.cell, self.result.arm, self.result.seed)
        lines = read_trace(self.folder / name).turns
        [shown] = [x["shown"] for x in lines if x.get("question") == self.asked.question.id]
        return [p if isinstance(p, str) else frame_path(self.folder, p["image"]) for p in shown]

    def to_json(self) -> Json:
        return {"arm": self.result.arm, **self.asked.model_dump(mode="json")}

    def __str__(self) -> str:
        question, verdict = self.asked.question, self.asked.cause or "right"
        columns = f"{question.id}  {self.result.arm:9} {question.kind:11} {verdict:12}"
        return printable(f"{columns} {question.text}")

    def describe(self) -> str:
        question, answer = self.asked.question, self.asked.answer
        memory = "".join(map(str, self.memory())).strip() or "(empty)"
        lines = [
            str(self),
            f"Expected:  {question.expected}",
            f"Answered:  {answer or 'nothing usable'}",
            f"Reasoning: {answer.reasoning if answer else ''}",
            "Memory shown:",
            *(f"  {line}" for line in memory.splitlines()),
        ]
        return "\n".join(map(printable, lines))


def find_misses(folder: str | Path, arms: Sequence[str] = ()) -> list[AnswerRecord]:
    """Every question that was missed, under these arms or all.

    Each has one of these causes:

    - ``never_stored``: the memory would not have shown the fact at any time.
    - ``evicted``: it would have shown it earlier, but the fact was dropped or overwritten.
    - ``misread``: it showed the fact, or only the skill was wrong.
    - ``invented``: the model did not abstain on an object that was never seen.
    - ``unusable``: two replies could not be read.
    - ``unknown``: the cause rests on text that rules cannot read, such as a real model's summary.
    """
    return [case for case in _cases(folder, arms) if not case.asked.right]


def find_question(
    folder: str | Path, question: str, arms: Sequence[str] = ()
) -> list[AnswerRecord]:
    """One question, such as ``recall-007/3``, under these arms or all."""
    found = [case for case in _cases(folder, arms) if case.asked.question.id == question.lower()]
    if not found:
        raise UserError(f"{folder} has no answer to a question {question!r}; see --misses for ids")
    return found


def _cases(folder: str | Path, arms: Sequence[str]) -> list[AnswerRecord]:
    results = read_results(folder)
    found = dict.fromkeys(result.arm for result in results)
    kept = {choose("arm", arm, found) for arm in arms or found}
    return [
        AnswerRecord(Path(folder), r, asked) for r in results if r.arm in kept for asked in r.asked
    ]
