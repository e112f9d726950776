"""Ollama answers a request that it cannot take whole, leaving out its start or its images."""

from dataclasses import dataclass
from typing import Any

import httpx2

from execstate.core.messages import Request
from execstate.models.base import Completion
from execstate.models.faults import CallFailed, Fault

FINGERPRINT = "fp_ollama"
_TOKENS_PER_IMAGE = 768
"""What Ollama assumes when it decides how much to leave out."""
_FEWEST_CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class LoadedModel:
    """What the loaded model takes. None is unknown, as behind a gateway."""

    context: int | None
    sees: bool | None

    def check(self, request: Request, reply: Completion) -> None:
        """Raise ``CallFailed`` if the reply may be to less than the whole request."""
        texts = [part for part in request.parts if isinstance(part, str)]
        images = len(request.parts) - len(texts)
        if images and self.sees is False:
            raise CallFailed(Fault.IMAGES, "Ollama lists no vision capability for it")
        characters = sum(map(len, (request.system, *texts)))
        guess = characters // _FEWEST_CHARACTERS_PER_TOKEN + images * _TOKENS_PER_IMAGE
        needed = max(guess, reply.input_tokens) + reply.output_tokens
        if self.context is not None and needed >= self.context:
            raise CallFailed(Fault.CONTEXT, f"about {needed} tokens, and Ollama has {self.context}")


async def limits_of(model: str, base_url: httpx2.URL, http: httpx2.AsyncClient) -> LoadedModel:
    """Ask the server's own API, which lies beside ``/v1``."""
    loaded = await http.get(base_url.join("../api/ps"))
    shown = await http.post(base_url.join("../api/show"), json={"model": model})
    names = (model.lower(), f"{model.lower()}:latest")
    models = _fields(loaded).get("models", [])
    context = next((m.get("context_length") for m in models if m["name"].lower() in names), None)
    capabilities = _fields(shown).get("capabilities")
    return LoadedModel(context or None, "vision" in capabilities if capabilities else None)


def _fields(response: httpx2.Response) -> Any:
    is_json = response.headers.get("content-type", "").startswith("application/json")
    return response.json() if response.is_success and is_json else {}
