"""The factors of an experiment. They are the same for every arm of a run."""

from typing import Literal, Self

from pydantic import Field

from execstate.core.house import Strict

DEFAULT_SLIP = 0.2

Sim = Literal["mujoco", "habitat"]
Observe = Literal["pixels", "captions"]


class Conditions(Strict):
    """The settings that shape an episode, and that all arms of a run share."""

    sim: Sim = Field(default="mujoco", description="The simulator back end.")
    observe: Observe = Field(default="captions", description="How the model is shown frames.")
    image_width: int = Field(default=640, ge=64, le=1920, description="Frame width in pixels.")
    image_height: int = Field(default=480, ge=48, le=1440, description="Frame height in pixels.")
    slip: float = Field(
        default=DEFAULT_SLIP, ge=0, le=1, description="The chance that a manipulation slips."
    )
    miss: float = Field(
        default=0.15, ge=0, le=1, description="The chance that a caption cannot make out the hand."
    )
    feedback: bool = Field(default=False, description="Tell the model whether each skill worked.")
    ask_holding: bool = Field(default=True, description="Ask the policy what it is holding.")
    writer_goal: bool = Field(default=True, description="Show memory writers the instruction.")
    writer_action: bool = Field(default=True, description="Show memory writers the action issued.")

    @property
    def image_size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image_width, self.image_height

    def observing(self, observe: Observe) -> Self:
        """The same conditions, with frames shown in this way."""
        return self.model_copy(update={"observe": observe})
