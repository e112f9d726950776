"""The batch APIs, through the real SDKs, and the files of --exchange."""

import asyncio
import json
from time import time
from typing import Literal

import pytest
from google.genai._transformers import t_schema
from google.genai.types import Schema
from pydantic import BaseModel, Field

from execstate.agent.policy import ChoiceWithHand
from execstate.agent.replies import schema_of
from execstate.core.errors import UserError
from execstate.core.messages import Request
from execstate.models import (
    CallFailed,
    Fault,
    ModelOptions,
    Pricing,
    batch_limits,
    connect_batches,
    exchange_line,
    read_answers,
)
from execstate.models.providers import batch_api
from execstate.models.providers.gemini_schema import as_response_schema
from tests.loopback import DROP, Failure
from tests.models.asking import EVERY_SDK, KEY, REQUEST, SCHEMA, complete, options_for

IDS = ["a", "b_1", "c-2", "d" * 48]


@pytest.fixture
def api(server, provider, monkeypatch):
    """The API with its calls made blocking. A reply is its request's text."""
    monkeypatch.setattr(batch_api, "SETTLE_SECONDS", 0)
    server.answer = lambda call: call.text
    opened = connect_batches(options_for(server, provider))

    class Blocking:
        line = opened.line

        def __getattr__(self, name):
            return lambda *arguments: runner.run(getattr(opened, name)(*arguments))

        def start(self, label="wave-1"):
            lines = [opened.line(id, Request("policy", "rules", (id,), SCHEMA, 0)) for id in IDS]
            return self.submit(label, lines)

        def answers(self, job):
            assert self.poll(job).ended
            return {
                id: getattr(got, "text", None) or got.fault for id, got in self.fetch(job).items()
            }

    with asyncio.Runner() as runner:
        yield Blocking()
        runner.run(opened.close())


@EVERY_SDK
def test_a_line_holds_the_live_request_and_costs_half(server, provider, api):
    job = api.submit("wave-1", [api.line("one", REQUEST)])
    assert api.poll(job).ended
    pricing = Pricing(options_for(server, provider, input_price=2, output_price=10))
    cost = pricing.reply(api.fetch(job)["one"], batch=True).cost
    assert cost == pytest.approx(server.bill(2, 10))
    assert pricing.reply(complete(server, provider)).cost == pytest.approx(2 * cost)
    assert server.calls[0].schema == server.calls[1].schema
    batched, live = (call.body for call in server.calls)
    if provider == "gemini":
        del batched["generationConfig"]["responseSchema"]
        del live["generationConfig"]["responseJsonSchema"]
    assert batched == live


class Inner(BaseModel):
    kind: Literal["only"]
    size: float | None = Field(ge=0, description="In metres.")


class Outer(BaseModel):
    things: list[Inner] = Field(max_length=3)
    either: int | str


@pytest.mark.parametrize("shape", [ChoiceWithHand, Outer])
def test_a_gemini_lines_schema_is_the_one_that_the_sdk_makes_for_an_inline_request(shape):
    def plain(node):
        if isinstance(node, list):
            return [plain(item) for item in node]
        unsent = ("title", "default", "required", "additional_properties")
        is_dict = isinstance(node, dict)
        return {k: plain(v) for k, v in node.items() if k not in unsent} if is_dict else node

    ours = Schema.model_validate(as_response_schema(schema_of(shape)))
    ours, theirs = (plain(s.model_dump(exclude_none=True)) for s in (ours, t_schema(None, shape)))
    assert ours == theirs


def test_numbers_that_geminis_older_schema_cannot_list_are_described():
    converted = as_response_schema({"type": "integer", "enum": [1, 2]})
    assert converted == {"type": "INTEGER", "description": "One of [1, 2]."}


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_an_upload_is_deleted_by_its_own_process_or_by_a_later_one(server, provider, api):
    first, second = api.start("first"), api.start("second")
    server.batches.fault = lambda step: step == "create" and Failure(400)
    with pytest.raises(CallFailed):
        api.start("refused")
    api.delete_upload("first", first)
    api.delete_upload("refused", None)
    assert len(server.batches.files) == 1

    async def later():
        other = connect_batches(options_for(server, provider))
        for _ in range(2):  # The second time fails, which is no error.
            await other.delete_upload("second", second)
        await other.close()

    asyncio.run(later())
    assert server.batches.files == {}


def google_error(code, status, message, *details):
    error = {"code": code, "status": status, "message": message, "details": details}
    return Failure(code, {"error": error})


BARE = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize("provider", ["gemini"])
def test_geminis_refusals_of_a_job_are_told_apart(server, provider, api):
    def fault_of(planted, count=1):
        server.batches.fault = lambda step: step == "create" and planted
        with pytest.raises(CallFailed) as raised:
            api.submit(f"job-{len(server.batches.files)}", [api.line("a", REQUEST)] * count)
        return raised.value.fault

    free = f"{BARE} {'Read more. ' * 30} Quota exceeded for metric: free_tier_requests, limit: 0"
    assert fault_of(google_error(429, "RESOURCE_EXHAUSTED", free)) is Fault.FREE_KEY
    unpaid = google_error(400, "FAILED_PRECONDITION", "Precondition check failed.")
    assert fault_of(unpaid) is Fault.FREE_KEY
    abroad = google_error(400, "FAILED_PRECONDITION", "User location is not supported.")
    assert fault_of(abroad) is Fault.REJECTED
    too_fast = google_error(429, "RESOURCE_EXHAUSTED", BARE, {"retryDelay": "9s"})
    assert fault_of(too_fast) is Fault.BUSY
    bare = google_error(429, "RESOURCE_EXHAUSTED", BARE)
    assert (fault_of(bare), fault_of(bare, 2)) == (Fault.NO_BATCH_QUOTA, Fault.QUEUE_FULL)
    server.batches.fault, server.batches.polls = None, 9
    api.start()
    assert fault_of(bare) is Fault.QUEUE_FULL
    assert Fault.FREE_KEY.is_fatal and Fault.NO_BATCH_QUOTA.is_fatal


@EVERY_SDK
def test_unordered_results_and_failed_lines_reach_their_requests(server, provider, api):
    planted = {"a": Failure(500), "c-2": Failure(400, {"error": {"message": f"bad {KEY}"}})}
    server.fault, server.batches.polls = lambda call: planted.get(call.text), 1
    job = api.start()
    assert not api.poll(job).ended
    assert api.answers(job) == {id: id for id in IDS} | {"a": Fault.BROKEN, "c-2": Fault.REJECTED}
    assert KEY not in str(api.fetch(job)["c-2"])


@EVERY_SDK
def test_an_expired_or_cancelled_job_gives_just_what_was_billed(server, provider, api):
    finished = {} if provider == "gemini" else {"a": "a", "b_1": "b_1"}
    server.batches.expire_after = 2
    assert api.answers(api.start()) == finished
    job = api.start("wave-2")
    api.cancel(job)
    api.cancel(job)
    assert api.answers(job) == finished
    assert server.replies == 2 * len(finished)


@EVERY_SDK
@pytest.mark.parametrize("loss", [DROP, Failure(502)])
def test_a_job_whose_id_was_lost_is_found_among_others_like_it(server, provider, api, loss):
    since, server.batches.page_size = time(), 1
    api.start("earlier")
    server.batches.fault = lambda step: loss if step == "created" else None
    with pytest.raises(CallFailed) as raised:
        api.start("lost")
    assert raised.value.fault.may_be_billed and len(server.batches.jobs) == 2
    server.batches.fault = None
    api.start("later")
    if provider == "anthropic":
        with pytest.raises(CallFailed, match="may be the lost one"):
            api.find("lost", len(IDS), since)
    assert api.find("lost", len(IDS), since).endswith("job1")
    assert api.find("never sent", len(IDS), since) is None


@EVERY_SDK
def test_a_full_queue_is_told_from_other_faults(server, provider, api):
    server.batches.queue_limit = 3
    try:
        failure = api.poll(api.start()).failure
    except CallFailed as raised:
        failure = raised
    assert failure.fault is Fault.QUEUE_FULL and server.replies == 0


@pytest.mark.parametrize("provider", ["gemini"])
def test_a_job_that_failed_whole_gives_the_cause_that_the_sdk_drops(server, provider, api):
    job = api.start()
    server.batches.jobs[0].state = "failed"
    failure = api.poll(job).failure
    assert failure.fault is Fault.REJECTED and "Line 1 is not valid" in str(failure)


@EVERY_SDK
def test_results_that_arrive_torn_are_not_taken_for_expired(server, provider, api):
    job = api.start()
    api.poll(job)
    server.batches.fault = lambda step: step == "results" and Failure(200, '{"custom_id": "a", "re')
    with pytest.raises(CallFailed, match="lost"):
        api.fetch(job)


@pytest.mark.parametrize("model", ["builtin", "vertex/m"])
def test_a_model_with_no_batch_api_is_refused(model):
    with pytest.raises(UserError, match="--batch needs"):
        batch_limits(ModelOptions(model=model))


OWN = ModelOptions(model="openai/mine")


def answer(id, text="yes"):
    body = {"choices": [{"message": {"content": text}}]}
    return json.dumps({"custom_id": id, "response": {"body": body}}, ensure_ascii=False)


def test_an_exchange_line_is_openais_for_any_model_and_needs_no_key(server):
    line = json.loads(exchange_line(ModelOptions(model="anthropic/m"), "one", REQUEST))
    assert (line["custom_id"], line["url"]) == ("one", "/v1/chat/completions")
    complete(server, "openai")
    assert line["body"]["messages"] == server.calls[0].body["messages"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_answers_are_read_as_other_programs_write_them(tmp_path, encoding):
    vllm_error = {"error": {"code": 400, "message": "maximum context length is 9"}}
    lines = [
        '{"custom_id": "a", "error": "out of memory"}',
        answer("a", "first\u2028"),
        "",
        answer("a", "second"),
        json.dumps({"custom_id": "b", "response": {"status_code": 400}, "error": vllm_error}),
        answer("c")[:30],
    ]
    (path := tmp_path / "out.jsonl").write_bytes("\r\n".join(lines).encode(encoding))
    got = read_answers(OWN, path)
    assert (got.pop("a").text, got.pop("b").fault, got) == ("first\u2028", Fault.CONTEXT, {})
    assert got.is_cut_short


@pytest.mark.parametrize(
    "line",
    ["yes", "[]", "[" * 9999, '{"custom_id": "b", "response": {"body": {"text": "yes"}}}', None],
    ids=["text", "list", "deep", "no choices", "a request"],
)
def test_a_line_that_is_no_answer_is_named(tmp_path, line):
    line = line or exchange_line(OWN, "b", REQUEST).decode()
    (path := tmp_path / "out.jsonl").write_text(f"{answer('a')}\n{line}\n")
    with pytest.raises(UserError, match=r"out\.jsonl, line 2: "):
        read_answers(OWN, path)


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ("EngineCore encountered an issue. See stack trace (above).", Fault.BROKEN),
        ({"error": {"message": "CUDA out of memory.", "code": 400}}, Fault.BROKEN),
        ({"error": {"message": "", "type": "BadRequestError", "code": 400}}, Fault.BROKEN),
        ({"error": {"message": "cannot identify image file", "code": 400}}, Fault.REJECTED),
    ],
)
def test_a_crash_of_vllms_engine_is_a_passing_fault(tmp_path, error, fault):
    line = {"custom_id": "a", "response": {"status_code": 400, "body": None}, "error": error}
    (path := tmp_path / "out.jsonl").write_text(json.dumps(line))
    assert read_answers(OWN, path)["a"].fault is fault
