from execstate.memory.base import FRAMES_PER_CHUNK, Chunk, Memory, Model, Query
from execstate.memory.window import KeptChunk
from execstate.prompts import Part, render


class FullHistory(Memory):
    """Keeps every chunk whole: all its frames, and the action issued.

    It forgets nothing, so its mistakes come from the model's reading of a long context. Each
    request is longer than the last, so the cost of an episode grows with the square of its length.
    A probe costs far less than a run, because it asks at few turns.
    """

    chunks: list[KeptChunk] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        self.chunks.append(KeptChunk.of(chunk))

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("full/read", chunks=self.chunks) if self.chunks else []

    def most_frames_after(self, chunks: int) -> int:
        return FRAMES_PER_CHUNK * chunks
