"""The HTTP client that every SDK is given, and its failures."""

import httpx2

from execstate.models.faults import CallFailed, Fault

CONNECT_SECONDS = 20.0


def http_client() -> httpx2.AsyncClient:
    """A client that leaves the number of calls, and the wait for a reply, to its caller."""
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
    )


def from_transport(error: BaseException) -> CallFailed:
    """Classify a failure below HTTP."""
    never_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
    fault = Fault.UNREACHABLE if never_sent else Fault.LOST
    return CallFailed(fault, str(error) or type(error).__name__)
