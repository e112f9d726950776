"""The arm `full`: what it shows, what its traces take, and when a run of it is refused."""

import gzip
import random
import re
from itertools import accumulate

import orjson
import pytest
from hypothesis import given, strategies as st

from execstate.agent.loop import run_episode
from execstate.core import store
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.core.messages import Reply
from execstate.core.shared_starts import Shortener, whole_lines
from execstate.experiments import run
from execstate.experiments.probe import probe
from execstate.memory import ARMS
from execstate.memory.arms import parse_arm
from execstate.models import ModelOptions, limit_passed
from execstate.oracle_plan import Suite, build_suite, save_suite
from tests.loopback import Failure, Loopback
from tests.memory.test_designs import GO, PICK, PLACE, remember, shown

pytestmark = pytest.mark.usefixtures("workers_in_process")


@pytest.fixture(scope="module")
def suite():
    return build_suite(["find"], 1)


def test_it_shows_every_frame_and_action_and_asks_nothing():
    memory, prompt = remember("full", [None] * 30, [GO, PICK, PLACE] * 10)
    frames, text = shown(memory)
    assert (frames, text.count("pick up"), prompt) == (list(range(120)), 10, None)


TAGS = {"text": "", "room": "", "fixture_id": "desk_1", "object_ids": [], "skill": "none"}
REPLIES = {"memer": {"keyframes": [1, 3]}, "rr": TAGS}


@pytest.mark.parametrize("chunks", [1, 3, 20])
def test_no_arm_shows_more_frames_than_it_declares(chunks):
    declared = [arm for arm in ARMS if ARMS[arm]().most_frames_after(chunks) is not None]
    assert {"full", "window", "uniform", "memer", "rr"} <= set(declared)
    for arm in declared:
        memory, _ = remember(arm, [REPLIES.get(arm)] * chunks)
        count, most = len(shown(memory)[0]), memory.most_frames_after(chunks)
        assert count <= most and (chunks < 20 or count == most), arm


@pytest.mark.parametrize("observe", ["captions", "pixels"])
def test_a_trace_twice_as_long_takes_twice_the_bytes_and_reads_back_whole(suite, observe, tmp_path):
    cell = suite.cells[0].model_copy(update={"plan": suite.cells[0].plan * 9})
    house, rng = suite.houses[cell.house], random.Random(0)

    sent = []

    def wander(request):
        sent.append(request.to_json())
        choice = {"task_type": "navigate", "surface_id": rng.choice(house.fixtures).id}
        return Reply(orjson.dumps(choice).decode(), "m")

    def play(rollout):
        rollout.play(turns=100)
        rollout.world.end = "budget"
        held = [len(orjson.dumps(line)) for line in rollout._turns]
        assert held[-2] < held[-1] / 4

    settings = {"seed": 0, "model": "m", "conditions": Conditions(observe=observe)}
    trace = run_episode(house, cell, parse_arm("full"), ask=wander, drive=play, **settings)
    (path := tmp_path / "trace.jsonl.gz").write_bytes(stored := trace.to_bytes())
    sizes = list(accumulate(map(len, gzip.decompress(stored).splitlines()[2:])))
    assert len(sizes) == 100 and sizes[99] < 2.1 * sizes[49]
    assert [call["request"] for line in trace.turns for call in line["calls"]] == sent
    for back in (store.read_trace(path), store.Trace.from_bytes(stored)):
        assert orjson.dumps(back.turns) == orjson.dumps(trace.turns)


RUNS = st.lists(st.sampled_from([0, 1, 1.0, True, "a", {"a": [1] * 9}]), max_size=3)
LISTS = RUNS.map(lambda runs: [item for item in runs for _ in range(8)])
TEXTS = st.text("aé", max_size=3).map(lambda runs: "".join(letter * 1500 for letter in runs))
VALUES = st.recursive(LISTS | TEXTS, lambda inner: st.dictionaries(st.sampled_from("ab"), inner))


@given(st.lists(st.fixed_dictionaries({"memory": VALUES, "shown": LISTS | TEXTS}), max_size=6))
def test_any_lines_come_back_to_the_byte(turns):
    shortener, whole = Shortener(), orjson.dumps(turns)
    short = [shortener.shorten(line, turn) for turn, line in enumerate(turns)]
    assert orjson.dumps(whole_lines(orjson.loads(orjson.dumps(short)))) == whole
    assert orjson.dumps(whole_lines(short)) == orjson.dumps(turns) == whole


def test_a_line_that_continues_nothing_is_named_as_damage(tmp_path):
    broken = {"shown": [], "continues": [{"at": ["shown"], "turn": 7, "length": 9}]}
    (path := tmp_path / "t.jsonl.gz").write_bytes(store.Trace({}, {}, [{}, broken]).to_bytes())
    with pytest.raises(UserError, match="line 4: damaged trace"):
        store.read_trace(path)


@pytest.mark.parametrize(
    ("model", "images", "settings", "limit"),
    [
        ("anthropic/claude-haiku-4-5", 100, {}, "at most 100 images"),
        ("anthropic/claude-sonnet-4-6", 600, {}, "at most 600 images"),
        ("openai/gpt-5.6-luna", 1500, {}, "at most 1,500 images"),
        ("gemini/gemini-3.6-flash", 892, {}, "holds 1,000,000"),
        ("gemini/gemini-3.6-flash", 2712, {"media_resolution": "low"}, "at most 100 MB"),
    ],
)
def test_the_first_limit_that_a_request_passes_is_named(model, images, settings, limit):
    options = ModelOptions(model=model, **settings)
    assert limit_passed(options, images, (640, 480)) is None
    assert limit in limit_passed(options, images + 1, (640, 480))


def test_an_own_servers_limits_are_unknown():
    assert limit_passed(ModelOptions(model="openai/mine"), 10**6, (640, 480)) is None


def test_a_run_that_could_pass_a_limit_is_refused_before_any_call(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "dummy")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    hard = build_suite(["restore"], 1, suite="hard")
    [cell] = hard.cells
    assert 4 * len(cell.plan) < 100 < 4 * cell.budget
    save_suite(Suite(hard.houses, [cell]), tmp_path / "suite")
    with Loopback(fault=lambda call: Failure(401)) as server:
        settings = {"model": "anthropic/claude-haiku-4-5", "base_url": server.url("anthropic")}
        settings |= {"api_key_env": "TEST_KEY", "suite": tmp_path / "suite", "arms": ["full"]}
        settings |= {"out": tmp_path / "run", "workers": 1}
        for dry_run in (False, True):
            with pytest.raises(UserError, match="at most 100 images") as raised:
                run(dry_run=dry_run, **settings)
            images, chunks = map(int, re.findall(r"\d+", str(raised.value))[:2])
            assert chunks >= cell.budget and images == 4 * chunks + 1
        assert server.calls == [] and not (tmp_path / "run").exists()
        assert run(dry_run=True, observe="captions", **settings).dollars
        # A probe's length is known: the oracle's turns, with its slips and the world's own.
        with pytest.raises(UserError, match="can have 30 chunks"):
            probe(dry_run=True, **settings)
        calm = {"slip": 0, "drops": 0, "housemate": 0, "interruption": 0, "cells": 1}
        assert probe(
            dry_run=True, **settings | calm | {"suite": "hard", "family": "restore"}
        ).dollars
