"""Errors that the user can mend, and the wording they share."""

from collections.abc import Iterable

from pydantic import ValidationError
from rapidfuzz import fuzz, process


class UserError(Exception):
    """A fault in the user's input or set-up. The command line prints it without a traceback."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return `` (did you mean 'x'?)`` for the nearest choice, or nothing if none is near."""
    best = process.extractOne(
        word, list(choices), scorer=fuzz.ratio, processor=str.casefold, score_cutoff=50
    )
    return f" (did you mean {best[0]!r}?)" if best else ""


def explain(error: ValidationError) -> str:
    """Name the first invalid field and its fault, as in ``turns[2].ok: Field required``."""
    first = error.errors(include_url=False)[0]
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    cause = first["msg"].removeprefix("Value error, ")
    return f"{field.lstrip('.')}: {cause}" if field else cause
