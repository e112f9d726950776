"""--exchange, on toy jobs."""

import itertools
import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from execstate.core.errors import UserError
from execstate.core.messages import Image
from execstate.runs import EngineSettings, cost_report, execute
from tests.runs.toys import Chat, Twin, echo, records, toy_run, toy_work

pytestmark = pytest.mark.usefixtures("workers_in_process")

PRICED = {"input_price": 1, "output_price": 200, "max_output_tokens": 100}
ONE_CALL = toy_work(1, max_calls=1)


def answer_file(requests, skip=0, failing=(), usage=True):
    """Answer a wave as `vllm run-batch` would, but for its first lines."""
    lines = []
    for line in itertools.islice(map(json.loads, requests.read_text().splitlines()), skip, None):
        text = line["body"]["messages"][-1]["content"][0]["text"]
        body = {"choices": [{"message": {"content": json.dumps({"word": f"after {text[-30:]}"})}}]}
        if usage:
            body["usage"] = {"prompt_tokens": 1000, "completion_tokens": 50}
        response = {"status_code": 200, "body": body}
        if text.startswith(failing):
            response = {"status_code": 413, "body": {"error": {"message": "too large"}}}
        lines.append(json.dumps({"custom_id": line["custom_id"], "response": response}) + "\n")
    requests.with_name(requests.name.replace("requests", "answers")).write_text(
        "".join(lines[::-1])
    )
    return len(lines)


@pytest.fixture
def exchanged(tmp_path):
    """Start once, with no key and no server. Gives the outcome and the newest wave."""

    def start(work=None, **more):
        folders = {"exchange": tmp_path / "files", "out": tmp_path / "run"}
        settings = EngineSettings.load(model="openai/toy", workers=1, **folders | PRICED | more)
        outcome = execute(work or toy_work(), settings)
        return outcome, max(folders["exchange"].glob("*.requests.jsonl"))

    return start


def test_answers_come_back_in_files_and_missing_ones_stay_pending(exchanged, server, tmp_path):
    server.answer = echo
    live = records(toy_run(server, tmp_path / "live").folder)
    outcome, first = exchanged()
    assert (outcome.pending, outcome.cost, outcome.complete) == (6, 0, False)
    assert exchanged()[1] == first, "no answer, so no new wave"
    answered = answer_file(first, skip=1)
    outcome, wave = exchanged()
    assert first.read_text().splitlines()[0] in wave.read_text()
    while outcome.pending:
        answered += answer_file(wave)
        outcome, wave = exchanged()
    assert records(outcome.folder) == live and answered == 24
    assert outcome.cost == pytest.approx(24 * 0.011)


def test_a_failed_answer_ends_its_episode_and_a_shared_request_is_written_once(exchanged):
    work, asked = toy_work(2, job=Twin, max_calls=3), []
    outcome, wave = exchanged(work)
    while outcome.pending:
        asked.append(answer_file(wave, failing="c1"))
        outcome, wave = exchanged(work)
    assert asked == [2, 1, 2] and (outcome.finished, outcome.errors) == (2, 2)


def test_a_second_try_that_is_out_is_not_doubled_when_the_failed_line_is_deleted(exchanged):
    def ids(wave):
        return {json.loads(line)["custom_id"] for line in wave.read_text().splitlines()}

    _, first = exchanged(ONE_CALL)
    busy = {"status_code": 503, "body": {"error": {"message": "busy"}}}
    lines = [json.dumps({"custom_id": id, "response": busy}) for id in ids(first)]
    (failed := first.with_name("failed.jsonl")).write_text("\n".join(lines))
    _, second = exchanged(ONE_CALL)
    retries = ids(second)
    assert retries.isdisjoint(ids(first))
    failed.unlink()
    assert ids(exchanged(ONE_CALL)[1]) == retries


def test_a_wave_in_files_fits_in_the_cap(exchanged):
    outcome, wave = exchanged(toy_work(9, max_calls=1), max_cost=0.1)
    answered = 0
    while outcome.pending:
        answered += answer_file(wave)
        outcome, wave = exchanged(toy_work(9, max_calls=1), max_cost=0.1)
    assert outcome.capped and 0 < outcome.finished == answered <= 0.1 / 0.011


def test_what_one_run_has_pending_comes_out_of_a_cap_that_it_shares(tmp_path):
    def start(name):
        folders = {"exchange": tmp_path / "files", "out": tmp_path / "all" / name}
        settings = EngineSettings.load(
            model="openai/toy", workers=1, max_cost=0.1, **folders, **PRICED
        )
        return execute(toy_work(1, "abc", max_calls=1), settings, within=tmp_path / "all")

    assert (start("first").pending, start("second").pending) == (3, 0)


def test_another_run_on_the_same_folder_gets_none_of_the_first_ones_answers(
    exchanged, tmp_path, capsys
):
    answer_file(exchanged(ONE_CALL)[1])
    assert exchanged(ONE_CALL)[0].complete
    for _ in range(2):
        second, wave = exchanged(ONE_CALL, out=tmp_path / "second")
        assert (second.finished, second.pending, wave.name) == (0, 2, "wave-0002.requests.jsonl")
    assert "no request of this run has any of its 2 ids" in capsys.readouterr().err


@pytest.mark.parametrize("out", ["run", None])
def test_a_setting_that_is_dropped_while_a_wave_is_out_is_named(
    exchanged, out, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    answer_file(exchanged(ONE_CALL, thinking="low", out=out)[1])
    with pytest.raises(UserError, match="--thinking was low, now not set"):
        exchanged(ONE_CALL, out=out)
    assert exchanged(ONE_CALL, thinking="low", out=out)[0].complete


def test_answers_with_no_usage_are_charged_their_worst_case(exchanged):
    work, answered = toy_work(9, "a", max_calls=1), 0
    outcome, wave = exchanged(work, max_cost=0.1)
    while outcome.pending:
        answered += answer_file(wave, usage=False)
        outcome, wave = exchanged(work, max_cost=0.1)
    assert outcome.capped and 0 < answered == outcome.finished
    assert answered * 0.02 < cost_report(outcome.folder).unconfirmed <= 0.1


def test_going_live_reads_the_answers_first_and_keeps_the_rest_reserved(exchanged, server):
    work = toy_work(2, max_calls=1)
    first, wave = exchanged(work)
    answer_file(wave, skip=1)
    assert toy_run(server, first.folder, work, max_cost=0.06, **PRICED).capped
    assert server.calls == [], "three answers cost 0.033, and the fourth may cost 0.02"
    outcome = toy_run(server, first.folder, work, max_cost=0.3, **PRICED)
    assert outcome.complete and server.replies == 1
    assert cost_report(first.folder).reserved == pytest.approx(outcome.unconfirmed_cost) != 0
    answer_file(wave)
    late = toy_run(server, first.folder, work, **PRICED)
    assert (late.cost, late.unconfirmed_cost) == (pytest.approx(outcome.cost + 0.011), 0)


def as_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("answers.json", lambda asked, answers: as_lines(answers)),
        ("answers.JSON", lambda asked, answers: json.dumps(answers, indent=1)),
        ("out.jsonl", lambda asked, answers: as_lines(map(dict.__or__, asked, answers))),
    ],
)
def test_answers_are_read_as_people_save_them(exchanged, name, write):
    wave = exchanged(ONE_CALL)[1]
    answer_file(wave)
    usual = wave.with_name("wave-0001.answers.jsonl")
    asked, answers = ([*map(json.loads, path.read_text().splitlines())] for path in (wave, usual))
    usual.unlink()
    wave.with_name(name).write_text(write(asked, answers[::-1]))
    wave.with_name("config.json").write_text('{"gpus": 4}')
    assert exchanged(ONE_CALL)[0].complete


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("answers.txt", "{}", ": its name does not end in .jsonl or .json"),
        ("answers.jsonl", '{"custom_id": "', ": its last line is cut short"),
        ("answers.jsonl", "", " is empty"),
    ],
)
def test_a_file_that_is_not_read_is_named(exchanged, capsys, name, text, cause):
    exchanged(ONE_CALL)[1].with_name(name).write_text(text)
    assert exchanged(ONE_CALL)[0].pending == 2
    assert name + cause in capsys.readouterr().err


@dataclass(frozen=True)
class Album(Chat):
    """Each request shows all the frames so far. Drawing one adds its id to the file ``log``."""

    log: str = ""

    def draw(self, turn):
        with Path(self.log).open("a") as file:
            print(turn, file=file)
        return f"pixels {turn}".encode()

    def request(self, turn, said):
        frames = (Image(f"f{n}", lambda n=n: self.draw(n)) for n in range(turn + 1))
        return replace(super().request(turn, said), parts=(f"turn {turn}", *frames))


def test_no_start_draws_what_an_earlier_one_drew(exchanged, tmp_path):
    work = toy_work(1, "a", job=Album, max_calls=3, log=str(tmp_path / "drawn"))
    for _ in range(3):
        answer_file(wave := exchanged(work)[1])
    assert (tmp_path / "drawn").read_text().split() == ["0", "1", "2"]
    assert wave.read_text().count("data:image/jpeg;base64,cGl4ZWxzI") == 3
