"""One request through a real SDK to the loopback server."""

import asyncio

import pytest

from execstate.core.messages import Image, Request
from execstate.models import CallFailed, ModelOptions, connect

KEY = "dummy-key-123"
JPEG = b"\xff\xd8\xff\xfe\xfb pixels"
SCHEMA = {
    "type": "object",
    "properties": {
        "why": {"type": "string"},
        "id": {"anyOf": [{"type": "string", "enum": ["cup_1", "cup_2"]}, {"type": "null"}]},
        "frames": {"type": "array", "items": {"type": "integer"}, "maxItems": 2},
    },
    "required": ["why", "id", "frames"],
}
REQUEST = Request(
    "policy", "rules", ("before", Image("i", lambda: JPEG), "after"), SCHEMA, 2**31 + 7
)
EVERY_SDK = pytest.mark.parametrize("provider", ["openai", "gemini", "anthropic"])


def options_for(server, provider, name="m", **settings):
    usual = {"base_url": server.url(provider), "api_key_env": "TEST_KEY"}
    return ModelOptions(model=f"{provider}/{name}", **usual | settings)


def complete(server, provider, name="m", request=REQUEST, **settings):
    async def call():
        client = connect(options_for(server, provider, name, **settings))
        try:
            return await client.complete(request)
        finally:
            await client.close()

    return asyncio.run(call())


def failure_of(server, provider, fault, **settings):
    server.fault = lambda call: fault
    server.calls.clear()
    with pytest.raises(CallFailed) as raised:
        complete(server, provider, **settings)
    assert len(server.calls) == 1, "the SDK must not retry by itself"
    return raised.value
