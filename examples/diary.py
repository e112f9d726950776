"""The tutorial's memory arm: one line about each of the latest skills.

execstate probe --suite deep --cells 1 --arm nomem --arm examples/diary.py:Diary
"""

from pydantic import BaseModel

from execstate.memory import Memory, option


class Entry(BaseModel):
    line: str


class Diary(Memory):
    cap: int = option(80, ge=1)
    lines: list[str] = []

    def write(self, chunk, model):
        prompt = [*chunk.show(), 'Say in one line what you saw. Reply as {"line": "..."}.']
        if entry := model.ask(prompt, Entry):
            self.lines = [*self.lines, entry.line][-self.cap :]

    def read(self, query, model):
        return [f"- {line}\n" for line in self.lines]
