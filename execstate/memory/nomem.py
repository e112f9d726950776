from execstate.memory.base import Memory, Model, Query
from execstate.prompts import Part


class NoMemory(Memory):
    """Keeps nothing: the policy has only its current view.

    Two turns of a cell with the same view therefore get the same request.
    """

    def read(self, query: Query, model: Model) -> list[Part]:
        return []
