"""Finding the key, opening the provider, and keeping the key out of what is reported."""

import asyncio
import os
import re
import textwrap
from dataclasses import replace
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from execstate.core.errors import UserError
from execstate.core.messages import Request
from execstate.models.base import Completion, Provider
from execstate.models.faults import CallFailed, Fault
from execstate.models.options import ModelOptions

_KEY_VARIABLES = {
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
}
_LONGEST_DETAIL = 300


def key_variables(options: ModelOptions) -> tuple[str, ...]:
    """The environment variables that the key is taken from, in order. None if it needs no key."""
    if options.api_key_env:
        return (options.api_key_env,)
    if options.provider == "openai" and options.server not in (None, "https://api.openai.com"):
        return ()
    return _KEY_VARIABLES.get(options.provider, ())


def check_key(options: ModelOptions) -> None:
    """Raise ``UserError`` if the key or the SDK is missing."""
    if options.provider == "anthropic" and find_spec("anthropic") is None:
        raise UserError("anthropic models need their SDK: pip install 'execstate[anthropic]'")
    if _key(options) is None and options.provider == "vertex":
        from execstate.models.providers.gemini import cloud_account

        cloud_account()


def connect(options: ModelOptions) -> Provider:
    """Open a hosted model, making no call."""
    key = _key(options)
    provider: Provider
    if options.provider == "openai":
        from execstate.models.providers.openai import OpenAI

        provider = OpenAI(options, key)
    elif options.provider == "anthropic":
        from execstate.models.providers.anthropic import Anthropic

        provider = Anthropic(options, key)
    else:
        from execstate.models.providers.gemini import Gemini

        provider = Gemini(options, key)
    return _Guarded(provider, options.timeout, _secrets(key, options.base_url))


def _key(options: ModelOptions) -> str | None:
    variables = key_variables(options)
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise UserError(f"{variable} holds a space or other character that no key has")
            return key
    if variables:
        raise UserError(f"{options.model} needs a key: set {' or '.join(reversed(variables))}")
    return None


def _secrets(key: str | None, base_url: str | None) -> list[str]:
    url = urlsplit(base_url or "")
    tokens = [token for token in re.split(r"[/&=]", f"{url.path}/{url.query}") if len(token) >= 8]
    found = [secret for secret in (key, url.password or url.username, *tokens) if secret]
    return sorted({*found, *map(unquote, found)}, key=len, reverse=True)


class _Guarded:
    """Adds what all providers share: the deadline, and text that is safe to store."""

    def __init__(self, provider: Provider, timeout: float, secrets: list[str]) -> None:
        self._provider = provider
        self._timeout = timeout
        self._secrets = secrets

    async def complete(self, request: Request) -> Completion:
        try:
            async with asyncio.timeout(self._timeout):
                completion = await self._provider.complete(request)
            # JSON can carry half of a surrogate pair, which UTF-8 cannot.
            return replace(completion, text=completion.text.encode(errors="replace").decode())
        except TimeoutError:
            detail = f"--timeout is {self._timeout:g} s; if calls queue, lower --concurrency"
            raise CallFailed(Fault.TIMEOUT, detail) from None
        except CallFailed as failure:
            raise CallFailed(failure.fault, self._clean(failure.detail), failure.delay) from None
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            # What the SDKs raise, or let us run into, when a 200 holds something else than a reply.
            raise CallFailed(Fault.LOST, self._clean(f"unreadable: {error!r}")) from None

    async def close(self) -> None:
        await self._provider.close()

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        printable = "".join(char if char.isprintable() else " " for char in text[:10_000])
        return textwrap.shorten(printable, _LONGEST_DETAIL, placeholder=" ...")
