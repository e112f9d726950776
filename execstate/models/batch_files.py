"""Requests and answers as the lines of OpenAI batch files, for any model. Needs no key."""

import json
from contextlib import suppress
from pathlib import Path

from execstate.core.errors import UserError
from execstate.core.messages import Request
from execstate.models.base import Completion
from execstate.models.faults import CallFailed
from execstate.models.options import ModelOptions
from execstate.models.providers.batch_api import Answers
from execstate.models.providers.openai import OpenAI

_FORM = '{"custom_id": ID, "response": {"body": {"choices": [{"message": {"content": TEXT}}]}}}'


class FileAnswers(Answers):
    is_cut_short = False
    """The last line is not whole, perhaps since it is still being written."""


def exchange_line(options: ModelOptions, id: str, request: Request) -> bytes:
    """One line of a file that ``vllm run-batch`` takes, with its line break."""
    return OpenAI(options).batch_api().line(id, request)


def read_answers(options: ModelOptions, path: Path, known: set[int] | None = None) -> FileAnswers:
    """A file of results by id. Raises ``UserError``, naming the line, if one is no answer.

    Lines whose hashes are ``known`` are skipped, and the others' are added. So a file that grows
    can be read again and again.
    """
    dialect = OpenAI(options).batch_api()
    answers, hashes = FileAnswers(), set()
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), errors="replace")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    unit, lines = "line", text.split("\n")
    with suppress(ValueError, RecursionError):  # One list of answers, or one over several lines.
        if isinstance(whole := json.loads(text), list):
            unit, lines = "answer", list(map(json.dumps, whole))
        else:
            lines = [json.dumps(whole)]
    for number, line in enumerate(lines, 1):
        if not (line := line.strip("\ufeff \t\r")) or (known and hash(line) in known):
            continue
        place = f"{path}, {unit} {number}"
        try:
            found = dialect.answers([json.loads(line)])
        except (json.JSONDecodeError, RecursionError) as error:
            if number == len(lines) and line.startswith("{"):
                answers.is_cut_short = True
                break
            raise UserError(f"{place}: not JSON ({getattr(error, 'msg', 'too deep')})") from None
        except (LookupError, TypeError, AttributeError):
            raise UserError(f"{place}: an answer has the form {_FORM}") from None
        for id, answer in found.items():
            if isinstance(answer, CallFailed) and answer.detail.startswith("unreadable"):
                raise UserError(f"{place}: an answer has the form {_FORM}")
            if not isinstance(answers.get(id), Completion):
                answers[id] = answer
        hashes.add(hash(line))
    if known is not None:
        known |= hashes
    return answers
