"""The factors that can be swept, and the settings of a sweep."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from execstate.core.errors import UserError, did_you_mean
from execstate.core.settings import Repeatable, snake_case
from execstate.core.usercode import Extension
from execstate.mechanisms import Chance, Dial
from execstate.mechanisms.own import own_class
from execstate.mechanisms.registry import DIALS
from execstate.runs.settings import RunSettings

_OTHER_FACTORS = (
    Dial("slip", "Slip rate", None, Chance, (0, 0.1, 0.2, 0.35, 0.5)),
    Dial("miss", "Share of captions that miss the hand", None, Chance, (0, 0.15, 0.3, 0.5, 0.75)),
    Dial("feedback", "Told whether each skill worked"),
    Dial(
        "budget",
        "Memory budget, as a multiple of the arm's cap",
        None,
        Annotated[float, Field(le=100)],
        (0.125, 0.25, 0.5, 1, 2),
    ),
)
FACTORS = {factor.name: factor for factor in _OTHER_FACTORS} | DIALS


class SweepSettings(RunSettings):
    """The settings of ``execstate sweep``: a run's, and what to vary."""

    factor: Annotated[str, BeforeValidator(snake_case)] = Field(description="What to vary.")
    at: Repeatable[Annotated[float, Field(ge=0)]] = Field(
        default=(), description="A value of the factor. Default: five, or 0 and 1 for a switch."
    )

    @property
    def dial(self) -> Dial:
        """The factor: one of ours, or a dial of one of the user's mechanisms."""
        dials = FACTORS | {name: dial for name, (dial, _) in self._own_dials().items()}
        if self.factor not in dials:
            raise UserError(
                f"there is no factor {self.factor!r}{did_you_mean(self.factor, dials)}; "
                f"the factors are {', '.join(dials)}"
            )
        return dials[self.factor]

    @property
    def levels(self) -> list[float]:
        return sorted(self.at or map(float, self.dial.sweep))

    def setting(self, level: float) -> dict[str, Any]:
        """The settings that put the factor at this level."""
        value = self.dial.checked(level, "--at")
        if self.factor not in (own := self._own_dials()):
            return {self.factor: value}
        owner = own[self.factor][1]
        comma = "," if Extension.parse(owner).options else ":"
        turned = f"{owner}{comma}{self.factor}={value}"
        return {"mechanisms": tuple(turned if one == owner else one for one in self.mechanisms)}

    def _own_dials(self) -> dict[str, tuple[Dial, str]]:
        """Each with the text that names its mechanism."""
        return {
            dial.name: (dial, text)
            for text in self.mechanisms
            for dial in own_class(Extension.parse(text).code).dials
        }

    @model_validator(mode="after")
    def _can_be_swept(self) -> Self:
        for level in self.levels:
            self.dial.checked(level, "--at")
        own = [name for text in self.mechanisms for name in Extension.parse(text).options]
        if self.factor in (*self.model_fields_set, *own):
            raise ValueError(f"{self.factor} is being swept, so give its values with --at")
        if self.factor == "miss" and self.observe == "pixels":
            raise ValueError("misses are those of captions, so sweep them with --observe captions")
        if self.factor in DIALS and self.suite_name not in self.dial.suites:
            raise ValueError(f"{self.factor} is a dial: sweep it with {self.dial.suites_in_words}")
        if self.factor == "budget" and self.levels[0] == 0:
            raise ValueError("--at: a budget must be above 0; for no memory, add --arm nomem")
        if self.from_run:
            raise ValueError("a sweep cannot repeat a folder; for its cells, use --suite RUN/suite")
        if self.shard != "1/1":
            raise ValueError("a sweep cannot be sharded; use --ray, or shard a run for each value")
        return self
