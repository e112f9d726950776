from pydantic import BaseModel

from execstate.memory.base import Chunk, Memory, Model, Query
from execstate.prompts import Part, render


class Note(BaseModel):
    note: str


class Notes(Memory):
    """Keeps one note on each chunk, written with the earlier notes in view and never changed.

    It is a control and not a published method: it has the context of ``mem`` without its rewriting.
    """

    notes: list[str] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        if reply := model.ask(render("notes/write", chunk=chunk, notes=self.notes), Note):
            self.notes.append(reply.note)

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("notes/read", notes=self.notes) if self.notes else []
