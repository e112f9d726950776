"""One reading of every provider's failures."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum
from time import time

LONGEST_DELAY = 900.0
"""A server that asks for a longer wait, in seconds, has in effect no quota left."""

_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)", re.IGNORECASE)
# A per-minute limit is also worded as a quota, so only these signs mean that waiting is no use.
_NO_QUOTA = re.compile(
    r"insufficient_quota|billing_hard_limit|PerDay|per day|limit: 0\b|credit balance"
    r"|credits are depleted|spend(ing)? (cap|limit)|API usage limits",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(r"model_not_found|invalid model|unexpected model name", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|max(imum)?.model.len|prompt is too long|input token count",
    re.IGNORECASE,
)
# llama-server's words when the calls in flight overflow a context that each alone would fit.
_CROWDED = "Context size has been exceeded"
_NO_IMAGES = re.compile(
    r"image input is not supported|not a multimodal model|image_url is only supported"
    r"|image\(s\) may be provided|required for image input|only supports one image"
    r"|does not support (image|vision|multimodal)",
    re.IGNORECASE,
)
_RETRY_INFO = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")


class Fault(Enum):
    BUSY = "the server is busy"
    BROKEN = "the server failed"
    TIMEOUT = "no reply in time"
    LOST = "the reply was lost"
    UNREACHABLE = "cannot reach the server"
    REJECTED = "the request was rejected"
    KEY = "the key was refused"
    MODEL = "unknown model or address"
    QUOTA = "the quota is spent"
    CONTEXT = "a request does not fit the model's context"
    CUT_OFF = "the server cut a reply off before --max-output-tokens"
    IMAGES = "the model does not take the request's images"

    @property
    def is_fatal(self) -> bool:
        """Every other call would fail too, or just the large ones, which would bias the table."""
        return self in (Fault.KEY, Fault.MODEL, Fault.QUOTA, *_REMEDIES)

    @property
    def is_passing(self) -> bool:
        return not self.is_fatal and self is not Fault.REJECTED

    @property
    def may_be_billed(self) -> bool:
        return self in (Fault.TIMEOUT, Fault.LOST, Fault.CUT_OFF)


_MORE_CONTEXT = (
    "Give the server more context (vLLM: --max-model-len; llama-server: --ctx-size; Ollama: "
    "OLLAMA_CONTEXT_LENGTH) and run again, or start a run with "
)
_REMEDIES = {
    Fault.CONTEXT: f"{_MORE_CONTEXT}smaller images, memory caps or --max-output-tokens.",
    Fault.CUT_OFF: f"{_MORE_CONTEXT}a lower --max-output-tokens.",
    Fault.IMAGES: (
        "Serve a vision model that takes many images at once (vLLM: --limit-mm-per-prompt; "
        "llama-server: --mmproj), or start a run with --observe captions."
    ),
}


class CallFailed(Exception):
    """One attempt failed. ``delay`` is how long the server asked us to wait, in seconds."""

    def __init__(self, fault: Fault, detail: str, delay: float | None = None) -> None:
        remedy = f"\n{_REMEDIES[fault]}" if fault in _REMEDIES else ""
        super().__init__(f"{fault.value} ({detail}){remedy}")
        self.fault = fault
        self.detail = detail
        self.delay = delay


def from_response(status: int, headers: Mapping[str, str], body: object) -> CallFailed:
    """Classify an HTTP error. ``body`` is its parsed JSON, or its text."""
    text = str(body)
    delay = _delay(headers, text)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(text)):
        fault = Fault.KEY
    elif status == 402 or (status in (400, 429) and _NO_QUOTA.search(text)):
        fault = Fault.QUOTA
    elif status in (404, 405) or (status == 400 and _NO_MODEL.search(text)):
        fault = Fault.MODEL
    elif status in (429, 503, 529) or _CROWDED in text:
        fault = Fault.QUOTA if (delay or 0) > LONGEST_DELAY else Fault.BUSY
    elif status in (400, 413, 422, 500) and _TOO_LONG.search(text):
        fault = Fault.CONTEXT
    elif status in (400, 422, 500) and _NO_IMAGES.search(text):
        fault = Fault.IMAGES
    elif status in (408, 499, 504, 524):
        fault = Fault.TIMEOUT
    elif status >= 500 or status == 409:
        fault = Fault.BROKEN
    else:
        fault = Fault.REJECTED
    return CallFailed(fault, f"HTTP {status}: {_message(body)}", delay)


def _message(body: object) -> str:
    with suppress(ValueError, RecursionError):
        body = json.loads(body) if isinstance(body, str) else body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(body)


def _delay(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time()
    found = _RETRY_INFO.search(body)
    return float(found[1]) if found else None
