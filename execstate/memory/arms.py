"""Turns ``memer:cap=16`` or ``my_module:MyMemory`` into an arm that any worker can build."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from execstate.core.errors import UserError, did_you_mean, explain
from execstate.core.seeding import digest
from execstate.memory.actionlog import ActionLog
from execstate.memory.base import Memory
from execstate.memory.loading import find_source, load_class
from execstate.memory.mem import RollingSummary
from execstate.memory.memer import Keyframes
from execstate.memory.nomem import NoMemory
from execstate.memory.notes import Notes
from execstate.memory.rr import RetrieveAndReason
from execstate.memory.textlog import TextLog
from execstate.memory.truth import TrueState
from execstate.memory.uniform import UniformFrames
from execstate.memory.verified import VerifiedLedger
from execstate.memory.window import Window
from execstate.prompts import fingerprints

ARMS: dict[str, type[Memory]] = {
    "nomem": NoMemory,
    "uniform": UniformFrames,
    "mem": RollingSummary,
    "memer": Keyframes,
    "rr": RetrieveAndReason,
    "actionlog": ActionLog,
    "textlog": TextLog,
    "notes": Notes,
    "truth": TrueState,
    "verified": VerifiedLedger,
    "window": Window,
}
DEFAULT_ARMS = ("nomem", "uniform", "mem", "memer", "rr")


@dataclass(frozen=True)
class Arm:
    """A memory design with its options, as plain data."""

    design: str
    """A key of `ARMS`, or ``module:Class``."""
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """Those that differ from their defaults."""
    source: str | None = field(default=None, repr=False)
    """The text of a user's module, which thus needs no shared file system."""

    @cached_property
    def name(self) -> str:
        options = ",".join(
            f"{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in sorted(self.options.items())
        )
        return f"{self.design}:{options}" if options else self.design

    @property
    def memory_class(self) -> type[Memory]:
        return ARMS[self.design] if self.source is None else load_class(self.design, self.source)

    @property
    def fingerprint(self) -> dict[str, str]:
        """Digests of the prompts and the user's code on which this arm's results depend."""
        if self.source is None:
            return fingerprints("shared", "policy", self.design)
        module = self.design.partition(":")[0]
        return fingerprints("shared", "policy") | {f"{module}.py": digest(self.source)}

    def create(self) -> Memory:
        """An empty memory."""
        return self.memory_class.model_validate(self.options)


def parse_arm(text: str, source: str | None = None) -> Arm:
    """Read an arm's name. A user's module is read from disk unless its ``source`` is given."""
    head, _, rest = (piece.strip() for piece in text.partition(":"))
    class_name, _, options = (piece.strip() for piece in rest.partition(":"))
    if head.lower() in ARMS:
        bare, options = Arm(head.lower()), rest
    elif class_name.isidentifier():
        module = head.removesuffix(".py")
        bare = Arm(f"{module}:{class_name}", source=source or find_source(module))
    else:
        raise UserError(
            f"unknown arm {head!r}{did_you_mean(head, ARMS)}; "
            f"use one of {', '.join(ARMS)}, or my_module:MyMemory for your own"
        )
    return Arm(bare.design, _parse_options(bare, options), bare.source)


def _parse_options(arm: Arm, text: str) -> dict[str, Any]:
    known = {name for name, info in arm.memory_class.model_fields.items() if info.frozen}
    given: dict[str, str] = {}
    for setting in filter(str.strip, text.split(",")):
        key, equals, value = (piece.strip() for piece in setting.partition("="))
        if key not in known:
            offered = f"its options are {', '.join(sorted(known))}" if known else "it takes none"
            hint = did_you_mean(key, sorted(known))
            raise UserError(f"arm {arm.design} has no option {key!r}{hint}; {offered}")
        if not equals or key in given:
            raise UserError(f"arm {arm.design}: give the option {key} once, as {key}=VALUE")
        given[key] = value
    try:
        memory = arm.memory_class.model_validate(given)
    except ValidationError as error:
        raise UserError(f"arm {arm.design}: {explain(error)}") from error
    fields = arm.memory_class.model_fields
    named = {name for name in known if fields[name].json_schema_extra == {"always_named": True}}
    changed = memory.model_dump(mode="json", include=known, exclude_defaults=True)
    return changed | memory.model_dump(mode="json", include=named)
