"""A complete memory arm: a diary of the latest skills, and the last frame from each fixture.

From this folder:  execstate run --cells 10 --arm nomem --arm last_look:LastLook
"""

from pydantic import BaseModel

from execstate.memory import Chunk, Frame, Memory, Model, Part, Query, option


class Entry(BaseModel):
    line: str


class LastLook(Memory):
    cap: int = option(20, ge=1)
    diary: list[str] = []
    looks: dict[str, Frame] = {}

    def write(self, chunk: Chunk, model: Model) -> None:
        prompt = [*chunk.show(), 'Say in a line what happened. Reply as {"line": "..."}.']
        if entry := model.ask(prompt, Entry):
            self.diary = [*self.diary, entry.line][-self.cap :]
        if chunk.action and chunk.action.surface_id:
            self.looks[chunk.action.surface_id] = chunk.frames[-1]

    def read(self, query: Query, model: Model) -> list[Part]:
        parts: list[Part] = [f"- {line}\n" for line in self.diary]
        for frame in sorted(self.looks.values(), key=lambda frame: frame.time or 0):
            parts += ["The last look at a fixture: ", frame, "\n"]
        return parts
