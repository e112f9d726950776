"""The decisions of one episode and their marks, as the first line of a trace holds them."""

from pathlib import Path
from typing import Literal

from execstate.core.record import Action, Frozen
from execstate.runs.folder.stored import open_run

BEST_OF = (0, 1, 4)
"""The numbers of chunks for which the best reader's accuracy is given."""


class PosedDecision(Frozen):
    """A decision to ask, as it is for every arm."""

    turn: int
    """From 0, counting the world's own turns."""
    delay: int | None = None
    look_back: int | None = None
    """Folders of earlier releases have only this."""
    asks: tuple[str, ...] = ()
    """The facts that settle it, if it is an open step. Only those have the next four fields."""
    choices: int | None = None
    load: int | None = None
    bits: float | None = None
    patterns: bool = False
    stands_for: float | None = None
    """In a sample: how many of the episode's decisions in its band there are for each one asked."""
    best: dict[str, dict[int, float]] = {}
    """For each of its rows and of `BEST_OF`, the best accuracy possible there in this cell."""


class ProbedDecision(PosedDecision):
    """A decision with one arm's answer."""

    oracle: Action
    answer: Action
    right: bool
    retained: bool | None = None
    """Whether the policy was shown something else than in each twin; None if not measured."""
    tokens: int | None = None
    """The input tokens of the policy's request."""
    tokens_estimated: bool = False


class ProbeResult(Frozen):
    """One episode under one arm."""

    format: Literal["execstate.probe/1"] = "execstate.probe/1"
    cell: str
    family: str
    house: str
    arm: str
    model: str
    seed: int
    privileged: bool = False
    needs: tuple[str, ...] = ()
    conditions: dict[str, str | bool | int | float] = {}
    model_settings: dict[str, str | bool | int | float] = {}
    fingerprint: dict[str, str] = {}
    end: Literal["done", "error"]
    error: str | None = None
    unreadable: str | None = None
    """Why `builtin` could not read or write this arm's memory. Its answers then mean nothing."""
    decisions: tuple[ProbedDecision, ...]


def read_results(folder: str | Path) -> list[ProbeResult]:
    """Every episode of a probe folder, under every arm."""
    return open_run(folder).results("probe", ProbeResult)
