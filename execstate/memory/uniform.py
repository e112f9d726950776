from execstate.memory.base import Chunk, Memory, Model, Query, evenly_spaced, option
from execstate.prompts import Frame, Part, render


class UniformFrames(Memory):
    """Shows frames evenly spaced over the episode so far."""

    cap: int = option(8, ge=1)
    frames: list[Frame] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        self.frames.extend(chunk.frames)

    def read(self, query: Query, model: Model) -> list[Part]:
        shown = evenly_spaced(self.frames, self.cap)
        return render("uniform/read", frames=shown) if shown else []
