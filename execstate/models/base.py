"""What every provider offers."""

from dataclasses import dataclass
from typing import Protocol

from execstate.core.messages import Request


@dataclass(frozen=True)
class Completion:
    """One reply as its provider reports it, before it is priced."""

    text: str
    served_by: str
    input_tokens: int
    """Cached ones included. Zero if the server does not count."""
    output_tokens: int
    cached_tokens: int = 0


class Provider(Protocol):
    """An open connection to a hosted model."""

    async def complete(self, request: Request) -> Completion:
        """Make one attempt, with no retry. Raises ``CallFailed``."""

    async def close(self) -> None:
        """Let the connection go."""
