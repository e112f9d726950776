"""--batch, on toy jobs with the real SDKs."""

import multiprocessing
import os
import threading
from collections import Counter
from dataclasses import replace

import pytest

from execstate.core.errors import UserError
from execstate.runs import EngineSettings, JobGroup, cost_report, execute
from tests.in_process import with_workers_in_process
from tests.loopback import DROP, HANG, Failure, Loopback, random_faults
from tests.runs.toys import PRELOADED, Quitter, echo, records, toy_run, toy_work

pytestmark = pytest.mark.usefixtures("workers_in_process")

PROVIDERS = ("openai", "gemini", "anthropic")
PRICED = {"input_price": 1, "output_price": 200, "max_output_tokens": 100}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with Loopback(echo) as server:
        return records(toy_run(server, tmp_path_factory.mktemp("live")).folder)


@pytest.fixture
def batched(server, tmp_path, monkeypatch):
    """The settings for a provider."""
    server.answer = echo
    monkeypatch.setenv("BATCH_KEY", "dummy-key")
    monkeypatch.setattr("execstate.runs.calls.batch_jobs.FIRST_WAIT", 0.001)
    monkeypatch.setattr("execstate.models.providers.batch_api.SETTLE_SECONDS", 0)

    def settings(provider="openai", **more):
        model = {"model": f"{provider}/toy", "base_url": server.url(provider)}
        usual = {"api_key_env": "BATCH_KEY", "batch": True, "workers": 1, "out": tmp_path}
        return EngineSettings.load(**model | usual | PRICED | more)

    return settings


def assert_bought_once(server, outcome, live):
    assert outcome.complete and records(outcome.folder) == live
    assert set(Counter(call.text for call in server.calls if call.answered).values()) == {1}
    assert (outcome.cost, outcome.unconfirmed_cost) == (pytest.approx(server.bill(1, 200)), 0)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_waves_give_the_records_of_a_live_run_at_half_the_price(server, batched, live, provider):
    server.batches.polls = 2
    assert_bought_once(server, execute(toy_work(), batched(provider)), live)
    assert [len(job.calls) for job in server.batches.jobs] == [6] * 4
    assert all(call.batch for call in server.calls) and server.batches.files == {}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_expiry_failed_lines_a_short_queue_and_a_bad_connection(server, batched, live, provider):
    batches = server.batches
    batches.polls, batches.queue_limit = 1, 4
    batches.expire_after = lambda job: 1 if batches.jobs.index(job) in (2, 3) else None
    server.fault = random_faults(0.2, [Failure(500), Failure(429)])
    batches.fault = random_faults(0.15, [Failure(500), DROP])
    assert_bought_once(server, execute(toy_work(), batched(provider)), live)
    assert "expired" in {job.state for job in batches.jobs}


def _run_and_be_killed(settings):
    os.environ["BATCH_KEY"] = "dummy-key"  # The fork server may be older than the fixture.
    with_workers_in_process(execute, toy_work(), settings)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_kill_at_any_step_neither_loses_a_job_nor_repeats_it(server, batched, live, provider):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(PRELOADED)
    for fatal in ("created", "results"):
        reached = threading.Event()
        server.batches.fault = lambda step: (reached.set() or HANG) if step == fatal else None  # noqa: B023
        process = processes.Process(target=_run_and_be_killed, args=[batched(provider)])
        process.start()
        assert reached.wait(120)
        process.kill()
        process.join()
    server.batches.fault = None
    assert_bought_once(server, execute(toy_work(), batched(provider)), live)
    assert len(server.batches.jobs) == 4


def test_a_job_that_was_meant_but_never_made_is_made_on_resuming(server, batched, live):
    server.batches.fault = lambda step: Failure(500) if step in ("create", "list") else None
    with pytest.raises(UserError, match="batch job execstate-"):
        execute(toy_work(), batched(retries=0))
    server.batches.fault = None
    assert_bought_once(server, execute(toy_work(), batched()), live)


def test_a_lost_job_that_cannot_yet_be_told_from_others_is_waited_for(server, batched, live):
    jobs, server.batches.polls = server.batches.jobs, 4
    server.batches.fault = lambda step: DROP if step == "created" and len(jobs) == 1 else None
    assert_bought_once(server, execute(toy_work(), batched("anthropic", retries=0)), live)
    assert len(jobs) == 4


@pytest.fixture
def left_open(server, batched):
    server.batches.fault = lambda step: Failure(503) if step == "poll" else None
    with pytest.raises(UserError, match="batch job job0"):
        execute(toy_work(), batched(retries=0))
    server.batches.fault, server.batches.polls = None, 99


def test_resuming_without_batch_cancels_the_job_and_keeps_what_it_did(
    server, batched, live, left_open
):
    assert_bought_once(server, execute(toy_work(), batched(batch=False)), live)
    assert sum(call.batch for call in server.calls) == 3


def test_a_job_that_the_provider_has_lost_stays_charged(server, batched, left_open):
    server.batches.jobs.clear()
    server.batches.polls = 0
    with pytest.raises(UserError, match="--accept-loss"):
        execute(toy_work(), batched())
    outcome = execute(toy_work(), batched(accept_loss=True))
    assert outcome.complete and outcome.unconfirmed_cost > 0


def test_stragglers_finish_live(server, batched, live):
    slow = toy_work(4, "a", max_calls=6).groups[3]
    work = toy_work()
    work.groups.append(slow)
    assert execute(work, batched(live_below=2)).complete
    assert [call.text[:2] for call in server.calls if not call.batch] == ["c3"] * 2


def test_a_job_that_takes_too_long_is_cancelled_and_finished_live(server, batched, live):
    server.batches.polls = 99
    assert_bought_once(server, execute(toy_work(), batched(batch_wait=0)), live)
    assert sum(call.batch for call in server.calls) == 12


def test_the_cap_holds_in_waves_and_buys_whole_cells_together(server, batched):
    outcome = execute(toy_work(30, job=Quitter, max_calls=16, usual=8), batched(max_cost=1))
    assert outcome.capped and 0.7 < server.bill(1, 200) <= 1
    assert server.replies == 8 * outcome.finished
    assert len(server.batches.jobs) <= 8 + 3, "the calls of one job, and a few waves to measure by"


def test_cells_that_cost_more_than_foreseen_are_finished_whole_or_left_to_resume(server, batched):
    server.answer, server.output_tokens = lambda call: {"word": "more"}, 100
    groups = [
        JobGroup(f"c{n}", [Quitter(f"c{n}", arm, 4 * usual, usual) for arm in "ab"])
        for n, usual in enumerate([2, 4, 6] * 4)
    ]
    work = replace(toy_work(), groups=groups)
    outcome = execute(work, batched(max_cost=1.3))
    assert outcome.capped and server.bill(1, 200) <= 1.3
    finished = Counter(record["cell"] for record in records(outcome.folder))
    assert len(finished) >= 2 and set(finished.values()) == {2}
    assert execute(work, batched(max_cost=100)).complete
    assert server.replies == sum(group.max_calls for group in groups), "none was bought twice"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_line_that_a_finished_job_lacks_is_unconfirmed(server, batched, provider, monkeypatch):
    finish = server.batches.finish

    def finish_and_lose_a_line(job):
        finish(job)
        del job.results[: job is server.batches.jobs[0]]

    monkeypatch.setattr(server.batches, "finish", finish_and_lose_a_line)
    outcome = execute(toy_work(1, max_calls=1), batched(provider))
    assert outcome.complete and server.replies == 3
    assert outcome.cost < server.bill(1, 200) <= outcome.cost + outcome.unconfirmed_cost
    assert cost_report(outcome.folder).unconfirmed == pytest.approx(outcome.unconfirmed_cost)


def test_replies_that_miss_the_schema_stop_the_run_at_its_first_small_job(server, batched):
    server.answer, work = lambda call: {"word": None}, toy_work(15, max_calls=1)
    with pytest.raises(UserError, match=r"20 of the 20 replies .* word is null"):
        execute(work, batched())
    assert [len(job.calls) for job in server.batches.jobs] == [20]
    server.answer = echo
    outcome = execute(work, batched())
    assert [len(job.calls) for job in server.batches.jobs] == [20, 20, 10]
    assert not any("null" in record["said"][0] for record in records(outcome.folder))
    assert outcome.cost == pytest.approx(server.bill(1, 200))
