"""What happens to the spend when the journal is not as it was left, or a price was wrong."""

import json
import shutil

import pytest

from execstate.core.errors import UserError
from execstate.runs import cost_report
from tests.loopback import Failure, Loopback
from tests.runs.toys import toy_run, toy_work

pytestmark = pytest.mark.usefixtures("workers_in_process")

PRICED = {"input_price": 1, "output_price": 200, "max_output_tokens": 100}


@pytest.fixture(scope="module")
def paid(tmp_path_factory):
    with Loopback() as server:
        return toy_run(server, tmp_path_factory.mktemp("paid"), toy_work(2), **PRICED)


@pytest.fixture
def journal(paid, tmp_path):
    return shutil.copytree(paid.folder, tmp_path / "run") / "journal" / "1-of-1.0001.jsonl"


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def each_entry(write):
    return rewritten(
        lambda data: "".join(write(json.loads(x)) + "\n" for x in data.splitlines()).encode()
    )


HARMLESS = {
    "a copy": lambda path: shutil.copy(path, path.with_name("1-of-1.0001 (1).jsonl")),
    "a copy under the next name": lambda path: shutil.copy(
        path, path.with_name("1-of-1.0002.jsonl")
    ),
    "an earlier copy": lambda path: path.with_suffix(".bak").write_bytes(path.read_bytes()[:900]),
    "BOM, CRLF and blank lines": rewritten(
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")
    ),
    "sorted keys and spaces": each_entry(lambda entry: json.dumps(entry, sort_keys=True)),
    "a torn end": rewritten(lambda data: data + b'{"sent": 99, "wor'),
}
HARMFUL = {
    "0001.jsonl is missing": lambda path: shutil.rmtree(path.parent),
    "is cut short": rewritten(lambda data: data[: data.index(b"\n", len(data) // 2) + 1]),
    "line 1: not one JSON object": each_entry(lambda entry: json.dumps(entry, indent=1)),
    r"line \d+: not an entry": rewritten(lambda data: data.replace(b'"job"', b'"jab"', 1)),
    r"line \d+: not an entry as": rewritten(lambda data: data.replace(b'"cost":', b'"cost":-', 1)),
    "has been edited": rewritten(
        lambda data: data.replace(b'"output_tokens":50', b'"output_tokens":5', 1)
    ),
    "neither a journal file nor": lambda path: path.with_name("notes.jsonl").write_text("{}"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_the_spend_is_the_same_after(change, journal, paid):
    HARMLESS[change](journal)
    report = cost_report(journal.parents[1])
    assert (report.paid, report.unconfirmed, report.damage) == (pytest.approx(paid.cost), 0, [])


@pytest.mark.parametrize("message", HARMFUL)
def test_damage_is_named_and_nothing_more_is_bought(message, journal, server):
    HARMFUL[message](journal)
    with pytest.raises(UserError, match=f"{message}.*--accept-loss"):
        toy_run(server, journal.parents[1], **PRICED)
    assert server.calls == [] and cost_report(journal.parents[1]).damage


def test_an_accepted_loss_still_counts_against_the_cap(journal, paid, server):
    journal.unlink()
    run = journal.parents[1]
    outcome = toy_run(server, run, accept_loss=True, max_cost=paid.cost, **PRICED)
    assert outcome.capped and server.calls == []
    outcome = toy_run(server, run, **PRICED)
    assert outcome.complete and outcome.unconfirmed_cost == pytest.approx(paid.cost)


def test_a_corrected_price_applies_to_earlier_calls(journal, paid, server, capsys):
    dearer = PRICED | {"input_price": 10, "output_price": 2000}
    outcome = toy_run(server, journal.parents[1], max_cost=8 * paid.cost, **dearer)
    assert outcome.capped and server.calls == []
    assert outcome.cost == pytest.approx(10 * paid.cost)
    assert "At the prices given now" in capsys.readouterr().err


def test_a_refusal_that_is_billed_is_charged(server, tmp_path):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10}
    choice = {"finish_reason": "content_filter", "message": {"content": None}}
    server.fault = lambda call: Failure(200, {"choices": [choice], "usage": usage})
    outcome = toy_run(server, tmp_path, toy_work(1), **PRICED)
    assert (outcome.errors, outcome.calls) == (2, 0)
    assert outcome.cost == pytest.approx(2 * 0.003) == cost_report(tmp_path).paid
