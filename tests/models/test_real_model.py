"""Whole episodes with pixels against a real VLM on this machine.

EXECSTATE_TEST_URL=http://127.0.0.1:8080/v1 EXECSTATE_TEST_MODEL=NAME pytest THIS_FILE
"""

import asyncio
import io
import json
import os
from urllib.parse import urlsplit

import jsonschema
import PIL.Image
import pytest

from execstate.core.messages import Request
from execstate.experiments import run
from execstate.models import ModelOptions, connect
from execstate.oracle_plan import build_suite, save_suite
from execstate.runs import open_run
from tests.loopback import Loopback

URL = os.environ.get("EXECSTATE_TEST_URL", "")
MODEL = {
    "model": f"openai/{os.environ.get('EXECSTATE_TEST_MODEL', 'local')}",
    "base_url": URL,
    "temperature": 0,
    "max_output_tokens": 256,
    "timeout": 1800,
}
ARMS = ["nomem", "mem", "memer"]

pytestmark = pytest.mark.skipif(
    urlsplit(URL).hostname not in ("127.0.0.1", "::1", "localhost"),
    reason="EXECSTATE_TEST_URL does not give the loopback address of a server with a vision model",
)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """Those of a finished run of one two-step cell under the three arms."""
    folder = tmp_path_factory.mktemp("real")
    save_suite(build_suite(["find"], cells=8), folder / "suite")
    cells = folder / "suite" / "cells.jsonl"
    lines = cells.read_text().splitlines()
    cells.write_text(next(line for line in lines if len(json.loads(line)["plan"]) == 2))
    chosen = MODEL | {"suite": folder / "suite", "out": folder / "run"}
    chosen |= {"concurrency": 1, "workers": 1}
    run(arms=ARMS, **chosen)
    return chosen


@pytest.fixture(scope="module")
def traces(settings):
    return traces_of(settings)


def traces_of(settings):
    stored = open_run(settings["out"])
    return {arm: stored.trace(stored.suite.cells[0].id, arm, 0) for arm in ARMS}


def calls_of(*traces):
    return [call for trace in traces for turn in trace.turns for call in turn["calls"]]


def images_of(call):
    return [part["image"] for part in call["request"]["parts"] if not isinstance(part, str)]


def written(turn):
    """The turn's usable reply to a writer's request, or None."""
    writes = (call for call in turn["calls"] if call["request"]["purpose"] == "write")
    return next((json.loads(c["reply"]["text"]) for c in writes if "unusable" not in c), None)


def tokens_in(system, parts, schema):
    """What the server counts for a request."""

    async def count():
        provider = connect(ModelOptions(**MODEL | {"max_output_tokens": 1}))
        try:
            return await provider.complete(Request("policy", system, tuple(parts), schema, 0))
        finally:
            await provider.close()

    return asyncio.run(count()).input_tokens


@pytest.mark.parametrize("arm", ARMS)
def test_the_episode_runs_to_its_end(traces, arm):
    record = traces[arm].record
    assert record["end"] in ("done", "budget", "guard"), record.get("error")
    assert any(turn["action"]["task_type"] != "invalid" for turn in record["turns"])


def test_every_request_holds_real_frames(settings, traces):
    stored = open_run(settings["out"])
    for call in calls_of(*traces.values()):
        assert len(images_of(call)) >= (4 if call["request"]["purpose"] == "write" else 1)
        for name in images_of(call):
            picture = PIL.Image.open(io.BytesIO(stored.frame(name)))
            assert picture.size == (640, 480)
            assert len(set(picture.convert("L").tobytes())) > 50


def test_the_server_counts_every_image_and_drops_no_text(traces):
    """An image takes as many tokens in the fullest request as in the barest."""
    calls = calls_of(*traces.values())
    each = []
    for call in (extreme(calls, key=lambda c: len(images_of(c))) for extreme in (min, max)):
        request = call["request"]
        text = [part for part in request["parts"] if isinstance(part, str)]
        without = tokens_in(request["system"], text, request["schema"])
        each.append((call["reply"]["input_tokens"] - without) / len(images_of(call)))
    assert each[0] >= 32
    assert each[1] == pytest.approx(each[0], rel=0.05)


def test_every_reply_fits_its_schema_unless_it_ran_into_the_limit(traces):
    purposes = set()
    for call in calls_of(*traces.values()):
        request, reply = call["request"], call["reply"]
        if reply["output_tokens"] < MODEL["max_output_tokens"]:
            jsonschema.validate(json.loads(reply["text"]), request["schema"])
            purposes.add(request["purpose"])
    assert purposes == {"policy", "write"}


def test_mem_shows_the_policy_what_the_model_wrote(traces):
    turns = [turn for turn in traces["mem"].turns if written(turn)]
    assert any(turn["memory"]["summary"] for turn in turns)
    for turn in turns:
        summary = written(turn)["summary"].strip()
        assert turn["memory"]["summary"] == summary
        assert summary in turn["calls"][-1]["request"]["parts"][0]


def test_memer_shows_the_policy_a_frame_that_the_model_nominated(traces):
    turns = traces["memer"].turns
    nominating = [n for n, turn in enumerate(turns) if (written(turn) or {}).get("keyframes")]
    assert nominating
    turn, clip = turns[nominating[0]], turns[nominating[0] - 1]["frames"]
    *keyframes, view = images_of(turn["calls"][-1])
    assert keyframes
    assert set(keyframes) <= {clip[n - 1]["id"] for n in written(turn)["keyframes"]}
    assert view == clip[-1]["id"]


def test_a_second_run_makes_no_call(settings, traces):
    with Loopback() as listener:
        run(arms=ARMS, **settings | {"base_url": listener.url()})
    assert listener.calls == []
    assert traces_of(settings) == traces
