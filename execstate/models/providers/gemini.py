"""Gemini, through the Gemini API."""

import json
from typing import Any

from pybase64 import b64encode_as_string

from execstate.core.messages import Image, Request
from execstate.models.base import Completion
from execstate.models.faults import CallFailed, Fault
from execstate.models.providers.base import HostedModel, given


class Gemini(HostedModel):
    key_variables: tuple[str, ...] = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    price_list = "google"

    def access(self) -> dict[str, Any]:
        return {"enterprise": False, "api_key": self.key()}

    def open(self) -> None:
        from google.genai import Client, types

        super().open()
        # With a client of our own the SDK keeps off aiohttp, over which it retries unasked.
        http = types.HttpOptions(base_url=self.options.base_url, httpx_async_client=self.http)
        self.sdk = Client(http_options=http, **self.access())

    def body(self, request: Request) -> dict[str, Any]:
        level, resolution = self.options.thinking, self.options.media_resolution
        thinking = (
            {"thinkingBudget": 0} if level == "none" else {"thinkingLevel": str(level).upper()}
        )
        return {
            "systemInstruction": {"parts": [{"text": request.system}]},
            "contents": [{"role": "user", "parts": [_part(p) for p in request.parts if p]}],
            "generationConfig": given(
                responseMimeType="application/json",
                responseJsonSchema=request.schema,
                maxOutputTokens=self.options.max_output_tokens,
                temperature=self.options.temperature,
                thinkingConfig=level and thinking,
                mediaResolution=resolution and f"MEDIA_RESOLUTION_{resolution.upper()}",
                seed=request.seed % 2**31,
            ),
        }

    async def send(self, body: dict[str, Any]) -> Any:
        config: Any = {
            # The finished body replaces the SDK's, which takes far longer to check and encode.
            "http_options": {"extra_body": body},
            "should_return_http_response": True,
            # Either would let one call become several, past the cost that was reserved for it.
            "automatic_function_calling": {"disable": True},
            "automatic_continuation": False,
        }
        response: Any = await self.sdk.aio.models.generate_content(
            model=self.options.model_name, contents="", config=config
        )
        return json.loads(response.sdk_http_response.body)

    def read(self, body: Any) -> Completion:
        if not body.keys() & {"candidates", "promptFeedback", "usageMetadata"}:
            raise CallFailed(Fault.LOST, "the response holds nothing")
        usage = body.get("usageMetadata") or {}
        parts = (body.get("candidates") or [{}])[0].get("content", {}).get("parts", [])
        return Completion(
            text="".join(part.get("text", "") for part in parts if not part.get("thought")),
            served_by=body.get("modelVersion") or self.options.model_name,
            input_tokens=usage.get("promptTokenCount", 0),
            output_tokens=usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
            cached_tokens=usage.get("cachedContentTokenCount", 0),
        )


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": "image/jpeg", "data": b64encode_as_string(part.jpeg())}}
