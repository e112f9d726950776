"""What all providers share: the key, the deadline, the faults, and text that is safe to store."""

import asyncio
import math
import os
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import httpx2
from simplejpeg import decode_jpeg_header

from execstate.core.errors import UserError
from execstate.core.messages import Image, Request
from execstate.models.base import Completion, RequestLimits
from execstate.models.call_options import CallOptions
from execstate.models.faults import (
    CallFailed,
    Fault,
    from_error,
    from_response,
    rejected_setting,
    tokens_a_minute,
)
from execstate.models.providers.network import certificate_source, load_certificates, open_client
from execstate.models.stops import check_stop
from execstate.models.wire import reply_as_stored, request_as_sent

_LONGEST_DETAIL = 300
_MOST_TOKENS = 10**8
_MOST_CHARACTERS_PER_TOKEN = 5
_MOST_TOKENS_PER_IMAGE = 5000
_LARGEST_IMAGE = (2048, 768)
"""The size that takes most tiles, where a provider counts tiles."""


class HostedModel(ABC):
    """A provider's dialect. `body` and `read` need no key, SDK or network.

    To add a provider, write a subclass and name it in ``PROVIDERS``. It gives ``key_variables``,
    ``price_list``, `body`, `send` and `read`. Deadlines, faults, stop reasons and hiding the key
    come from this class. ``tests/models/acme.py`` is a whole example.
    """

    key_variables: tuple[str, ...] = ()
    address_variable: ClassVar[str] = ""
    """The environment variable from which its SDK would take another address."""
    price_list: ClassVar[str]
    """The provider's name in ``genai-prices``."""
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For each setting that it takes only in part, the values that it does take."""
    least_cached_tokens: int | None = None
    """The shortest prefix that it caches at a lower price, if it does."""
    marks_cache = False
    """It caches up to a marker in the request, and charges for writing."""

    def __init__(self, options: CallOptions) -> None:
        self.options = options
        if options.api_key_env:
            self.key_variables = (options.api_key_env,)

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]:
        """The request as the provider's JSON."""

    @abstractmethod
    def read(self, body: Any) -> Completion:
        """The provider's JSON as a reply. A count that it lacks may be None; `decode` checks."""

    @abstractmethod
    async def send(self, body: dict[str, Any]) -> Any:
        """Post a body, and return the JSON that came back."""

    def image_tokens(self, width: int, height: int) -> int:
        """Claude's rule of thumb; most other models are within a factor of two of it."""
        return math.ceil(width * height / 750)

    @property
    def most_image_tokens(self) -> int:
        """What the cap reserves for an image, whose size it does not know."""
        return max(_MOST_TOKENS_PER_IMAGE, self.image_tokens(*_LARGEST_IMAGE))

    def request_limits(self, context_tokens: int | None) -> RequestLimits:
        """``context_tokens`` is the model's context according to the price list."""
        return RequestLimits(tokens=context_tokens)

    def ignores_temperature(self, served_by: str) -> bool:
        """Whether that model is known to take the setting and do nothing with it."""
        return False

    def open(self) -> None:
        """Make the HTTP client. A subclass hands it to its SDK, with the SDK's retries off."""
        self.certificates = load_certificates()
        self.http = open_client(self.certificates)

    async def close(self) -> None:
        await self.http.aclose()

    def key(self) -> str | None:
        """The key, if one is needed. Raises ``UserError`` if a call could not be made."""
        for variable in self.key_variables:
            if key := os.environ.get(variable, "").strip():
                if not re.fullmatch(r"[!-~]+", key):
                    raise UserError(f"{variable} holds a space or other character that no key has")
                return key
        if names := " or ".join(reversed(self.key_variables)):
            raise UserError(f"{self.options.model} needs a key: set {names}")
        return None

    async def complete(self, request: Request) -> Completion:
        async with self.attempt():
            try:
                return self.decode(await self.send(self.encode(request)))
            except Exception as error:
                failure = self.failure(error)
                limit = tokens_a_minute(failure)
                if limit and self._fewest_tokens(request) > limit:
                    raise CallFailed(Fault.OVER_RATE, f"{limit:,}; {failure.detail}") from None
                raise

    def _fewest_tokens(self, request: Request) -> int:
        """A low estimate of the request's input tokens."""
        tokens = len(request.system) // _MOST_CHARACTERS_PER_TOKEN
        for part in request.parts:
            if isinstance(part, str):
                tokens += len(part) // _MOST_CHARACTERS_PER_TOKEN
            else:
                height, width, *_ = decode_jpeg_header(part.jpeg())
                tokens += self.image_tokens(width, height)
        return tokens

    def encode(self, request: Request) -> dict[str, Any]:
        """What is sent, live or in a batch."""
        sent = request_as_sent({"system": request.system, "schema": request.schema})
        return self.body(replace(request, **sent))

    def decode(self, body: Any) -> Completion:
        """What came back, live or in a batch. Raises ``CallFailed`` for a provider's fault."""
        if body.get("error"):
            raise from_error(body["error"])
        got = self.read(body)
        tokens_in, tokens_out = count(got.input_tokens), count(got.output_tokens)
        read, written = count(got.cached_tokens) or 0, count(got.cache_write_tokens) or 0
        text, thinking = (reply_as_stored(_storable(words)) for words in (got.text, got.thinking))
        completion = Completion(
            text=text,
            served_by=_storable(got.served_by),
            input_tokens=tokens_in or 0,
            output_tokens=tokens_out or 0,
            cached_tokens=read if read + written <= (tokens_in or 0) else 0,
            cache_write_tokens=written,
            stop=str(got.stop or ""),
            thought=got.thought or bool(re.match(r"\s*<think>\s*[^<\s]", text)),
            thinking=thinking,
            estimated=not tokens_in
            or tokens_out is None
            or bool(text + thinking and not tokens_out),
        )
        return check_stop(completion, self.options.max_output_tokens)

    def marked(self, request: Request) -> tuple[str, tuple[str | Image, ...]]:
        """The text that a cache marker goes after, if any, and the remaining parts."""
        if not (self.marks_cache and request.prefix and isinstance(first := request.parts[0], str)):
            return "", request.parts
        return first[: request.prefix], (first[request.prefix :], *request.parts[1:])

    @asynccontextmanager
    async def attempt(self, timeouts: int = 1) -> AsyncIterator[None]:
        """Bound the wait, and turn whatever the SDK raises into ``CallFailed``."""
        try:
            async with asyncio.timeout(timeouts * self.options.timeout):
                yield
        except Exception as error:
            raise self.reported(error) from None

    def failure(self, error: Exception) -> CallFailed:
        """Classify an error of the SDK, or raise it again if it is no fault of the call."""
        if isinstance(error, CallFailed):
            return error
        if isinstance(error, TimeoutError):
            detail = f"--timeout is {self.options.timeout:g} s; if calls queue, lower --concurrency"
            return CallFailed(Fault.TIMEOUT, detail)
        if isinstance(response := getattr(error, "response", None), httpx2.Response):
            return from_response(response.status_code, response.headers, response.text)
        for cause in (error, error.__cause__):
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                return CallFailed(Fault.UNREACHABLE, str(cause) or type(cause).__name__)
            if isinstance(cause, httpx2.RequestError):
                return CallFailed(Fault.LOST, str(cause) or type(cause).__name__)
        if isinstance(
            error, ValueError | TypeError | AttributeError | LookupError | RecursionError
        ):
            return CallFailed(Fault.LOST, f"unreadable: {error!r}")  # A 200 that holds no reply.
        raise error

    def reported(self, error: Exception) -> CallFailed:
        """The error as a failure in one short line that holds no key."""
        failure = rejected_setting(self.failure(error), vars(self.options))
        text = failure.detail
        if "CERTIFICATE_VERIFY_FAILED" in text:
            text = f"its certificate is not trusted by {certificate_source()}: {text}"
        url = urlsplit(self.options.base_url or "")
        tokens = [word for word in re.split(r"[/&=]", f"{url.path}/{url.query}") if len(word) >= 8]
        keys = [os.environ.get(variable, "").strip() for variable in self.key_variables]
        secrets = [secret for secret in (*keys, url.password or url.username, *tokens) if secret]
        for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        printable = "".join(char if char.isprintable() else " " for char in text[:10_000])
        detail = textwrap.shorten(printable, _LONGEST_DETAIL, placeholder=" ...")
        return CallFailed(failure.fault, detail, failure.delay, failure.billed)


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def count(*reported: Any) -> Any:
    """The sum of some token counts, or None if one of them is missing or no count."""
    if all(type(n) in (int, float) and 0 <= n < _MOST_TOKENS for n in reported):
        return math.ceil(sum(reported))
    return None


def fields_of(value: Any) -> dict[str, Any]:
    """An optional object of a reply. If it is malformed, the reply's text must still be read."""
    return value if isinstance(value, dict) else {}
