"""What goes wrong with one's own server, in the words that such servers use."""

import pytest

from execstate.agent.providers import Fault
from execstate.agent.providers.faults import from_response
from execstate.errors import UserError
from execstate.runs import run
from tests.loopback import Failure, Loopback, from_builtin

OVERFLOW = "request (1795 tokens) exceeds the available context size (1024 tokens)"


@pytest.fixture
def server():
    with Loopback(from_builtin) as running:
        yield running


@pytest.fixture
def start(server, tmp_path):
    settings = {"families": ["find"], "cells": 1, "arms": ["nomem"], "observe": "captions"}
    settings |= {"model": "openai/local", "base_url": server.url(), "workers": 1}
    return lambda **changes: run(out=tmp_path / "run", **settings | changes)


def error(status, message):
    return Failure(status, {"error": {"message": message}})


def cut_off(tokens):
    choice = {"finish_reason": "length", "message": {"content": '{"reasoning": "I see'}}
    usage = {"prompt_tokens": 1004, "completion_tokens": tokens}
    return Failure(200, {"choices": [choice], "usage": usage})


@pytest.mark.parametrize(
    ("status", "message", "fault"),
    [
        (400, OVERFLOW, Fault.CONTEXT),
        (400, "This model's maximum context length is 4096 tokens.", Fault.CONTEXT),
        (400, "Make sure that `max_model_len` is no smaller", Fault.CONTEXT),
        (500, "Context size has been exceeded.", Fault.BUSY),
        (503, "Loading model", Fault.BUSY),
        (500, "image input is not supported - hint: provide the mmproj", Fault.IMAGES),
        (400, "At most 8 image(s) may be provided in one prompt.", Fault.IMAGES),
        (400, "my-model is not a multimodal model", Fault.IMAGES),
        (500, "this model is missing data required for image input", Fault.IMAGES),
        (500, "context deadline exceeded", Fault.BROKEN),
        (400, "failed to decode image", Fault.REJECTED),
    ],
)
def test_a_wrong_set_up_is_told_from_a_passing_fault(status, message, fault):
    assert from_response(status, {}, {"error": {"message": message}}).fault is fault


@pytest.mark.parametrize("planted", [error(400, OVERFLOW), cut_off(20)])
def test_a_full_context_stops_the_run_and_a_larger_one_resumes_it(server, start, planted):
    server.fault = lambda call: planted if len(server.calls) > 2 else None
    with pytest.raises(UserError, match="--ctx-size"):
        start()
    assert len(server.calls) == 3
    server.fault = None
    assert start().complete
    assert server.calls[3].body == server.calls[2].body


@pytest.mark.parametrize("tokens", [100, 97])
def test_a_reply_that_reaches_the_token_limit_is_the_policys_own(server, start, tokens):
    server.fault = lambda call: cut_off(tokens) if len(server.calls) == 1 else None
    assert start(max_output_tokens=100).complete
    assert "cut off" in server.calls[1].text


def test_an_address_without_v1_is_pointed_out(server, start):
    server.fault = lambda call: error(404, "not found")
    with pytest.raises(UserError, match="ends in /v1"):
        start(base_url=server.url().removesuffix("/v1"))
    with pytest.raises(UserError, match=r"address \(HTTP 404"):
        start()
