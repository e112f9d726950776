from pydantic import BaseModel, Field

from execstate.memory.base import Chunk, Memory, Model, Query, option
from execstate.memory.fields import Meaning
from execstate.prompts import Part, render


class Rewrite(BaseModel):
    summary: str = Field(description=Meaning.summary)


class RollingSummary(Memory):
    """Keeps one summary of up to ``cap`` words, which the model rewrites after each chunk."""

    cap: int = option(250, ge=10)
    summary: str = ""

    def write(self, chunk: Chunk, model: Model) -> None:
        prompt = render("mem/write", chunk=chunk, summary=self.summary, words=self.cap)
        if reply := model.ask(prompt, Rewrite):
            self.summary = reply.summary.strip()

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("mem/read", summary=self.summary) if self.summary else []
