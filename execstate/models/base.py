"""What every provider offers."""

from dataclasses import dataclass
from typing import Any, Protocol

import pybase64

from execstate.core.messages import Image, Request


@dataclass(frozen=True)
class Completion:
    text: str
    served_by: str
    input_tokens: int
    """Cached ones included. Zero if the server does not count."""
    output_tokens: int
    cached_tokens: int = 0


class Provider(Protocol):
    async def complete(self, request: Request) -> Completion:
        """Make one attempt, with no retry. Raises ``CallFailed``."""

    async def close(self) -> None: ...


def base64_jpeg(image: Image) -> str:
    return pybase64.b64encode_as_string(image.jpeg())


def closed(schema: Any) -> Any:
    """The schema with further properties forbidden in every object, as strict modes demand."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    ban = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return {key: closed(value) for key, value in schema.items()} | ban


def seed32(request: Request) -> int:
    """The request's seed, within the signed 32 bits that every server takes."""
    return request.seed % 2**31
