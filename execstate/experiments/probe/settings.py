"""The settings of the probe."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from execstate.core.settings import Metavar, Repeatable, UserPath
from execstate.runs.settings import RunSettings


class ProbeSettings(RunSettings):
    """The settings of ``execstate probe``: those of a run, and how many decisions to ask."""

    arms: Repeatable[str] = Field(
        default=(),
        description="A memory arm, such as mem, memer:cap=16 or yours as FILE:CLASS. "
        "Default: nomem, uniform, mem, memer, rr and window:k=4.",
    )
    suite: Annotated[UserPath | None, Metavar("NAME|PATH")] = Field(
        default=Path("hard"), description="deep, hard, long, classic, or a saved suite."
    )
    sample: int | None = Field(
        default=None,
        ge=1,
        description="Ask at most this many decisions of each band of delay in each episode. "
        "Default: every decision.",
    )
    all_decisions: bool = Field(
        default=False, description="In cells with open steps, ask the other decisions too."
    )
    retained: bool = Field(
        default=True,
        description="Compare each memory with its twins', where that needs no paid call.",
    )
