"""However a run of the real experiment is spread out or disturbed, its records are the same."""

import multiprocessing
import random
import time
from functools import partial

import pytest

from execstate.audit import make_table
from execstate.experiments import run
from tests.in_process import with_workers_in_process
from tests.loopback import from_builtin, random_faults
from tests.runs.toys import PRELOADED, calls_used, records

pytestmark = pytest.mark.usefixtures("workers_in_process")

CONCURRENCY = 6


@pytest.fixture
def hosted(server, small_suite, tmp_path):
    """Settings that put the built-in model behind the wire, so that it must give its records."""
    server.answer = from_builtin
    return {
        "model": "openai/relay",
        "base_url": server.url(),
        "observe": "captions",
        "suite": small_suite,
        "workers": 1,
        "out": tmp_path,
    }


def as_builtin(run_folder):
    return [record | {"model": "builtin"} for record in records(run_folder)]


def test_twenty_kills_at_random_moments(server, hosted, builtin_run):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(PRELOADED)
    hosted |= {"concurrency": CONCURRENCY, "input_price": 1, "output_price": 1}
    rng = random.Random(0)
    for kill in range(20):
        calls_before = len(server.calls)
        # A worker keeps nothing, so it is enough that a few kills leave a real one behind.
        start = run if kill % 8 == 3 else partial(with_workers_in_process, run)
        invocation = processes.Process(target=start, kwargs=hosted)
        invocation.start()
        # Some kills come while the folder is being set up, and the rest among the calls.
        calls = 0 if kill < 4 else rng.randint(1, 14)
        while len(server.calls) < calls_before + calls or not (hosted["out"] / "locks").exists():
            assert invocation.is_alive(), "the run ended before all the kills"
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.01 if calls else 0.1 * kill))
        invocation.kill()
        invocation.join()
    outcome = run(**hosted)

    assert as_builtin(outcome.folder) == records(builtin_run)
    needed = calls_used(outcome.folder)
    assert len(server.calls) - needed <= 20 * CONCURRENCY
    assert outcome.calls < needed - 50, "the killed invocations' replies were kept"
    billed = sum(call.input_tokens + server.output_tokens for call in server.calls) / 1e6
    assert outcome.cost <= billed <= outcome.cost + outcome.unconfirmed_cost


def test_thirty_percent_faults(server, hosted, builtin_run, monkeypatch):
    # Hundreds of real waits would take long, and tell nothing more.
    monkeypatch.setattr("execstate.runs.calls.caller._BACKOFF", lambda state: 0.005)
    monkeypatch.setenv("GEMINI_API_KEY", "dummy-key")
    server.fault = random_faults(0.3)
    outcome = run(**hosted | {"model": "gemini/relay", "base_url": server.url("gemini")})
    assert as_builtin(outcome.folder) == records(builtin_run)
    assert server.replies == outcome.calls < 0.8 * len(server.calls)


@pytest.mark.usefixtures("real_workers")
def test_shards_and_workers(small_suite, builtin_run, tmp_path):
    shards = [
        run(suite=small_suite, shard=f"{index}/2", workers=2, out=tmp_path / str(index))
        for index in (1, 2)
    ]
    assert all(0 < shard.finished < 20 for shard in shards)
    folders = [shard.folder for shard in shards]
    merged = [record for folder in folders for record in records(folder)]
    assert sorted(merged, key=lambda record: record["cell"]) == records(builtin_run)
    assert make_table(folders).to_json()["groups"] == make_table(builtin_run).to_json()["groups"]
