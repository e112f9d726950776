"""Opening the model that the options name."""

from execstate.models.base import Provider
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
