from typing import Self

from pydantic import BaseModel

from execstate.memory.base import FRAMES_PER_CHUNK, Chunk, Memory, Model, Query, option
from execstate.prompts import Frame, Part, render


class KeptChunk(BaseModel):
    action: str | None
    worked: bool | None
    frames: tuple[Frame, ...]
    was_chosen: bool = True

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        kept = {name: getattr(chunk, name) for name in ("worked", "frames", "was_chosen")}
        return cls(action=chunk.action_in_words, **kept)


class Window(Memory):
    """Keeps the last ``k`` chunks whole: every frame, and the action issued.

    This is the short context that most robot policies have. Its name always gives ``k``, as in
    ``window:k=4``. It shows no actions under ``--no-writer-action``, and it adds the outcome of
    each action under ``--feedback``.
    """

    k: int = option(4, ge=1, json_schema_extra={"always_named": True})
    chunks: list[KeptChunk] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        self.chunks = [*self.chunks, KeptChunk.of(chunk)][-self.k :]

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("window/read", chunks=self.chunks, k=self.k) if self.chunks else []

    def most_frames_after(self, chunks: int) -> int:
        return FRAMES_PER_CHUNK * min(chunks, self.k)
