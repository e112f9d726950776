"""The HTTP client that every SDK is given."""

import httpx2

CONNECT_SECONDS = 20.0


def http_client() -> httpx2.AsyncClient:
    """A client that leaves the number of calls, and the wait for a reply, to its caller."""
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
    )
