"""Which model is asked, and how."""

import os
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from execstate.core.errors import did_you_mean
from execstate.core.settings import Metavar
from execstate.models.call_options import WHOLE_ADDRESS, CallOptions, is_web_address
from execstate.models.providers import PROVIDERS, provider_class

if TYPE_CHECKING:
    from execstate.models.providers.base import HostedModel

BUILTIN = "builtin"
"""The name of the rule-based model, which needs no key."""
_MODEL_FORMS = ", ".join([BUILTIN, *(f"{name}/NAME" for name in PROVIDERS)])
_BUILTIN_CHOICES = dict.fromkeys(("base_url", "thinking", "media_resolution", "temperature"), ())
MODEL_FACTORS = {"thinking", "media_resolution", "temperature", "max_output_tokens"}
"""The options, beside the model itself, that results depend on."""


class ModelOptions(CallOptions):
    """Which model is asked, where, and how."""

    model: str = Field(
        default=BUILTIN, description=f"One of {_MODEL_FORMS}. builtin is a free rule-based reader."
    )

    def hosted(self) -> "HostedModel":
        """The model's provider, not yet opened. ``builtin`` has none."""
        return provider_class(self.provider)(self)

    @model_validator(mode="before")
    @classmethod
    def _takes_the_address_from_the_environment(cls, values: Any) -> Any:
        """Each SDK has a variable for its address. As ``base_url`` it is checked and recorded."""
        provider = str(values.get("model")).strip().lower().partition("/")[0]
        if values.get("base_url") or provider not in PROVIDERS:
            return values
        variable = provider_class(provider).address_variable
        if not variable or not (address := os.environ.get(variable, "").strip()):
            return values
        if not is_web_address(address):
            raise ValueError(f"{variable}: {WHOLE_ADDRESS}")
        return values | {"base_url": address}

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
    batch: bool = Field(
        default=False, description="Also send one request as a batch job, and wait for its reply."
    )
    batch_wait: Annotated[float | None, Metavar("HOURS")] = Field(
        default=None, ge=0, description="With --batch: cancel the job after this long."
    )
    max_cost: Annotated[float, Metavar("USD")] = Field(
        default=2, ge=0, description="The most US dollars to spend, if the model has a price."
    )
