"""OpenAI's chat completions, and every server that speaks them."""

import re
from typing import Any

import orjson
from pybase64 import b64encode_as_string

from execstate.core.messages import Image, Request
from execstate.models.base import Completion
from execstate.models.faults import CallFailed, Fault
from execstate.models.options import ModelOptions
from execstate.models.providers import ollama
from execstate.models.providers.base import HostedModel, given

_NEARLY_ALL = 0.9
"""Servers count a reply that reached its limit a few tokens differently."""


class OpenAI(HostedModel):
    price_list = "openai"
    choices = {"media_resolution": ("low", "high")}

    def __init__(self, options: ModelOptions) -> None:
        if options.server in (None, "https://api.openai.com"):
            self.key_variables = ("OPENAI_API_KEY",)
        super().__init__(options)
        self._ollama: ollama.LoadedModel | None = None

    def open(self) -> None:
        from openai import AsyncOpenAI

        super().open()
        self.sdk = AsyncOpenAI(
            # Given no key at all, the SDK would take the user's own from the environment.
            api_key=self.key() or "none",
            base_url=self.options.base_url,
            max_retries=0,
            timeout=self.http.timeout,
            http_client=self.http,
        )
        if not self.key_variables:
            self.sdk.organization = self.sdk.project = None

    def body(self, request: Request) -> dict[str, Any]:
        options = self.options
        schema = {"name": request.purpose, "strict": True, "schema": _closed(request.schema)}
        # OpenAI's own models refuse the older name, and Ollama ignores the newer one.
        is_openais = options.base_url is None or re.match(r"gpt-\d|o\d", options.model_name)
        return given(
            model=options.model_name,
            messages=[
                {"role": "system", "content": request.system},
                {"role": "user", "content": [self._part(part) for part in request.parts]},
            ],
            response_format={"type": "json_schema", "json_schema": schema},
            seed=request.seed % 2**31,
            reasoning_effort=options.thinking,
            temperature=options.temperature,
            **{"max_completion_tokens" if is_openais else "max_tokens": options.max_output_tokens},
        )

    async def send(self, body: dict[str, Any]) -> Any:
        # `chat.completions.create` takes much longer to check and encode a body with images.
        reply: Any = await self.sdk.post(
            "/chat/completions",
            cast_to=object,
            content=orjson.dumps(body),
            options={"security": {"bearer_auth": True}},  # Never the environment's admin key.
        )
        if not self._ollama and reply.get("system_fingerprint") == ollama.FINGERPRINT:
            self._ollama = await ollama.limits_of(body["model"], self.sdk.base_url, self.http)
        return reply

    async def complete(self, request: Request) -> Completion:
        completion = await super().complete(request)
        if self._ollama:
            self._ollama.check(request, completion)
        return completion

    def read(self, body: Any) -> Completion:
        usage = body.get("usage") or {}
        input_tokens = usage.get("prompt_tokens") or 0
        # Some servers count thinking in the total only.
        unlisted = (usage.get("total_tokens") or 0) - input_tokens
        output_tokens = max(usage.get("completion_tokens") or 0, unlisted)
        choice = body["choices"][0]
        stop = choice.get("finish_reason")
        if stop in ("error", "abort"):  # As gateways and vLLM say it, with a 200.
            raise CallFailed(Fault.LOST, f"it ended in {stop!r}")
        # A full context ends a reply as the token limit does, but is no fault of the policy.
        if stop == "length" and 0 < output_tokens < _NEARLY_ALL * self.options.max_output_tokens:
            raise CallFailed(Fault.CUT_OFF, f"{input_tokens} tokens in, {output_tokens} out")
        return Completion(
            text=(choice.get("message") or {}).get("content") or "",
            served_by=body.get("model") or self.options.model_name,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        )

    def failure(self, error: Exception) -> CallFailed:
        failure = super().failure(error)
        if failure.fault is Fault.MODEL and not self.sdk.base_url.path.endswith("/v1/"):
            return CallFailed(Fault.MODEL, f"--base-url usually ends in /v1; {failure.detail}")
        return failure

    def _part(self, part: str | Image) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        url = f"data:image/jpeg;base64,{b64encode_as_string(part.jpeg())}"
        return {
            "type": "image_url",
            "image_url": given(url=url, detail=self.options.media_resolution),
        }


def _closed(schema: Any) -> Any:
    """The schema with further properties forbidden in every object, as strict mode demands."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    ban = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return {key: _closed(value) for key, value in schema.items()} | ban
