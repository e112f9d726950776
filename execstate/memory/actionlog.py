from pydantic import BaseModel, Field

from execstate.memory.base import Chunk, Memory, Model, Query
from execstate.memory.fields import Meaning
from execstate.prompts import Part, render


class Guess(BaseModel):
    skill_in_words: str = Field(description=Meaning.action)


class ActionLog(Memory):
    """Keeps the actions issued. Where they are withheld, it keeps the model's guess at each.

    It does not know whether an action worked, except under ``--feedback``. It is a control and not
    a published method: it shows how far the robot gets by counting its own steps.
    """

    entries: list[str] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        entry = chunk.action_in_words
        if entry is None and (guess := model.ask(render("actionlog/write", chunk=chunk), Guess)):
            entry = guess.skill_in_words
        if entry:
            self.entries.append(f"{entry}: failed" if chunk.worked is False else entry)

    def read(self, query: Query, model: Model) -> list[Part]:
        return render("actionlog/read", entries=self.entries) if self.entries else []
