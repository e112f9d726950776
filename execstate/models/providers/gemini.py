"""Gemini, through the Gemini API or through Vertex AI."""

import os
from typing import Any

import google.auth
import httpx2
from google import genai
from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError
from google.genai import errors, types

from execstate.core.errors import UserError
from execstate.core.messages import Image, Request
from execstate.models.base import Completion, seed32
from execstate.models.faults import CallFailed, Fault, from_response
from execstate.models.options import ModelOptions
from execstate.models.transport import from_transport, http_client


class Gemini:
    def __init__(self, options: ModelOptions, key: str | None) -> None:
        self._options = options
        access = {"api_key": key} if key else cloud_account()
        # With a client of our own the SDK keeps off aiohttp, over which it retries unasked.
        self._http = http_client()
        self._client = genai.Client(
            enterprise=options.provider == "vertex",
            http_options=types.HttpOptions(
                base_url=options.base_url, httpx_async_client=self._http
            ),
            **access,
        )
        resolution = options.media_resolution
        self._config = types.GenerateContentConfig(
            response_mime_type="application/json",
            max_output_tokens=options.max_output_tokens,
            temperature=options.temperature,
            thinking_config=_thinking(options.thinking),
            media_resolution=(
                types.MediaResolution(f"MEDIA_RESOLUTION_{resolution.upper()}")
                if resolution
                else None
            ),
            # Either would let one call become several, past the cost that was reserved for it.
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,
        )

    async def complete(self, request: Request) -> Completion:
        own = {
            "system_instruction": request.system,
            "response_json_schema": request.schema,
            "seed": seed32(request),
        }
        try:
            response = await self._client.aio.models.generate_content(
                model=self._options.model_name,
                contents=types.Content(role="user", parts=[_part(p) for p in request.parts if p]),
                config=self._config.model_copy(update=own),
            )
        except errors.APIError as error:
            raise from_response(error.code, error.response.headers, error.details) from None
        except httpx2.RequestError as error:
            raise from_transport(error) from None
        except TransportError as error:
            raise CallFailed(Fault.UNREACHABLE, str(error)) from None
        except RefreshError as error:
            raise CallFailed(Fault.BROKEN if error.retryable else Fault.KEY, str(error)) from None
        if not (response.candidates or response.prompt_feedback or response.usage_metadata):
            raise CallFailed(Fault.LOST, "the response holds nothing")
        usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
        return Completion(
            text=response.text or "",
            served_by=response.model_version or self._options.model_name,
            input_tokens=usage.prompt_token_count or 0,
            output_tokens=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
            cached_tokens=usage.cached_content_token_count or 0,
        )

    async def close(self) -> None:
        await self._http.aclose()
        self._client.close()


def cloud_account() -> dict[str, Any]:
    project = os.environ.get("GOOGLE_CLOUD_PROJECT")
    if not project:
        raise UserError(
            "vertex models need GOOGLE_CLOUD_PROJECT to be set, "
            "or an express-mode key in the variable that --api-key-env names"
        )
    try:
        credentials, _ = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
    except DefaultCredentialsError as error:
        raise UserError(
            "vertex models need Google Cloud credentials: run "
            "`gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
        ) from error
    location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    return {"credentials": credentials, "project": project, "location": location}


def _thinking(level: str | None) -> types.ThinkingConfig | None:
    if level == "none":
        return types.ThinkingConfig(thinking_budget=0)
    return types.ThinkingConfig(thinking_level=types.ThinkingLevel(level)) if level else None


def _part(part: str | Image) -> types.Part:
    if isinstance(part, str):
        return types.Part(text=part)
    return types.Part.from_bytes(data=part.jpeg(), mime_type="image/jpeg")
