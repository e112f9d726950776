"""Which model is asked, and how."""

import os
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from execstate.core.errors import did_you_mean
from execstate.core.settings import Metavar, Settings
from execstate.models.providers import PROVIDERS, provider_class

if TYPE_CHECKING:
    from execstate.models.providers.base import HostedModel

BUILTIN = "builtin"
"""The name of the rule-based model, which needs no key."""
_MODEL_FORMS = ", ".join([BUILTIN, *(f"{name}/NAME" for name in PROVIDERS)])
_BUILTIN_CHOICES = dict.fromkeys(("base_url", "thinking", "media_resolution", "temperature"), ())
MODEL_FACTORS = {"thinking", "media_resolution", "temperature", "max_output_tokens"}
"""The options, beside the model itself, that results depend on."""


class ModelOptions(Settings):
    """Which model is asked, where, and how."""

    model: str = Field(default=BUILTIN, description=f"One of {_MODEL_FORMS}.")
    base_url: Annotated[str | None, Metavar("URL")] = Field(
        default=None,
        repr=False,
        description="Another server, such as vLLM, llama.cpp or Ollama for openai/NAME.",
    )
    api_key_env: Annotated[str | None, Metavar("NAME")] = Field(
        default=None,
        description="The environment variable that holds the key, if not the provider's usual one.",
    )
    thinking: Literal["none", "minimal", "low", "medium", "high"] | None = Field(
        default=None, description="How hard the model thinks. Default: the model's own level."
    )
    media_resolution: Literal["low", "medium", "high"] | None = Field(
        default=None, description="How finely the model reads images. Default: the model's own."
    )
    temperature: float | None = Field(
        default=None, ge=0, le=2, description="The sampling temperature. Default: the model's own."
    )
    max_output_tokens: int = Field(
        default=8192, ge=1, description="The longest reply, thinking included."
    )
    timeout: Annotated[float, Metavar("SECONDS")] = Field(
        default=300, gt=0, description="Seconds to wait for one reply."
    )
    input_price: Annotated[float | None, Metavar("USD")] = Field(
        default=None, ge=0, description="US dollars per million input tokens. Default: list price."
    )
    output_price: Annotated[float | None, Metavar("USD")] = Field(
        default=None, ge=0, description="US dollars per million output tokens. Default: list price."
    )
    cached_price: Annotated[float | None, Metavar("USD")] = Field(
        default=None,
        ge=0,
        description="US dollars per million tokens read from a cache. Default: --input-price.",
    )

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def model_name(self) -> str:
        """The model's name at its provider."""
        return self.model.partition("/")[2]

    @property
    def server(self) -> str | None:
        """The base URL without the parts that can hold a key, fit to store and to show."""
        if self.base_url is None:
            return None
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"

    def hosted(self) -> "HostedModel":
        """The model's provider, not yet opened. ``builtin`` has none."""
        return provider_class(self.provider)(self)

    @model_validator(mode="before")
    @classmethod
    def _takes_the_sdks_address(cls, values: Any) -> Any:
        # The SDK would follow this variable unseen, and take the user's OpenAI key along.
        address = os.environ.get("OPENAI_BASE_URL")
        is_openai = str(values.get("model")).strip().lower().startswith("openai/")
        return (
            values | {"base_url": values.get("base_url") or address}
            if is_openai and address
            else values
        )

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of a variable, such as MY_KEY, and not the key")
        return name

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        provider, _, name = model.strip().partition("/")
        provider = provider.lower()
        if provider == BUILTIN and not name:
            return BUILTIN
        if provider in PROVIDERS and name:
            return f"{provider}/{name}"
        choices = [BUILTIN, *(f"{known}/{name or provider}" for known in PROVIDERS)]
        hint = did_you_mean(model, choices) if name else ""
        raise ValueError(f"{model!r} is not {' or '.join(_MODEL_FORMS.rsplit(', ', 1))}{hint}")

    @field_validator("base_url")
    @classmethod
    def _is_a_web_address(cls, base_url: str | None) -> str | None:
        if base_url is not None:
            url = urlsplit(base_url)
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError("give a whole address, such as http://localhost:8000/v1")
        return base_url

    @model_validator(mode="after")
    def _suits_the_provider(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both --input-price and --output-price, or neither")
        if self.cached_price is not None and self.input_price is None:
            raise ValueError("--cached-price needs --input-price and --output-price")
        # A setting that is recorded but never sent would misdescribe the results.
        choices = _BUILTIN_CHOICES if self.model == BUILTIN else self.hosted().choices
        for name, taken in choices.items():
            if getattr(self, name) not in (None, *taken):
                flag = f"--{name.replace('_', '-')}"
                what = f"{flag} {' or '.join(taken)}" if taken else f"no {flag}"
                raise ValueError(f"--model {self.model} takes {what}")
        return self


class DoctorSettings(ModelOptions):
    """The options of ``execstate doctor``."""

    images: int = Field(
        default=13, ge=0, le=200, description="The most images in a request; 0 for captions."
    )
    max_cost: Annotated[float, Metavar("USD")] = Field(
        default=2, ge=0, description="The most US dollars to spend, if the model has a price."
    )
