"""--exchange-wait: the run stays alive while a script answers its files."""

import json
import multiprocessing
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from execstate.core.messages import Request
from execstate.experiments.probe import probe
from execstate.models.builtin import answer
from execstate.models.wire import FIELD_AS_SENT
from execstate.runs import EngineSettings, execute
from tests.in_process import with_workers_in_process
from tests.runs.test_exchange import PRICED
from tests.runs.toys import PRELOADED, Chat, records, toy_work

pytestmark = pytest.mark.usefixtures("workers_in_process")

USAGE = {"prompt_tokens": 1000, "completion_tokens": 50}


class Script:
    """Sees each new file of requests once, as a user's script would."""

    def __init__(self, folder):
        self.folder, self.files, self.seen, self.open = folder, set(), Counter(), {}

    def look(self):
        time.sleep(0.002)
        for path in sorted(set(self.folder.glob("*.requests.jsonl")) - self.files):
            self.files.add(path)
            for line in map(json.loads, path.read_text().splitlines()):
                self.seen[line["custom_id"]] += 1
                self.open[line["custom_id"]] = line["body"]

    def line(self, id, text='{"word": "yes"}', status=200):
        del self.open[id]
        body = {"choices": [{"message": {"content": text}}], "usage": USAGE}
        return json.dumps({"custom_id": id, "response": {"status_code": status, "body": body}})

    def append(self, text, name="answers.jsonl"):
        with (self.folder / name).open("a") as file:
            file.write(text)


@pytest.fixture
def script(tmp_path):
    (tmp_path / "files").mkdir()
    return Script(tmp_path / "files")


@pytest.fixture
def waiting(tmp_path, script):
    """Starts a run of toy jobs on a thread. Gives its future outcome."""

    def start(work, exchange_wait=True, **more):
        more |= {"exchange": script.folder, "exchange_wait": exchange_wait, "out": tmp_path / "run"}
        settings = EngineSettings.load(model="openai/toy", workers=1, **PRICED | more)
        return thread.submit(execute, work, settings)

    with ThreadPoolExecutor(1) as thread:
        yield start


@dataclass(frozen=True)
class Logged(Chat):
    log: str = ""

    def run(self, ask):
        with Path(self.log).open("a") as file:
            print(self.name, file=file)
        return super().run(ask)


def test_half_written_and_failed_answers_are_got_over_and_no_job_starts_twice(
    waiting, script, tmp_path, capsys
):
    running = waiting(toy_work(1, job=Logged, max_calls=2, log=str(tmp_path / "log")))
    while not running.done():
        script.look()
        for id in list(script.open):
            is_first = len(script.seen) == len(script.open) + 1 == 2
            line = script.line(id, status=503 if is_first else 200)
            name, text = (f"{id}.json", f"[{line}]") if is_first else ("all.jsonl", f"{line}\n")
            script.append(text[:60], name)
            time.sleep(0.06)
            script.append(text[60:], name)
    outcome = running.result()
    assert outcome.complete and list(script.seen.values()) == [1] * 5
    assert (outcome.cost, outcome.unconfirmed_cost) == (pytest.approx(4 * 0.011), 0)
    assert len((tmp_path / "log").read_text().split()) == 2
    assert "Warning" not in capsys.readouterr().err


def test_a_file_that_stays_unreadable_is_named_and_read_once_it_is_mended(
    waiting, script, capsys, monkeypatch
):
    monkeypatch.setattr("execstate.runs.calls.answer_files.SECONDS_TO_SETTLE", 0)
    running, said = waiting(toy_work(1, "a", max_calls=1)), ""
    while not script.open:
        script.look()
    script.append("Sure!\n")
    while "answers.jsonl, line 1: not JSON" not in (said := said + capsys.readouterr().err):
        assert not running.done()
        time.sleep(0.01)
    (script.folder / "answers.jsonl").write_text(script.line(*script.open))
    assert running.result().complete


@pytest.mark.parametrize("first_cap", [0.1, 1])
def test_the_cap_holds_while_answers_trickle_in(waiting, script, first_cap):
    """A call costs 0.0015, and 0.025 or more at worst. The first start only writes a wave."""
    work, prices = toy_work(6, "a", max_calls=2), {"output_price": 10, "max_output_tokens": 2000}
    asked = waiting(work, exchange_wait=False, max_cost=first_cap, **prices).result().pending
    running = waiting(work, max_cost=0.1, **prices)
    while not running.done():
        script.look()
        answered = len(script.seen) - len(script.open)
        assert len(script.seen) <= asked or answered * 0.0015 + len(script.open) * 0.025 <= 0.1
        if script.open:
            script.append(script.line(next(iter(script.open))) + "\n")
            time.sleep(0.02)
    outcome = running.result()
    assert outcome.complete and list(script.seen.values()) == [1] * 12
    assert (outcome.cost, outcome.unconfirmed_cost) == (pytest.approx(12 * 0.0015), 0)


def as_builtin(body):
    body = json.loads(json.dumps(body).replace(FIELD_AS_SENT, "reasoning"))
    system, user = (message["content"] for message in body["messages"])
    parts = (user,) if isinstance(user, str) else tuple(part["text"] for part in user)
    schema = body["response_format"]["json_schema"]["schema"]
    return answer(Request("policy", system, parts, schema, body["seed"])).text


def test_a_probes_writes_go_on_past_open_questions_a_ctrl_c_and_a_kill(
    script, small_suite, tmp_path
):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(PRELOADED)
    usual = {"suite": small_suite, "families": "restore", "arms": "mem", "workers": 1}
    free = probe(**usual, out=tmp_path / "free").folder
    usual |= {"model": "openai/relay", "observe": "captions", "out": tmp_path / "run"}
    usual |= {"exchange": script.folder, "exchange_wait": True}
    [result] = records(free)
    writes, written = result["decisions"][-1]["turn"], 0

    def answer_requests(*, questions):
        script.look()
        ids = [id for id, body in script.open.items() if ("task_type" in str(body)) == questions]
        script.append("".join(script.line(id, as_builtin(script.open[id])) + "\n" for id in ids))
        return len(ids)

    for stop, until in ((signal.SIGINT, 2), (signal.SIGKILL, 4), (None, writes)):
        invocation = processes.Process(target=with_workers_in_process, args=[probe], kwargs=usual)
        invocation.start()
        try:
            while written < until:
                assert invocation.is_alive()
                written += answer_requests(questions=False)
            assert script.open, "the questions so far have no answers"
            if stop:
                os.kill(invocation.pid, stop)
                invocation.join()
            while invocation.is_alive():
                answer_requests(questions=True)
        finally:
            invocation.kill()
    assert invocation.exitcode == 0
    assert list(script.seen.values()) == [1] * (writes + len(result["decisions"]))
    answers = [[d["answer"] for d in records(run)[0]["decisions"]] for run in (free, usual["out"])]
    assert answers[0] == answers[1]
