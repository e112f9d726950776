from collections import Counter

import pytest
from hypothesis import given, strategies as st

from execstate.core.errors import UserError
from execstate.runs.calls.budget import shard_allowance
from tests.loopback import DROP, Failure, random_faults
from tests.runs.toys import Quitter, records, toy_run, toy_work

pytestmark = pytest.mark.usefixtures("workers_in_process")

PRICED = {"input_price": 1, "output_price": 200, "max_output_tokens": 100}


def billed(server, calls=None):
    calls = [call for call in server.calls if call.answered] if calls is None else calls
    return sum(call.input_tokens + 200 * server.output_tokens for call in calls) / 1e6


def test_the_cap_holds_over_invocations_and_strands_no_money(server, tmp_path):
    work = toy_work(30, "abc")
    for cap in (0.5, 0.5, 1.3):
        outcome = toy_run(server, tmp_path, work, max_cost=cap, workers=2, **PRICED)
        assert outcome.capped and not outcome.complete
        assert cap - 0.2 < billed(server) <= cap
        assert outcome.cost == pytest.approx(billed(server))
        cells = Counter(record["cell"] for record in records(tmp_path))
        assert set(cells.values()) == {3}
        assert server.replies == 4 * cells.total(), "every reply is in a finished cell"


def test_the_cap_counts_calls_in_flight_when_every_reply_is_the_longest(server, tmp_path):
    server.output_tokens, server.delay = 100, 0.05
    work = toy_work(2, "abcdefghijkl")
    outcome = toy_run(server, tmp_path, work, max_cost=0.11, **PRICED)
    assert outcome.capped and 0.08 < billed(server) <= 0.11
    assert records(tmp_path) == []
    server.delay = 0
    assert toy_run(server, tmp_path, work, max_cost=5, **PRICED).complete
    assert server.replies == 96


def test_a_lost_reply_counts_as_billed_and_a_refusal_does_not(server, tmp_path):
    server.fault = random_faults(0.3, [Failure(503)])
    assert toy_run(server, tmp_path / "refused", max_cost=1, **PRICED).unconfirmed_cost == 0
    server.calls.clear()
    server.fault = random_faults(0.3, [DROP])
    first = toy_run(server, tmp_path / "lost", toy_work(30), max_cost=0.5, **PRICED)
    assert first.unconfirmed_cost > 0 and billed(server, server.calls) <= 0.5
    again = toy_run(server, tmp_path / "lost", toy_work(30), max_cost=0, **PRICED)
    assert again.calls == 0
    assert again.unconfirmed_cost == pytest.approx(first.unconfirmed_cost)


def test_a_server_that_counts_no_tokens_is_not_taken_as_free(server, tmp_path):
    uncounted = Failure(200, {"choices": [{"message": {"content": "{}"}}]})
    server.fault = lambda call: uncounted
    outcome = toy_run(server, tmp_path, max_cost=0.1, **PRICED)
    assert outcome.capped and outcome.calls == 3


def test_a_cap_asks_for_a_price_and_then_counts_the_unpriced_past(server, tmp_path):
    with pytest.raises(UserError, match="give --input-price and --output-price"):
        toy_run(server, tmp_path / "run", max_cost=1)
    assert not (tmp_path / "run").exists()
    assert toy_run(server, tmp_path, toy_work(2), max_output_tokens=100).cost is None
    outcome = toy_run(server, tmp_path, max_cost=0.2, **PRICED)
    assert outcome.calls == 0 and outcome.cost == pytest.approx(billed(server))


def test_shards_in_folders_of_their_own_keep_within_one_cap(server, tmp_path):
    for index in (1, 2):
        out = tmp_path / str(index)
        assert toy_run(
            server, out, toy_work(30), shard=f"{index}/2", max_cost=0.6, **PRICED
        ).finished
    assert billed(server) <= 0.6


@given(st.lists(st.tuples(st.integers(1, 4), st.floats(0, 1)), max_size=6))
def test_no_sequence_of_divisions_into_shards_passes_the_cap(rounds):
    charged = Counter()
    for count, appetite in [*rounds, (3, 1.0)]:
        shards = [f"{index + 1}/{count}" for index in range(count)]
        charged.update({s: appetite * shard_allowance(100, s, charged) for s in shards})
        assert charged.total() <= 100 + 1e-9
    assert charged.total() == pytest.approx(100)


class Scripted(Quitter):
    follows_a_script = True


def test_jobs_that_follow_a_script_use_the_cap_by_their_length_and_not_their_limit(
    server, tmp_path
):
    work = toy_work(10, job=Scripted, max_calls=500, usual=10)
    outcome = toy_run(server, tmp_path, work, max_cost=1, **PRICED)
    assert outcome.capped and 0.7 < billed(server) <= 1
    assert server.replies == 10 * outcome.finished
