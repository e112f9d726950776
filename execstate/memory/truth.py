from typing import ClassVar

from execstate.memory.base import Memory, Model, Query
from execstate.prompts import Part, render


class TrueState(Memory):
    """The ceiling: the true progress, hand and history, straight from the simulator."""

    privileged: ClassVar[bool] = True

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("truth/read", query=query, truth=query.truth)
