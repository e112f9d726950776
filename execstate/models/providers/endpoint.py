"""Posting JSON straight through aiohttp.

A local server can answer hundreds of calls a second, and the OpenAI SDK's layers double the CPU
time of each. The SDK still supplies the headers, and does all but live calls.
"""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from execstate.models.faults import CallFailed, Fault, from_response
from execstate.models.providers.base import CONNECT_SECONDS, certificates

_NEVER_SENT = (
    aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.ClientHttpProxyError
)


class Endpoint:
    """One address. It follows no redirect, which could take the key elsewhere."""

    def __init__(self, base_url: str, path: str, headers: Mapping[str, str]) -> None:
        base = URL(base_url)
        self._url = (base / path).with_query(base.query)
        # A password in the address takes the key's place.
        self._headers = {
            name: value
            for name, value in headers.items()
            if name.lower() != "authorization" or not (base.user or base.password)
        }
        # aiohttp would look these up again for every call, on a thread.
        proxies = {} if proxy_bypass(base.host_port_subcomponent or "") else getproxies()
        proxy = proxies.get(base.scheme) or proxies.get("all")
        self._proxy = proxy and URL(proxy if "://" in proxy else f"http://{proxy}")

    async def post(self, body: dict[str, Any]) -> Any:
        """The JSON that comes back. Raises `CallFailed` for anything else."""
        try:
            async with self._session.post(
                self._url, data=orjson.dumps(body), allow_redirects=False, proxy=self._proxy or None
            ) as response:
                text = (await response.read()).decode(errors="replace")
        except aiohttp.ClientError as error:
            fault = Fault.UNREACHABLE if isinstance(error, _NEVER_SENT) else Fault.LOST
            raise CallFailed(fault, str(error) or type(error).__name__) from None
        if response.status >= 300:
            raise from_response(response.status, response.headers, text)
        return json.loads(text)  # orjson refuses half of a surrogate pair, which models do write.

    async def close(self) -> None:
        await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """Made on first use, since it needs the running event loop."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=certificates()),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )
