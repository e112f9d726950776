"""OpenAI's chat completions, and every server that speaks them."""

import re
from typing import Any

import openai
import orjson
from openai.types.chat import ChatCompletion

from execstate.core.messages import Image, Request
from execstate.models.base import Completion, base64_jpeg, closed, seed32
from execstate.models.faults import CallFailed, Fault, from_response
from execstate.models.options import ModelOptions
from execstate.models.providers import ollama
from execstate.models.transport import from_transport, http_client

_NEARLY_ALL = 0.9
"""Servers count a reply that reached its limit a few tokens differently."""


class OpenAI:
    def __init__(self, options: ModelOptions, key: str | None) -> None:
        self._options = options
        self._ollama: ollama.Limits | None = None
        self._http = http = http_client()
        self._client = openai.AsyncOpenAI(
            # Given no key at all, the SDK would take the user's own from the environment.
            api_key=key or "none",
            base_url=options.base_url,
            max_retries=0,
            timeout=http.timeout,
            http_client=http,
        )
        if key is None:
            self._client.organization = self._client.project = None
        # OpenAI's own models refuse the older name, and Ollama ignores the newer one.
        is_openais = options.base_url is None or re.match(r"gpt-\d|o\d", options.model_name)
        settings = {
            "max_completion_tokens" if is_openais else "max_tokens": options.max_output_tokens,
            "reasoning_effort": options.thinking,
            "temperature": options.temperature,
        }
        self._settings: dict[str, Any] = {k: v for k, v in settings.items() if v is not None}

    async def complete(self, request: Request) -> Completion:
        messages = [
            {"role": "system", "content": request.system},
            {"role": "user", "content": [self._part(part) for part in request.parts]},
        ]
        schema = {"name": request.purpose, "strict": True, "schema": closed(request.schema)}
        body = {
            "model": self._options.model_name,
            "messages": messages,
            "response_format": {"type": "json_schema", "json_schema": schema},
            "seed": seed32(request),
        }
        try:
            # `chat.completions.create` takes much longer to check and encode a body with images.
            response = await self._client.post(
                "/chat/completions",
                cast_to=ChatCompletion,
                content=orjson.dumps(body | self._settings),
                options={"security": {"bearer_auth": True}},  # Never the environment's admin key.
            )
        except openai.APIStatusError as error:
            raise self._failure(error) from None
        except openai.APIConnectionError as error:
            raise from_transport(error.__cause__ or error) from None
        usage = response.usage
        cache = usage and usage.prompt_tokens_details
        input_tokens = (usage and usage.prompt_tokens) or 0
        # Some servers count thinking in the total only.
        unlisted = ((usage and usage.total_tokens) or 0) - input_tokens
        output_tokens = max((usage and usage.completion_tokens) or 0, unlisted)
        choice = response.choices[0]
        if choice.finish_reason in ("error", "abort"):  # As gateways and vLLM say it, with a 200.
            raise CallFailed(Fault.LOST, f"it ended in {choice.finish_reason!r}")
        # A filtered reply may hold no message, and would only be bought and filtered again.
        is_blocked = choice.finish_reason and not choice.message
        # A full context ends a reply as the token limit does, but is no fault of the policy.
        had_room = 0 < output_tokens < _NEARLY_ALL * self._options.max_output_tokens
        if choice.finish_reason == "length" and had_room:
            raise CallFailed(Fault.CUT_OFF, f"{input_tokens} tokens in, {output_tokens} out")
        completion = Completion(
            text="" if is_blocked else choice.message.content or "",
            served_by=response.model or self._options.model_name,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cached_tokens=(cache and cache.cached_tokens) or 0,
        )
        if response.system_fingerprint == ollama.FINGERPRINT:
            name, url = self._options.model_name, self._client.base_url
            self._ollama = self._ollama or await ollama.limits_of(name, url, self._http)
            self._ollama.check(request, completion)
        return completion

    async def close(self) -> None:
        await self._client.close()

    def _failure(self, error: openai.APIStatusError) -> CallFailed:
        failure = from_response(error.status_code, error.response.headers, error.body)
        if failure.fault is Fault.MODEL and not self._client.base_url.path.endswith("/v1/"):
            return CallFailed(Fault.MODEL, f"--base-url usually ends in /v1; {failure.detail}")
        return failure

    def _part(self, part: str | Image) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        image = {"url": f"data:image/jpeg;base64,{base64_jpeg(part)}"}
        if self._options.media_resolution:
            image["detail"] = self._options.media_resolution
        return {"type": "image_url", "image_url": image}
