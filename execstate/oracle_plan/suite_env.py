"""The environment that ``gymnasium.make("execstate/House-v0")`` gives."""

import operator
from typing import Any

from pydantic import ValidationError

from execstate.core.conditions import Conditions
from execstate.core.errors import UserError, did_you_mean, explain
from execstate.core.mechanisms import CLASSIC, Dials
from execstate.envs.environment import HouseEnv
from execstate.oracle_plan.build import MAX_CELLS, build_suite


class SuiteEnv(HouseEnv):
    """A `HouseEnv` on one cell of a generated suite: ``index=17`` is ``restore-017``.

    ``suite`` is ``classic``, ``hard`` or ``long``. Any other keyword is a field of `Conditions` or
    `Dials`, such as ``slip=0.5``, ``observe="pixels"`` or ``drops=0``.
    """

    def __init__(
        self,
        family: str = "restore",
        index: int = 0,
        suite_seed: int = 0,
        render_mode: str | None = None,
        suite: str = CLASSIC,
        **conditions: Any,
    ) -> None:
        keywords = ["family", "index", "suite_seed", "render_mode", "suite"]
        keywords += [*Conditions.model_fields, *Dials.model_fields]
        for keyword in conditions:
            if keyword not in keywords:
                raise UserError(f"unknown keyword {keyword!r}{did_you_mean(keyword, keywords)}")
        try:
            dials = Dials(**{n: conditions.pop(n) for n in Dials.model_fields if n in conditions})
            factors = Conditions(**conditions)
        except ValidationError as error:
            raise UserError(explain(error)) from error
        if index not in range(MAX_CELLS):
            raise UserError(f"index must be from 0 to {MAX_CELLS - 1:,}, not {index!r}")
        # Vector environments and sweeps hand over NumPy integers.
        built = build_suite(
            [family], int(index) + 1, None, operator.index(suite_seed), suite, dials
        )
        cell = built.cells[-1]
        super().__init__(built.houses[cell.house], cell, factors, render_mode)
