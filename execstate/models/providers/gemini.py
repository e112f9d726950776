"""Gemini, through the Gemini API."""

import io
import json
import os
import re
from contextlib import suppress
from typing import Any

import httpx2
from pybase64 import b64encode_as_string

from execstate.core.messages import Image, Request
from execstate.models.base import Completion, RequestLimits
from execstate.models.faults import CallFailed, Fault, from_error
from execstate.models.providers.base import count, fields_of, given
from execstate.models.providers.batch_api import BatchApi, BatchLimits, BatchProvider, BatchStatus
from execstate.models.providers.gemini_schema import as_response_schema

_IMAGE_TOKENS = {"low": 280, "medium": 560, "high": 1120, None: 1120}
_ADDRESS = "https://generativelanguage.googleapis.com"
_VERSION_VARIABLE = "GOOGLE_GENAI_API_VERSION"
_ENDED = ("SUCCEEDED", "PARTIALLY_SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
_FREE_TIER = re.compile(r"free.?tier|FAILED_PRECONDITION(?!.*location)", re.IGNORECASE)
_NO_VERSION = (99, 0)
_CANCELLED = 1
"""The gRPC code of a line that never ran."""


class Gemini(BatchProvider):
    key_variables: tuple[str, ...] = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    address_variable = "GOOGLE_GEMINI_BASE_URL"
    price_list = "google"
    least_cached_tokens = 4096

    def batch_api(self) -> "GeminiBatchApi | None":
        return GeminiBatchApi(self)

    def image_tokens(self, width: int, height: int) -> int:
        resolution = self.options.media_resolution
        if _version(self.options.model_name) < (3, 0):  # These count tiles of 768 pixels.
            return 64 if resolution == "low" else 258 * -(-width // 768) * -(-height // 768)
        return _IMAGE_TOKENS[resolution]

    @property
    def most_image_tokens(self) -> int:
        """From Gemini 3 on, the size plays no part. A gateway may drop a lower resolution."""
        is_fixed = (3, 0) <= _version(self.options.model_name) < _NO_VERSION
        return max(_IMAGE_TOKENS.values()) if is_fixed else super().most_image_tokens

    def request_limits(self, context_tokens: int | None) -> RequestLimits:
        return RequestLimits(images=3600, megabytes=100, tokens=context_tokens)

    def ignores_temperature(self, served_by: str) -> bool:
        return (3, 6) <= _version(served_by) < _NO_VERSION

    @property
    def api_version(self) -> str | None:
        """As the SDK chooses it, except for the ``-latest`` aliases, which only v1beta has."""
        usual = "v1beta" if self.options.model_name.endswith("-latest") else "v1"
        chosen = os.environ.get(_VERSION_VARIABLE) or usual
        return "v1beta" if chosen == "beta" else chosen

    def access(self) -> dict[str, Any]:
        return {"enterprise": False, "api_key": self.key()}

    def open(self) -> None:
        from google.genai import Client, types

        super().open()
        self.http.follow_redirects = True  # A batch's results are downloaded from another path.
        self.http.event_hooks["request"] = [self._drop_key_for_other_hosts]
        # Without a client of ours the SDK would use aiohttp, and then it retries by itself.
        http = types.HttpOptions(
            base_url=self.options.base_url,
            api_version=self.api_version,
            httpx_async_client=self.http,
            client_args={"verify": self.certificates},
            async_client_args={"ssl": self.certificates},
        )
        self.sdk = Client(http_options=http, **self.access())

    async def _drop_key_for_other_hosts(self, request: httpx2.Request) -> None:
        """A redirect must not take the key past a gateway."""
        if self.options.base_url:
            home, url = httpx2.URL(self.options.base_url), request.url
            if (url.scheme, url.netloc) != (home.scheme, home.netloc):
                request.headers.pop("x-goog-api-key", None)

    def failure(self, error: Exception) -> CallFailed:
        failure = super().failure(error)
        is_alias = self.options.model_name.endswith("-latest")
        if failure.fault is Fault.MODEL and is_alias and self.api_version not in ("v1beta", None):
            advice = f"only v1beta has the -latest aliases: unset {_VERSION_VARIABLE}"
            return CallFailed(Fault.MODEL, f"{advice}; {failure.detail}")
        return failure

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
            # With either on, one call could become several and cost more than was reserved.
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
        usage = fields_of(body.get("usageMetadata"))
        candidate = (body.get("candidates") or [{"finishReason": "NO_CANDIDATE"}])[0]
        parts = fields_of(candidate.get("content")).get("parts") or []
        text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
        block = fields_of(body.get("promptFeedback")).get("blockReason")
        thoughts = usage.get("thoughtsTokenCount") or 0
        # A count of zero is left out.
        written = usage.get("candidatesTokenCount") or (None if text else 0)
        return Completion(
            text=text,
            served_by=body.get("modelVersion") or self.options.model_name,
            input_tokens=count(usage.get("promptTokenCount")),
            output_tokens=count(written, thoughts),
            cached_tokens=count(usage.get("cachedContentTokenCount")),
            stop=f"blocked: {block}" if block else candidate.get("finishReason"),
            thought=bool(thoughts),
            thinking="".join(part.get("text") or "" for part in parts if part.get("thought")),
        )


class GeminiBatchApi(BatchApi[Gemini]):
    # A file may have 2 GB, but it is held in memory here.
    limits = BatchLimits(requests=50_000, bytes=200_000_000, hours=48)

    def _entry(self, id: str, body: dict[str, Any]) -> dict[str, Any]:
        config = body["generationConfig"]
        config["responseSchema"] = as_response_schema(config.pop("responseJsonSchema"))
        return {"key": id, "request": body}

    def _result(self, entry: Any) -> tuple[str, Any]:
        if not (error := entry.get("error") or entry.get("status")):
            return entry["key"], entry.get("response") or {}
        never_ran = fields_of(error).get("code") == _CANCELLED
        return entry["key"], None if never_ran else from_error(error)

    async def _submit(self, label: str, lines: list[bytes]) -> str:
        sdk = self.model.sdk.aio
        # The file is named after the label, so that a later process can delete it.
        config: Any = {"name": f"files/{label}", "display_name": label, "mime_type": "jsonl"}
        try:
            file = await sdk.files.upload(file=io.BytesIO(b"".join(lines)), config=config)
            self._uploads[label] = str(file.name)
            job = await sdk.batches.create(
                model=self.model.options.model_name,
                src=str(file.name),
                config={"display_name": label},
            )
        except Exception as error:
            failure = self.model.failure(error)
            fault = await self._why_refused(failure, len(lines))
            raise CallFailed(fault, failure.detail, failure.delay) from None
        if not job.name:
            raise CallFailed(Fault.LOST, "the new job has no name")
        return job.name

    async def _why_refused(self, failure: CallFailed, count: int) -> Fault:
        """Gemini answers a full queue with a 429 that names no cause, but other faults too."""
        if _FREE_TIER.search(failure.detail):
            return Fault.FREE_KEY
        is_bare = failure.fault is Fault.BUSY and failure.delay is None
        if not (is_bare and "RESOURCE_EXHAUSTED" in failure.detail):
            return failure.fault
        if count == 1:
            with suppress(CallFailed):
                async with self.model.attempt():
                    jobs = await self.model.sdk.aio.batches.list(config={"page_size": 100})
                    if all(_state(job) in _ENDED for job in jobs.page):
                        return Fault.NO_BATCH_QUOTA
        return Fault.QUEUE_FULL

    async def _find(self, label: str, count: int, since: float) -> str | None:
        async for job in await self.model.sdk.aio.batches.list(config={"page_size": 100}):
            if job.display_name == label:
                return job.name
        return None

    async def _poll(self, job: str) -> BatchStatus:
        state = _state(await self.model.sdk.aio.batches.get(name=job))
        failure = None
        if state == "FAILED":  # The SDK drops the cause.
            address = (self.model.options.base_url or _ADDRESS).rstrip("/")
            key = {"x-goog-api-key": self.model.key() or ""}
            url = f"{address}/{self.model.api_version}/{job}"
            response = await self.model.http.get(url, headers=key)
            cause = response.json().get("error") if response.is_success else None
            failure = from_error(cause or f"the job {job} failed")
        return BatchStatus(state in _ENDED, state.lower(), failure)

    async def _download(self, job: str) -> bytes:
        found = await self.model.sdk.aio.batches.get(name=job)
        if not (found.dest and found.dest.file_name):
            return b""
        return await self.model.sdk.aio.files.download(file=found.dest.file_name) or b""

    async def _cancel(self, job: str) -> None:
        await self.model.sdk.aio.batches.cancel(name=job)

    async def _delete_upload(self, label: str, job: str | None) -> None:
        await self.model.sdk.aio.files.delete(name=self._uploads.pop(label, f"files/{label}"))


def _state(job: Any) -> str:
    return str(job.state.value.partition("_STATE_")[2])


def _version(model: str) -> tuple[int, int]:
    found = re.search(r"gemini-(\d+)(?:\.(\d+))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else _NO_VERSION


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": "image/jpeg", "data": b64encode_as_string(part.jpeg())}}
