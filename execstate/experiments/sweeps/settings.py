"""The factors that can be swept, and the settings of a sweep."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from execstate.core.mechanisms import MAX_INTERRUPTION, Dials
from execstate.core.settings import Repeatable, snake_case
from execstate.runs.settings import RunSettings

FactorName = Literal[
    "slip",
    "miss",
    "feedback",
    "budget",
    "hidden",
    "repeats",
    "interruption",
    "hand_out_of_view",
    "drops",
    "housemate",
]


class Factor(NamedTuple):
    label: str
    values: tuple[float, ...]
    kind: type[bool | int | float] = float


FACTORS: dict[FactorName, Factor] = {
    "slip": Factor("Slip rate", (0, 0.1, 0.2, 0.35, 0.5)),
    "miss": Factor("Share of captions that miss the hand", (0, 0.15, 0.3, 0.5, 0.75)),
    "feedback": Factor("Told whether each skill worked", (0, 1), bool),
    "budget": Factor("Memory budget, as a multiple of the arm's cap", (0.125, 0.25, 0.5, 1, 2)),
    "hidden": Factor("Containers shut themselves", (0, 1), bool),
    "repeats": Factor("Identical items and repeated steps", (0, 1), bool),
    "interruption": Factor("Chunks spent called away", (0, 2, 4, 8, 16), int),
    "hand_out_of_view": Factor("The hand rides out of view", (0, 1), bool),
    "drops": Factor("Chance that an object falls on its way", (0, 0.15, 0.3, 0.6, 1)),
    "housemate": Factor("Chance that a housemate steps in", (0, 0.15, 0.3, 0.6, 1)),
}


class SweepSettings(RunSettings):
    """The settings of ``execstate sweep``: a run's, and what to vary."""

    factor: Annotated[FactorName, BeforeValidator(snake_case)] = Field(description="What to vary.")
    at: Repeatable[Annotated[float, Field(ge=0, le=100)]] = Field(
        default=(), description="A value of the factor. Default: five, or 0 and 1 for a switch."
    )

    @property
    def levels(self) -> list[float]:
        return sorted(self.at or FACTORS[self.factor].values)

    @model_validator(mode="after")
    def _can_be_swept(self) -> Self:
        if self.factor in self.model_fields_set:
            raise ValueError(f"{self.factor} is being swept, so give its values with --at")
        if self.factor == "miss" and self.observe == "pixels":
            raise ValueError("misses are those of captions, so sweep them with --observe captions")
        if self.factor in ("slip", "miss", "drops", "housemate") and self.levels[-1] > 1:
            raise ValueError(f"--at: {self.factor} is a chance, from 0 to 1")
        if FACTORS[self.factor].kind is bool and not set(self.levels) <= {0, 1}:
            raise ValueError(f"--at: {self.factor} is 0 (off) or 1 (on)")
        if self.factor == "interruption" and not set(self.levels) <= set(
            range(MAX_INTERRUPTION + 1)
        ):
            raise ValueError(f"--at: an interruption is 0 to {MAX_INTERRUPTION} whole chunks")
        if self.factor in Dials.model_fields and not self.has_dials:
            raise ValueError(f"{self.factor} is a dial: sweep it with --suite hard or --suite long")
        if self.factor == "budget" and self.levels[0] == 0:
            raise ValueError("--at: a budget must be above 0; for no memory, add --arm nomem")
        if self.shard != "1/1":
            raise ValueError("a sweep cannot be sharded; use --ray, or shard a run for each value")
        return self
