"""Claude, through Anthropic's Messages API."""

from importlib.util import find_spec
from typing import Any

import orjson
from pybase64 import b64encode_as_string

from execstate.core.errors import UserError
from execstate.core.messages import Image, Request
from execstate.models.base import Completion
from execstate.models.providers.base import HostedModel, given


class Anthropic(HostedModel):
    key_variables = ("ANTHROPIC_API_KEY",)
    price_list = "anthropic"
    choices = {
        "media_resolution": (),
        "temperature": (),
        "thinking": ("none", "low", "medium", "high"),
    }

    def key(self) -> str | None:
        if find_spec("anthropic") is None:
            raise UserError("anthropic models need their SDK: pip install 'execstate[anthropic]'")
        return super().key()

    def open(self) -> None:
        key = self.key()
        from anthropic import AsyncAnthropic

        super().open()
        self.sdk = AsyncAnthropic(
            api_key=key,
            base_url=self.options.base_url,
            max_retries=0,
            timeout=self.http.timeout,
            http_client=self.http,
        )

    def body(self, request: Request) -> dict[str, Any]:
        from anthropic import transform_schema

        level = self.options.thinking
        # The API refuses limits such as maxItems; the SDK moves them into the descriptions.
        output = {"type": "json_schema", "schema": transform_schema(request.schema)}
        content = [_part(part) for part in request.parts if str(part).strip()]  # And blank text.
        return given(
            model=self.options.model_name,
            max_tokens=self.options.max_output_tokens,
            system=request.system,
            messages=[{"role": "user", "content": content}],
            output_config=given(format=output, effort=None if level == "none" else level),
            thinking=level and {"type": "disabled" if level == "none" else "adaptive"},
        )

    async def send(self, body: dict[str, Any]) -> Any:
        return await self.sdk.post("/v1/messages", cast_to=object, content=orjson.dumps(body))

    def read(self, body: Any) -> Completion:
        usage = body["usage"]
        cached = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        return Completion(
            text="".join(block["text"] for block in body["content"] if block["type"] == "text"),
            served_by=body["model"],
            input_tokens=usage["input_tokens"] + cached + written,
            output_tokens=usage["output_tokens"],
            cached_tokens=cached,
        )


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    data = b64encode_as_string(part.jpeg())
    return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}
