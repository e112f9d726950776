"""Claude, through Anthropic's Messages API."""

from typing import Any

import anthropic

from execstate.core.messages import Image, Request
from execstate.models.base import Completion, base64_jpeg
from execstate.models.faults import from_response
from execstate.models.options import ModelOptions
from execstate.models.transport import from_transport, http_client


class Anthropic:
    def __init__(self, options: ModelOptions, key: str | None) -> None:
        self._options = options
        http = http_client()
        self._client = anthropic.AsyncAnthropic(
            api_key=key,
            base_url=options.base_url,
            max_retries=0,
            timeout=http.timeout,
            http_client=http,
        )

    async def complete(self, request: Request) -> Completion:
        # The API refuses limits such as maxItems; the SDK moves them into the descriptions.
        schema = anthropic.transform_schema(request.schema)
        output: Any = {"format": {"type": "json_schema", "schema": schema}}
        thinking: Any = anthropic.omit
        if self._options.thinking == "none":
            thinking = {"type": "disabled"}
        elif self._options.thinking:
            thinking = {"type": "adaptive"}
            output["effort"] = self._options.thinking
        # It also refuses blank text.
        content = [_part(part) for part in request.parts if str(part).strip()]
        try:
            response = await self._client.messages.create(
                model=self._options.model_name,
                max_tokens=self._options.max_output_tokens,
                system=request.system,
                messages=[{"role": "user", "content": content}],
                output_config=output,
                thinking=thinking,
            )
        except anthropic.APIStatusError as error:
            raise from_response(error.status_code, error.response.headers, error.body) from None
        except anthropic.APIConnectionError as error:
            raise from_transport(error.__cause__ or error) from None
        usage = response.usage
        cached = usage.cache_read_input_tokens or 0
        return Completion(
            text="".join(block.text for block in response.content if block.type == "text"),
            served_by=response.model,
            input_tokens=usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
            output_tokens=usage.output_tokens,
            cached_tokens=cached,
        )

    async def close(self) -> None:
        await self._client.close()


def _part(part: str | Image) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": "image/jpeg", "data": base64_jpeg(part)}
    return {"type": "image", "source": source}
