"""Resume, faults and workers, on toy jobs with the real OpenAI SDK."""

import asyncio
import errno
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from execstate.core.errors import UserError
from execstate.runs import open_run
from execstate.runs.workers.pool import short_ones_last
from tests.loopback import HANG, Failure, Loopback
from tests.runs.toys import Chat, Fragile, Parrot, Twin, Wordy, records, toy_run, toy_work

pytestmark = pytest.mark.usefixtures("workers_in_process")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with Loopback() as server:
        return records(toy_run(server, tmp_path_factory.mktemp("clean")).folder)


def repeats(server):
    answered = Counter(call.digest for call in server.calls if call.answered)
    return answered.total() - len(answered)


@pytest.mark.usefixtures("real_workers")
def test_more_work_is_added_and_nothing_is_done_twice(server, tmp_path, undisturbed):
    assert toy_run(server, tmp_path, toy_work(2, ["a"])).calls == 8
    assert toy_run(server, tmp_path).calls == 16
    again = toy_run(server, tmp_path)
    assert again.complete and again.calls == 0 and server.replies == 24
    assert records(tmp_path) == undisturbed
    assert open_run(tmp_path).frame("c1-3") == b"pixels c1 3"
    assert len(list(tmp_path.glob("frames/*/*"))) == 12


@pytest.mark.parametrize(("share", "samples"), [(True, 3 * (1 + 2 * 3)), (False, 24)])
def test_arms_share_a_request_but_a_job_that_repeats_one_gets_new_samples(
    server, tmp_path, share, samples
):
    count = itertools.count()
    server.answer = lambda call: str(next(count))
    toy_run(server, tmp_path, toy_work(job=Parrot), share_replies=share)
    first = records(tmp_path)
    assert len({word for record in first for word in record["said"]}) == samples == server.replies
    for trace in open_run(tmp_path).trace_paths():
        trace.write_bytes(trace.read_bytes()[:20])
    assert toy_run(server, tmp_path, toy_work(job=Parrot), share_replies=share).calls == 0
    assert records(tmp_path) == first


def test_an_arm_that_is_added_later_takes_the_replies_of_the_others(server, tmp_path):
    assert toy_run(server, tmp_path, toy_work(2, "a", job=Twin)).calls == 8
    later = toy_run(server, tmp_path, toy_work(2, "b", job=Twin))
    assert later.complete and later.calls == 2 * 2


def test_calls_that_begin_alike_wait_until_the_first_has_filled_the_cache(server, tmp_path):
    server.delay = 0.05
    toy_run(server, tmp_path, toy_work(2, "abcd", job=Wordy, max_calls=1), model="openai/gpt-5.6")
    assert [used.read > 0 for used in server.billed] == [False] * 2 + [True] * 6
    assert server.calls[2].arrived - server.calls[0].arrived >= 0.05


@pytest.mark.parametrize(
    ("message", "retries", "finished"),
    [
        ("Too many requests", None, 1),
        ("Too many requests", 16, 0),
        ("spend limit of 10 minutes", 2, 1),
    ],
)
def test_a_window_of_spending_is_waited_out(
    server, tmp_path, monkeypatch, message, retries, finished
):
    monkeypatch.setattr("execstate.runs.calls.caller._BACKOFF", lambda state: 0)
    server.fault = lambda call: (
        Failure(429, {"error": {"message": message}}) if len(server.calls) < 30 else None
    )
    work = toy_work(1, "a", max_calls=1)
    assert toy_run(server, tmp_path, work, retries=retries).finished == finished


def test_a_provider_fault_is_an_error_that_resumes_mid_episode(
    server, tmp_path, undisturbed, capsys
):
    server.fault = lambda call: Failure(500) if b"c1 b ['" in call.raw else None
    outcome = toy_run(server, tmp_path, retries=1)
    assert (outcome.finished, outcome.errors, outcome.complete) == (5, 1, False)
    assert "HTTP 500: planted fault" in capsys.readouterr().err
    server.fault = None
    assert toy_run(server, tmp_path).calls == 3
    assert records(tmp_path) == undisturbed and repeats(server) == 0


def test_a_hung_call_is_timed_out_and_tried_again(server, tmp_path, undisturbed):
    server.fault = lambda call: HANG if len(server.calls) == 9 else None
    outcome = toy_run(server, tmp_path, timeout=1, input_price=1, output_price=1)
    assert records(tmp_path) == undisturbed
    assert outcome.unconfirmed_cost > 0


@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        (Failure(401), "the key was refused .* unless --api-key-env"),
        (Failure(404), "unknown model"),
        (Failure(429, {"error": {"code": "insufficient_quota"}}), "the quota is spent"),
    ],
)
def test_a_hopeless_fault_stops_the_run_at_once(server, tmp_path, planted, cause):
    server.fault = lambda call: planted
    with pytest.raises(UserError, match=cause):
        toy_run(server, tmp_path, toy_work(50), concurrency=4)
    assert len(server.calls) <= 4 and records(tmp_path) == []


def test_a_server_that_rejects_everything_stops_the_run_and_the_folder_stays_free(server, tmp_path):
    server.fault = lambda call: Failure(400)
    with pytest.raises(UserError, match="calls in a row failed: the request was rejected"):
        toy_run(server, tmp_path, toy_work(100), concurrency=4, thinking="high")
    assert len(server.calls) < 30
    server.fault = None
    assert toy_run(server, tmp_path, toy_work(1)).complete
    assert len(records(tmp_path)) == 2


def test_requests_that_are_always_rejected_do_not_block_new_work(server, tmp_path):
    server.fault = lambda call: Failure(400) if " a " in call.text else None
    assert toy_run(server, tmp_path, toy_work(22, max_calls=1), concurrency=1).errors == 22
    more = toy_run(server, tmp_path, toy_work(23, max_calls=1), concurrency=1)
    assert (more.finished, more.errors, more.calls) == (23, 23, 1)


def test_a_server_that_is_not_there_is_named_without_its_secrets(server, tmp_path):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unserved.getsockname()[1]}"
        with pytest.raises(UserError, match=f"at http://{address}: cannot reach") as raised:
            toy_run(server, tmp_path, base_url=f"http://me:dummy-pw@{address}/dummy-path/v1")
    assert "dummy" not in str(raised.value) + (tmp_path / "run.json").read_text()


def test_a_password_in_the_address_reaches_the_server(server, tmp_path):
    address = server.url().replace("//", "//me:dummy-pw@")
    assert toy_run(server, tmp_path, toy_work(1, "a", max_calls=1), base_url=address).complete
    assert server.calls[0].headers["authorization"].startswith("Basic ")


def test_the_servers_delay_holds_back_every_call(server, tmp_path):
    wait = Failure(429, headers={"Retry-After": "0.6"})
    server.fault = lambda call: wait if len(server.calls) == 3 else None
    toy_run(server, tmp_path, concurrency=1)
    assert server.calls[3].arrived - server.calls[2].arrived >= 0.6


def test_concurrency_backs_off_and_recovers(server, tmp_path):
    crowds = []

    def narrow_at_first(call):
        crowds.append(server.in_flight)
        return Failure(429) if server.replies < 40 and server.in_flight > 2 else None

    def slow_until_full(call):
        return 0.02 if server.replies < 90 or server.most_in_flight == 10 else 0.6

    server.fault, server.delay = narrow_at_first, slow_until_full
    assert toy_run(server, tmp_path, toy_work(20), concurrency=10).complete
    assert len(server.calls) - server.replies < 40, "most of the excess was never sent"
    assert max(crowds[-80:]) == server.most_in_flight == 10


def test_requests_per_minute(server, tmp_path):
    toy_run(server, tmp_path, requests_per_minute=1200)
    assert server.calls[-1].arrived - server.calls[3].arrived > 0.05 * 15


@pytest.mark.usefixtures("real_workers")
def test_a_bug_in_a_job_stops_the_run_resumably(server, tmp_path, undisturbed):
    trigger = tmp_path / "bug"
    trigger.touch()
    work = toy_work(job=Fragile, trigger=str(trigger))
    with pytest.raises(UserError, match=r"KeyError: 'no such shelf' \(.*toys.py, line \d+\)"):
        toy_run(server, tmp_path, work)
    trigger.unlink()
    toy_run(server, tmp_path, work)
    assert records(tmp_path) == undisturbed and repeats(server) == 0


@pytest.mark.usefixtures("real_workers")
def test_a_dead_worker_is_replaced_and_no_call_is_repeated(server, tmp_path, undisturbed, capsys):
    trigger = tmp_path / "crash"
    trigger.touch()
    toy_run(server, tmp_path, toy_work(job=Fragile, trigger=str(trigger), harm="die once"))
    assert records(tmp_path) == undisturbed and server.replies == 24
    assert "1 worker(s) died" in capsys.readouterr().err


@pytest.mark.usefixtures("real_workers")
def test_a_job_that_kills_every_worker_ends_the_run(server, tmp_path):
    with pytest.raises(UserError, match=r"workers died in turn on c0 \(exit status -9\)"):
        toy_run(server, tmp_path, toy_work(1, job=Fragile, trigger=__file__, harm="die"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.usefixtures("real_workers")
def test_calls_in_flight_land_after_a_signal(server, tmp_path, undisturbed, number):
    def interrupt_once(call):
        if len(server.calls) == 9:
            os.kill(os.getpid(), number)
        return 0.5 if len(server.calls) > 6 else 0

    server.delay = interrupt_once
    with pytest.raises(KeyboardInterrupt):
        toy_run(server, tmp_path)
    assert 9 <= server.replies == len(server.calls) < 24
    server.delay = 0
    toy_run(server, tmp_path)
    assert records(tmp_path) == undisturbed and len(server.calls) == 24


@pytest.mark.usefixtures("real_workers")
def test_a_second_interrupt_does_not_wait(server, tmp_path):
    def interrupt_twice(call):
        if len(server.calls) in (5, 6):
            threading.Timer(
                0.3 * (len(server.calls) - 4), os.kill, [os.getpid(), signal.SIGINT]
            ).start()
        return HANG

    server.fault = interrupt_twice
    with pytest.raises(KeyboardInterrupt):
        toy_run(server, tmp_path)


def test_no_reply_is_acted_on_before_it_is_synced(server, tmp_path, monkeypatch):
    synced, unsynced_uses = [b""], []
    real_fsync = os.fsync

    def fsync(descriptor):
        real_fsync(descriptor)
        synced.extend(path.read_bytes() for path in tmp_path.glob("journal/*"))

    def answer(call):
        last = call.text.partition("'")[2].partition("'")[0]
        unsynced_uses.append(last.encode() not in synced[-1])
        return call.digest

    monkeypatch.setattr(os, "fsync", fsync)
    server.answer = answer
    toy_run(server, tmp_path)
    assert unsynced_uses == [False] * 24


def test_a_full_disk_tears_the_journal_and_the_run_still_resumes(server, tmp_path, undisturbed):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import resource, types\n"
        "from tests.runs.toys import toy_run\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))\n"
        f"toy_run(types.SimpleNamespace(url=lambda: {server.url()!r}), 'run', concurrency=2)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # The limit would cut the workers' bytecode too.
    stopped = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert f"UserError: run: {os.strerror(errno.EFBIG)}\nNothing finished is lost" in stopped.stderr
    [journal] = tmp_path.glob("run/journal/*")
    assert journal.stat().st_size == 2500
    toy_run(server, tmp_path / "run")
    assert records(tmp_path / "run") == undisturbed and repeats(server) <= 2


@pytest.mark.usefixtures("real_workers")
def test_it_runs_inside_an_event_loop_with_jobs_defined_on_the_spot(server, tmp_path):
    class Local(Parrot):
        def request(self, turn, said):
            print("a job may print")
            return replace(super().request(turn, said), system="local")

    async def notebook_cell():
        return toy_run(server, tmp_path, toy_work(1, job=Local))

    assert asyncio.run(notebook_cell()).complete
    assert server.calls[0].system == "local"


def test_warnings_about_model_versions_and_cut_replies(server, tmp_path, capsys):
    server.served_by = "toy-001"
    toy_run(server, tmp_path, toy_work(1), max_output_tokens=60)
    assert "Warning" not in capsys.readouterr().err
    server.served_by, server.output_tokens = "toy-002", 60
    toy_run(server, tmp_path, max_output_tokens=60)
    said = capsys.readouterr().err
    assert "'toy-002' (16 calls), 'toy-001' (8 calls)" in said
    assert "16 replies ran into --max-output-tokens 60" in said


def test_shards_share_a_folder_but_never_work(server, tmp_path, undisturbed):
    work, held, release = toy_work(), threading.Event(), threading.Event()

    def hold_the_first_shard(call):
        held.set()
        return None if release.is_set() else Failure(503, headers={"Retry-After": "0.2"})

    server.fault = hold_the_first_shard
    first = threading.Thread(
        target=toy_run, args=(server, tmp_path, work), kwargs={"shard": "1/2", "retries": 99}
    )
    first.start()
    try:
        assert held.wait(30)
        for shard in ("1/2", "1/1", "3/4"):
            with pytest.raises(UserError, match=r"in use by another .* \(--shard 1/2\)"):
                toy_run(server, tmp_path, work, shard=shard)
    finally:
        release.set()
    second = toy_run(server, tmp_path, work, shard="0/2")
    first.join()
    assert 0 < second.finished < 6
    assert records(tmp_path) == undisturbed and server.replies == 24


@pytest.mark.usefixtures("real_workers")
def test_the_example_of_another_experiment(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = (Path(__file__).parents[2] / "examples" / "own_experiment.py").read_text()
    names = {"__name__": "__main__"}
    exec(example.replace("http://localhost:8000/v1", server.url()), names)
    assert [list(json.loads(r["reply"])) for r in records(names["outcome"].folder)] == [
        ["room"]
    ] * 2


@pytest.mark.parametrize(("cap", "first"), [(None, "c3"), (1000, "c0")])
def test_a_long_job_starts_before_the_last_short_ones_unless_there_is_a_cap(
    server, tmp_path, cap, first
):
    work = toy_work(3, ["a"], max_calls=2)
    work = replace(work, groups=[*work.groups, toy_work(4, ["a"], max_calls=9).groups[3]])
    toy_run(server, tmp_path, work, concurrency=1, max_cost=cap, input_price=1, output_price=1)
    assert server.calls[0].text.startswith(first)
    assert server.replies == 15


def test_a_job_that_knows_its_length_is_ordered_by_that_and_not_by_its_limit():
    class Watchful(Chat):
        call_sizes = {"policy": 2, "write": 40}

    groups = [*toy_work(2, "a", max_calls=9).groups, toy_work(3, "a", Watchful).groups[2]]
    assert [group.name for group in short_ones_last(groups, 4)] == ["c2", "c0", "c1"]
