from pydantic import BaseModel

from execstate.memory.base import Chunk, Memory, Model, Query, option
from execstate.prompts import Part, render


class LogLine(BaseModel):
    caption: str


class TextLog(Memory):
    """Keeps one timestamped caption of each chunk, written with no sight of the others.

    With ``candidates``, the writer is shown the lists of objects and fixtures. It is a control and
    not a published method. Beside ``mem`` it shows what rewriting loses, and beside ``notes`` it
    shows what a writer gains from context.
    """

    candidates: bool = option(True)
    entries: list[tuple[float, str]] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        prompt = render("textlog/write", chunk=chunk, candidates=self.candidates)
        if reply := model.ask(prompt, LogLine):
            self.entries.append((chunk.frames[-1].time or 0.0, reply.caption))

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("textlog/read", entries=self.entries) if self.entries else []
