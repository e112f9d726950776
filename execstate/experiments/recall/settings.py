"""The settings of the read phase."""

from typing import Literal

from pydantic import Field

from execstate.core.settings import Repeatable
from execstate.runs.settings import WorldSettings
from execstate.runs.suite_settings import HouseSettings

RecallSuite = Literal["classic", "hard"]


class RecallSettings(WorldSettings, HouseSettings):
    """The settings of ``execstate recall``."""

    suite: RecallSuite = Field(
        default="classic",
        description="These suites are recall's own. hard adds look-alikes, a housemate, "
        "and questions of order and count.",
    )
    episodes: int = Field(default=100, ge=1, le=5000, description="How many episodes to record.")
    arms: Repeatable[str] = Field(
        default=(), description="A memory arm. Default: nomem, uniform, mem, memer, rr and truth."
    )
    suite_seed: int = Field(
        default=0, ge=0, lt=10**18, description="Decides the houses, episodes and questions."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="Decides the model's sampling.")
    # With more slips, the retries would not fit into an episode.
    slip: float = Field(
        default=0.2, ge=0, le=0.5, description="The chance that a manipulation slips."
    )
    writer_goal: bool = Field(default=False, description="Show memory writers the instruction.")
    writer_action: bool = Field(default=False, description="Show memory writers the action issued.")
