"""In waves, a probe and a read phase ask together what depends on no answer."""

from collections import Counter
from pathlib import Path

import pytest

from execstate.agent import ahead
from execstate.core import store
from execstate.experiments.probe import probe
from execstate.experiments.recall import recall
from execstate.memory import Memory, option
from tests.loopback import from_builtin
from tests.runs.toys import records

pytestmark = pytest.mark.usefixtures("workers_in_process")

LAST_LOOK = f"{Path(__file__).parents[2] / 'examples' / 'last_look.py'}:LastLook"


@pytest.fixture
def hosted(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("execstate.runs.calls.batch_jobs.FIRST_WAIT", 0.001)
    monkeypatch.setattr("execstate.runs.calls.batch_waves.TRIAL_REQUESTS", 10_000)
    server.answer = from_builtin
    return {"model": "openai/relay", "base_url": server.url(), "observe": "captions", "workers": 1}


def waves_of(server):
    """For each wave, how many of its requests are questions and how many are writes."""
    kinds = (
        [("task_type" in str(c.schema)) for c in j.calls.values()] for j in server.batches.jobs
    )
    return [(sum(wave), len(wave) - sum(wave)) for wave in kinds]


def calls_of(folder):
    traces = map(store.read_trace, store.trace_paths(folder))
    calls = (call for trace in traces for turn in trace.turns for call in turn["calls"])
    return [(call["request"], call["reply"]["text"]) for call in calls]


@pytest.mark.parametrize(
    ("arms", "waves"), [(["nomem", "uniform"], 1), (["rr", LAST_LOOK], 2), (["mem"], None)]
)
def test_a_probe_takes_few_waves_and_makes_the_calls_of_a_live_one(
    server, hosted, small_suite, arms, waves
):
    hosted |= {"suite": small_suite, "families": "restore", "arms": arms}
    foretold = probe(**hosted, batch=True, dry_run=True).waves.expected
    batched = probe(**hosted, batch=True, out="batched")
    bought = Counter(call.digest for call in server.calls)
    server.calls.clear()
    live = probe(**hosted, out="live")
    assert bought == Counter(call.digest for call in server.calls)
    assert calls_of(batched.folder) == calls_of(live.folder)
    writes = sum(writes for _, writes in waves_of(server))
    assert len(server.batches.jobs) == foretold == (waves or writes + 1)


def test_the_read_phase_sends_its_writes_its_questions_and_their_second_tries_together(
    server, hosted
):
    def garble_the_first_try_at_a_question(call):
        is_first = "task_type" in str(call.schema) and len(server.batches.jobs) == 2
        return "Sure!" if is_first else from_builtin(call)

    server.answer = garble_the_first_try_at_a_question
    assert recall(**hosted, arms="rr", episodes=1, batch=True).complete
    (_, writes), (questions, _), _ = waves_of(server)
    assert waves_of(server) == [(0, writes), (questions, 0), (questions, 0)]
    assert min(writes, questions) > 1


class Diary(Memory):
    mode: str = option("")
    lines: list[str] = []
    last: str | None = None

    def write(self, chunk, model):
        prompts = {
            "blind": lambda: "What happened?",
            "a field": lambda: self.last or "",
            "a list": lambda: f"{self.lines}",
            "its length": lambda: "More?" if self.lines else "First?",
            "a default": lambda: getattr(self, "last", ""),
            "a dump": lambda: self.model_dump_json(),
        }
        self.lines.append(model.ask([prompts[self.mode]()], None))


@pytest.mark.parametrize(
    "mode", ["blind", "a field", "a list", "its length", "a default", "a dump"]
)
def test_a_write_is_sent_ahead_only_if_it_looks_at_nothing_in_the_memory(mode):
    sent, memory = [], Diary(mode=mode)

    class Model:
        def ask(self, prompt, reply):
            sent.append(prompt)

    with ahead.playing(ahead.Pass.WRITES):
        ahead.write(memory, None, Model())
    assert sent == [["What happened?"]] * (mode == "blind") and memory == Diary(mode=mode)


def test_a_probe_of_deep_gives_the_same_results_in_waves_as_live(hosted):
    hosted |= {"suite": "deep", "families": "routine", "cells": 1, "load": 2, "delay": 4}
    results = [
        records(probe(**hosted, arms="window:k=1", batch=batch, out=f"run-{batch}").folder)
        for batch in (True, False)
    ]
    assert results[0] == results[1]
    assert {decision["retained"] for decision in results[0][0]["decisions"]} == {False}
