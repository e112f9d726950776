"""Puts one question to the model, and reads its answer."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, WithJsonSchema, model_validator

from execstate.agent.client import Client
from execstate.core.conditions import Observe
from execstate.core.house import House
from execstate.experiments.recall.results import Answer
from execstate.memory import Candidate, Candidates, resolve
from execstate.prompts import Frame, Part, render, render_text


def _as_text(value: Any) -> str | None:
    return None if str(value).strip().casefold() in ("", "null", "none") else str(value).strip()


# Any value is taken, so that an invented one is marked wrong and earns no second try.
_Name = Annotated[str | None, BeforeValidator(_as_text)]


class WrittenAnswer(BaseModel):
    reasoning: _Name = None
    task_type: Annotated[
        _Name, WithJsonSchema({"type": "string", "enum": ["navigate", "pick"]})
    ] = None
    object_id: _Name = None
    room_id: _Name = None
    surface_id: _Name = None
    abstain: Annotated[bool, BeforeValidator(lambda value: value or False)] = False

    @model_validator(mode="after")
    def _is_an_answer(self) -> Self:
        if not (self.abstain or self.object_id or self.room_id or self.surface_id):
            raise ValueError("it neither named an object or a place nor abstained")
        return self


class Reader:
    """It is handed no state and no expected answer, so a request cannot hold one."""

    def __init__(
        self, house: House, candidates: Candidates, surfaces: Sequence[str], observe: Observe
    ) -> None:
        self._rules = render_text("recall/system", observe=observe)
        self._objects = candidates.objects
        self._surfaces = [candidates.by_id[name] for name in surfaces]
        self._rooms = sorted(house.rooms, key=lambda room: room.id)

    def answer(
        self, client: Client, text: str, memory: Sequence[Part], view: Frame
    ) -> Answer | None:
        lists = {"objects": self._objects, "rooms": self._rooms, "surfaces": self._surfaces}
        prompt = render("recall/question", **lists, memory=memory, view=view, request=text)
        return client.converse(self._rules, prompt, WrittenAnswer, self._interpret)

    def _interpret(self, choice: WrittenAnswer) -> Answer:
        rooms = [Candidate(room.id, room.kind, room.name, room.name) for room in self._rooms]
        return Answer(
            task_type=choice.task_type and choice.task_type.lower(),
            object_id=resolve(choice.object_id, self._objects) or choice.object_id,
            room_id=resolve(choice.room_id, rooms) or choice.room_id,
            surface_id=resolve(choice.surface_id, self._surfaces) or choice.surface_id,
            abstain=choice.abstain,
            reasoning=choice.reasoning or "",
        )
