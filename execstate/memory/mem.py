from pydantic import BaseModel, Field

from execstate.memory.base import Chunk, Memory, Model, Query, option
from execstate.memory.fields import Meaning
from execstate.prompts import Part, render


class Rewrite(BaseModel):
    summary: str = Field(description=Meaning.summary)


class RollingSummary(Memory):
    """Keeps one summary of up to ``cap`` words, which the model rewrites after each chunk.

    The model sees the old summary and the four new frames. It is asked to compress, to drop failed
    tries, and to keep room names, each object's latest place and things that were only seen. A
    summary that is longer than ``cap`` is kept whole.

    The published MEM trains its model to write such summaries. This arm only prompts one, and keeps
    language alone.
    """

    cap: int = option(250, ge=10)
    summary: str = ""

    def write(self, chunk: Chunk, model: Model) -> None:
        prompt = render("mem/write", chunk=chunk, summary=self.summary, words=self.cap)
        if reply := model.ask(prompt, Rewrite):
            self.summary = reply.summary.strip()

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("mem/read", summary=self.summary) if self.summary else []
