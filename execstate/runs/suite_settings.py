"""The settings that choose the houses and the cells."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from execstate import oracle_plan
from execstate.core.errors import did_you_mean
from execstate.core.mechanisms import CLASSIC, SUITES
from execstate.core.settings import Metavar, Repeatable, Settings, UserPath, flag
from execstate.mechanisms.registry import DIALS, Dials


class HouseSettings(Settings):
    """Where the houses come from."""

    houses: UserPath | None = Field(
        default=None, description="A file or folder of houses. Default: generated ones."
    )
    suite_seed: int = Field(
        default=0,
        ge=0,
        lt=2**63,
        description="Decides which houses and cells are built. On deep, 0 is for reporting "
        "results, and 1 to 9 are for developing.",
    )


class SuiteSettings(HouseSettings, Dials):
    """Which cells to build, for ``execstate suite`` and every command that runs them."""

    suite: Annotated[UserPath | None, Metavar("NAME|PATH")] = Field(
        default=None, description="deep, hard, long, classic, or a saved suite. Default: classic."
    )
    families: Repeatable[str] = Field(
        default=(),
        description="find, restore, routine, resume, or yours as FILE:CLASS. Default: those four.",
    )
    cells: int | None = Field(
        default=None, ge=1, description="How many cells of each family. Default: all of them."
    )
    mechanisms: Annotated[Repeatable[str], Metavar("FILE:CLASS")] = Field(
        default=(), description="A mechanism of your own, to add to every cell."
    )

    @property
    def saved_suite(self) -> Path | None:
        """The folder or file that ``suite`` names. Only a saved suite wins over a name."""
        is_name = self.suite is None or (
            str(self.suite).casefold() in SUITES
            and not (self.suite.is_file() or (self.suite / "cells.jsonl").is_file())
        )
        return None if is_name else self.suite

    @property
    def suite_name(self) -> str | None:
        """The name of the suite to build, or None for a saved one."""
        return None if self.saved_suite else str(self.suite or CLASSIC).casefold()

    @property
    def repeats_cells(self) -> bool:
        """Whether the saved suite is that of ``--from``, whose seed is kept and whose code runs."""
        return False

    def make_suite(self) -> "oracle_plan.Suite":
        """Build the cells, or read them."""
        if saved := self.saved_suite:
            suite = oracle_plan.load_suite(saved).select(self.families, self.cells)
            suite = suite.allowed_to_run() if self.repeats_cells else suite
        else:
            name = str(self.suite or CLASSIC)
            suite = oracle_plan.build_suite(
                self.families, self.cells, self.houses, self.suite_seed, name, self
            )
        return oracle_plan.add_mechanisms(suite, self.mechanisms)

    @model_validator(mode="after")
    def _has_one_source_of_cells(self) -> Self:
        saved = self.saved_suite
        if saved and not saved.exists():
            raise ValueError(
                f"--suite: {saved} does not exist{did_you_mean(str(saved), SUITES)}; "
                f"give a saved suite, or one of {', '.join(SUITES)}"
            )
        if saved and (self.houses is not None or (self.suite_seed and not self.repeats_cells)):
            raise ValueError("--suite brings its own houses and cells: drop --houses, --suite-seed")
        for dial in map(DIALS.__getitem__, self.turned):
            if self.suite_name not in dial.suites:
                raise ValueError(f"{flag(dial.name)} needs {dial.suites_in_words}")
        return self
