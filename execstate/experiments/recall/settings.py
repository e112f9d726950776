"""The settings of the read phase."""

from typing import Annotated

from pydantic import Field

from execstate.core.settings import Metavar, Repeatable, UserPath
from execstate.runs.settings import WorldSettings


class RecallSettings(WorldSettings):
    """The settings of ``execstate recall``."""

    episodes: int = Field(default=100, ge=1, le=5000, description="How many episodes to record.")
    arms: Repeatable[str] = Field(
        default=(), description="A memory arm. Default: the study's five, and truth."
    )
    houses: UserPath | None = Field(
        default=None, description="A file or folder of houses. Default: generated ones."
    )
    suite_seed: int = Field(
        default=0, ge=0, lt=10**18, description="Decides the houses, episodes and questions."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="Decides the model's sampling.")
    redo: Annotated[Repeatable[str], Metavar("ARM")] = Field(
        default=(),
        description="If this arm has changed, replace its traces, paying only for new requests.",
    )
    # With more slips, the retries would not fit into an episode.
    slip: float = Field(
        default=0.2, ge=0, le=0.5, description="The chance that a manipulation slips."
    )
    writer_goal: bool = Field(default=False, description="Show memory writers the instruction.")
    writer_action: bool = Field(default=False, description="Show memory writers the action issued.")
