"""What goes wrong with one's own server, in the words that such servers use."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from execstate.core.errors import UserError
from execstate.core.messages import Image, Request
from execstate.models import CallFailed, Fault, ModelOptions, connect
from execstate.models.faults import from_response
from tests.loopback import Failure
from tests.models.asking import failure_of

pytestmark = pytest.mark.usefixtures("workers_in_process")

OVERFLOW = "request (1795 tokens) exceeds the available context size (1024 tokens)"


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


def test_a_full_context_stops_the_run_and_a_larger_one_resumes_it(server, start):
    for calls, planted in ((3, error(400, OVERFLOW)), (4, cut_off(20))):
        server.fault = lambda call, planted=planted: planted if len(server.calls) > 2 else None
        with pytest.raises(UserError, match="--ctx-size"):
            start()
        assert len(server.calls) == calls
    server.fault = None
    assert start().complete
    assert server.calls[4].body == server.calls[3].body == server.calls[2].body


def test_a_reply_that_reaches_the_token_limit_is_the_policys_own(server, start):
    planted = {1: cut_off(100), 3: cut_off(97)}
    server.fault = lambda call: planted.get(len(server.calls))
    assert start(max_output_tokens=100).complete
    assert "cut off" in server.calls[1].text and "cut off" in server.calls[3].text


def test_an_address_without_v1_is_pointed_out(server):
    missing, bare = error(404, "not found"), server.url().removesuffix("/v1")
    assert "ends in /v1" in str(failure_of(server, "openai", missing, base_url=bare))
    assert "address (HTTP 404" in str(failure_of(server, "openai", missing))


def ask_ollama(images, context=None, capabilities=None):
    """The fault, if any, from a server that answers whatever it is sent."""
    usage = {"prompt_tokens": 1500, "completion_tokens": 50}
    reply = {"system_fingerprint": "fp_ollama", "choices": [{"message": {}}], "usage": usage}
    pages = {"/v1/chat/completions": reply}
    if context:
        loaded = {"other:latest": 10**6, "Small:latest": context}
        pages["/api/ps"] = {"models": [{"name": k, "context_length": v} for k, v in loaded.items()]}
        pages["/api/show"] = {"capabilities": capabilities}

    async def serve(request):
        page = pages.get(request.path)
        return web.json_response(page) if page else web.Response(text="<html>")

    async def ask():
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", serve)
        async with TestServer(app, host="127.0.0.1") as server:
            url = str(server.make_url("/v1"))
            provider = connect(ModelOptions(model="openai/small", base_url=url))
            parts = ("the plan " * 500, *[Image("i", lambda: b"jpeg")] * images)
            try:
                await provider.complete(Request("policy", "rules", parts, {}, 0))
            except CallFailed as failure:
                return failure.fault
            finally:
                await provider.close()

    return asyncio.run(ask())


def test_a_request_that_ollama_would_shorten_in_silence_is_refused():
    assert ask_ollama(1, 4096, ["vision"]) is None
    assert ask_ollama(9, 4096, ["vision"]) is Fault.CONTEXT
    assert ask_ollama(9, 16384, ["vision"]) is None
    assert ask_ollama(1, 4096, ["completion"]) is Fault.IMAGES
    assert ask_ollama(0, 4096, ["completion"]) is None


def test_ollama_behind_a_gateway_is_taken_to_have_its_default_context(monkeypatch):
    monkeypatch.delenv("OLLAMA_CONTEXT_LENGTH", raising=False)
    assert (ask_ollama(1), ask_ollama(9)) == (None, Fault.CONTEXT)
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "16384")
    assert ask_ollama(9) is None
