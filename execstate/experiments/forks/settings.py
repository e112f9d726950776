"""The settings of a fork. Each field is at once a flag, a TOML key and a Python keyword."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from execstate.core.settings import Metavar, Repeatable, UserPath
from execstate.runs.settings import EngineSettings

MISSED = "missed"
"""A wrong first try at an open step."""
AUDITED_FAILURES = ("B1", "B2", "B3", "A1", "A2", "A3", "A4")
FAILURES = (*AUDITED_FAILURES, MISSED)
"""In the order in which they name a turn that shows several."""
DEFAULT_FAILURES = ("B1", "B2", MISSED)
DEFAULT_INTERVENTIONS = ("blank", "truth", "told")
ARROW = "=>"


def _failure(text: str) -> str:
    known = {name.casefold(): name for name in FAILURES}
    if text.strip().casefold() not in known:
        raise ValueError(f"{text!r} is not one of {', '.join(sorted(FAILURES))}")
    return known[text.strip().casefold()]


def _replacement(text: str) -> str:
    if text.count(ARROW) != 1 or text.startswith(ARROW):
        raise ValueError(f"{text!r} is not OLD{ARROW}NEW, such as 'Done: press{ARROW}Tried: press'")
    return text


class ForkSettings(EngineSettings):
    """The settings of ``execstate fork``."""

    failure: Repeatable[Annotated[str, AfterValidator(_failure)]] = Field(
        default=(),
        description="Fork the turns with this failure: A1 to B3, or missed for an open step. "
        "Default: B1, B2 and missed.",
    )
    arms: Repeatable[str] = Field(default=(), description="Only this arm.")
    families: Repeatable[str] = Field(default=(), description="Only this family.")
    cell: Repeatable[str] = Field(default=(), description="Only the cell with this id.")
    seeds: Repeatable[int] = Field(default=(), description="Only this seed.")
    turn: int | None = Field(
        default=None, ge=0, description="Fork this one turn, from 0, of --cell, --arm and --seed."
    )
    first_error: bool = Field(
        default=False, description="Fork each failing episode at its first wrong action instead."
    )
    limit: int | None = Field(
        default=None, ge=1, description="At most this many failures of each arm, drawn at random."
    )
    limit_seed: int = Field(
        default=0,
        ge=0,
        lt=2**63,
        description="Decides which failures, and which correct turns to match them, are drawn.",
    )

    blank: bool = Field(default=False, description="Empty the memory.")
    truth: bool = Field(default=False, description="Swap the memory for the true state.")
    told: bool = Field(default=False, description="Tell the policy whether the last skill worked.")
    edit: Annotated[UserPath | None, Metavar("FILE")] = Field(
        default=None, description="Set the memory's fields to those in this JSON file."
    )
    replace: Annotated[
        Repeatable[Annotated[str, AfterValidator(_replacement)]], Metavar("OLD=>NEW")
    ] = Field(default=(), description=f"Replace text in the memory, given as 'OLD{ARROW}NEW'.")
    option: Annotated[Repeatable[str], Metavar("NAME=VALUE")] = Field(
        default=(), description="Change an option of the arms that have it, such as now=false."
    )
    to_end: bool = Field(default=False, description="Go on to the episode's end, not for one turn.")
    repeats: int = Field(
        default=3,
        ge=1,
        le=1000,
        description="How many times each fork is asked. This is a count, and not the --repeats "
        "mechanism of run.",
    )

    model: str = Field(
        default="builtin",
        description="Ask this model too, beside a control on the original's. Default: no other.",
    )
    original_base_url: Annotated[str | None, Metavar("URL")] = Field(
        default=None,
        repr=False,
        description="The original model's server, when --base-url is another model's.",
    )

    @model_validator(mode="after")
    def _suits_the_provider(self) -> Self:
        """This check is skipped here, and made once the run has supplied the model's options."""
        return self

    @model_validator(mode="after")
    def _options_have_their_subject(self) -> Self:
        """Likewise."""
        return self

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"original_base_url": None}
