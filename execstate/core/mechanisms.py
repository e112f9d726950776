"""The ways in which a house hides progress from the robot, and the dials that set them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from execstate.core.house import Strict

CLASSIC = "classic"
SUITES = (CLASSIC, "hard", "long")
MAX_INTERRUPTION = 40

Chance = Annotated[float, Field(ge=0, le=1)]
Chunks = Annotated[int, Field(ge=0, le=MAX_INTERRUPTION)]


class Dials(Strict):
    """How the ``hard`` and ``long`` suites are built. A dial left unset is the suite's own."""

    hidden: bool | None = Field(
        default=None, description="Containers shut themselves after each use. Default: on."
    )
    repeats: bool | None = Field(
        default=None, description="Identical items, counted presses and returns. Default: on."
    )
    interruption: Chunks | None = Field(
        default=None, description="Chunks spent called away, or 0. Default: it varies by cell."
    )
    hand_out_of_view: bool | None = Field(
        default=None, description="The load rides below the camera. Default: on."
    )
    drops: Chance | None = Field(
        default=None, description="The chance that an object falls on its way. Default: 0.15."
    )
    housemate: Chance | None = Field(
        default=None,
        description="The chance that someone does or undoes a step after a placing. Default: 0.3.",
    )

    @property
    def turned(self) -> dict[str, bool | int | float]:
        """The dials that were set."""
        return self.model_dump(include=set(Dials.model_fields), exclude_none=True)


class Mechanisms(Strict):
    """What happens in one cell besides the robot's own skills."""

    self_closing: tuple[str, ...] = ()
    """Containers that shut once something has been put in or taken out."""
    hand_out_of_view: bool = False
    calls: int = Field(default=0, ge=0, le=20)
    """How often the robot is called away, each time after a step that the seed picks."""
    call_site: str | None = None
    call_chunks: Chunks = 0
    """The drive to ``call_site``, and the waits there."""
    drops: Chance = 0.0
    housemate: Chance = 0.0
    absent: tuple[str, ...] = ()
    """Objects that the house has only for other cells: spare copies of identical items."""
    labels: dict[str, str | bool | int | float] = {}
    """Recorded among the conditions: the suite's name, and any dial that was turned."""

    @model_validator(mode="after")
    def _calls_lead_somewhere(self) -> Self:
        if self.calls and not (self.call_site and self.call_chunks):
            raise ValueError("calls need a 'call_site', and 'call_chunks' of 1 or more")
        return self


NO_MECHANISMS = Mechanisms()
