"""One file for each provider. To add one, subclass `HostedModel` and name the class below."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from execstate.models.providers.base import HostedModel

PROVIDERS = {
    "gemini": "execstate.models.providers.gemini:Gemini",
    "vertex": "execstate.models.providers.vertex:Vertex",
    "openai": "execstate.models.providers.openai:OpenAI",
    "anthropic": "execstate.models.providers.anthropic:Anthropic",
}


def provider_class(name: str) -> "type[HostedModel]":
    """The class behind ``--model name/...``. Its SDK is imported only by `HostedModel.open`."""
    found: type[HostedModel] = resolve_name(PROVIDERS[name])
    return found
