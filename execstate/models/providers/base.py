"""What all providers share: the key, the deadline, the faults, and text that is safe to store."""

import asyncio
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

from execstate.core.errors import UserError
from execstate.core.messages import Request
from execstate.models.base import Completion
from execstate.models.faults import CallFailed, Fault, from_response
from execstate.models.options import ModelOptions

_CONNECT_SECONDS = 20.0
_LONGEST_DETAIL = 300


class HostedModel(ABC):
    """A provider's dialect. `body` and `read` need no key, SDK or network."""

    key_variables: tuple[str, ...] = ()
    price_list: ClassVar[str]
    """The provider's name in ``genai-prices``."""
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For each setting that it takes only in part, the values that it does take."""

    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        if options.api_key_env:
            self.key_variables = (options.api_key_env,)

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]:
        """The request as the provider's JSON."""

    @abstractmethod
    def read(self, body: Any) -> Completion:
        """The provider's JSON as a reply."""

    @abstractmethod
    async def send(self, body: dict[str, Any]) -> Any:
        """Post a body through the SDK, and return the JSON that came back."""

    def open(self) -> None:
        """Make the HTTP client. A subclass hands it to its SDK, with the SDK's retries off."""
        self.http = httpx2.AsyncClient(
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )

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
            completion = self.read(await self.send(self.body(request)))
            # JSON can carry half of a surrogate pair, which UTF-8 cannot.
            return replace(completion, text=completion.text.encode(errors="replace").decode())

    @asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """Bound the wait, and turn whatever the SDK raises into ``CallFailed``."""
        try:
            async with asyncio.timeout(self.options.timeout):
                yield
        except Exception as error:
            failure = self.failure(error)
            raise CallFailed(failure.fault, self._clean(failure.detail), failure.delay) from None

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
        if isinstance(error, ValueError | TypeError | AttributeError | LookupError):
            return CallFailed(Fault.LOST, f"unreadable: {error!r}")  # A 200 that holds no reply.
        raise error

    def _clean(self, text: str) -> str:
        url = urlsplit(self.options.base_url or "")
        tokens = [word for word in re.split(r"[/&=]", f"{url.path}/{url.query}") if len(word) >= 8]
        keys = [os.environ.get(variable, "").strip() for variable in self.key_variables]
        secrets = [secret for secret in (*keys, url.password or url.username, *tokens) if secret]
        for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        printable = "".join(char if char.isprintable() else " " for char in text[:10_000])
        return textwrap.shorten(printable, _LONGEST_DETAIL, placeholder=" ...")


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
