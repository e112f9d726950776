"""Opening the model that the options name."""

from execstate.models.base import Completion, Provider
from execstate.models.options import BUILTIN, ModelOptions


def key_variables(options: ModelOptions) -> tuple[str, ...]:
    """The environment variables that the key is taken from, in order. None if it needs no key."""
    return () if options.model == BUILTIN else options.hosted().key_variables


def check_key(options: ModelOptions) -> None:
    """Raise ``UserError`` if the key or the SDK is missing."""
    if options.model != BUILTIN:
        options.hosted().key()


def connect(options: ModelOptions) -> Provider:
    """Open a hosted model, making no call."""
    model = options.hosted()
    model.open()
    return model


def setting_warnings(options: ModelOptions, completion: Completion) -> list[str]:
    """What a reply shows to be amiss with the settings. Equal causes give equal words."""
    name, limit = completion.served_by, options.max_output_tokens
    at_limit = completion.cut_off or completion.output_tokens >= limit - 1
    found = {
        f"{name} ignores --temperature": (
            options.temperature is not None and options.hosted().ignores_temperature(name)
        ),
        f"{name} thinks in spite of --thinking none, and its thinking is billed": (
            options.thinking == "none" and completion.thought
        ),
        f"{name} thought until --max-output-tokens {limit} ran out, or to within a token of it: "
        "raise the limit or lower --thinking": at_limit and completion.thought,
    }
    return [warning for warning, holds in found.items() if holds]
