import re
from typing import Literal

from pydantic import BaseModel, Field

from execstate.memory.base import Chunk, Memory, Model, Query, option
from execstate.memory.candidates import resolve
from execstate.memory.fields import Meaning
from execstate.prompts import Frame, Part, render

Skill = Literal["navigate", "pick", "pick_and_place", "open", "close", "press", "wait", "none"]


class Tags(BaseModel):
    text: str
    room: str = Field(description=Meaning.room)
    fixture_id: str | None = Field(description=Meaning.fixture)
    object_ids: list[str] = Field(description=Meaning.objects)
    skill: Skill = Field(description=Meaning.skill)


class Record(Tags):
    frame: Frame

    @property
    def entities(self) -> list[str]:
        return [*filter(None, [self.fixture_id]), *self.object_ids]


class RetrieveAndReason(Memory):
    """Keeps a tagged record of each chunk, and shows those about what the query names.

    The model writes each record: the room, the fixture, the objects, the skill and a line of text.
    The last frame is kept with it. At each turn the arm shows up to ``cap`` records that are tagged
    with an object or fixture of the plan, beginning with the newest about each. With ``now``, those
    newest records are marked ``[now]``. The source study suspects this mark of causing false dones.

    A plan with open steps does not name what will be asked. There the arm also retrieves by the
    choices that those steps name, and by the objects in sight that no step names. It does not
    follow a link from one object to another.

    The source study gives no rule or budget for retrieval, so both are this project's. Retrieval
    matches tags, and uses no embeddings and no separate call.
    """

    cap: int = option(12, ge=1)
    now: bool = option(True)
    records: list[Record] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        if tags := model.ask(render("rr/write", chunk=chunk), Tags):
            objects = (resolve(name, chunk.candidates.objects) for name in tags.object_ids)
            tags.object_ids = list(dict.fromkeys(filter(None, objects)))
            tags.fixture_id = resolve(tags.fixture_id, chunk.candidates.fixtures)
            self.records.append(Record(**dict(tags), frame=chunk.frames[-1]))

    def read(self, query: Query, model: Model) -> list[Part]:
        asked = self._asked_about(query)
        wanted = _entities(query).union(asked)
        matches = [record for record in self.records if wanted.intersection(record.entities)]
        newest = {name: record for record in matches for name in record.entities if name in wanted}
        newest_ids = set(map(id, newest.values()))

        def rank(index: int) -> tuple[int, bool, int]:
            """Over the cap: what is in view, then an entity's newest, then the later."""
            record = matches[index]
            in_view = {asked[name] for name in record.object_ids if name in asked}
            return len(in_view), id(record) in newest_ids, index

        shown = [matches[i] for i in sorted(sorted(range(len(matches)), key=rank)[-self.cap :])]
        return render("rr/read", records=shown, now=newest if self.now else None) if shown else []

    def most_frames_after(self, chunks: int) -> int:
        return min(chunks, self.cap)

    def _asked_about(self, query: Query) -> dict[str, str]:
        """What an open step may mean: the objects in sight that no step names, by id.

        Each comes with its description. The id of any lookalike may have been written for it.
        """
        if not (self.records and any(step.words for step in query.plan)):
            return {}
        looks = {item.id: item.description for item in query.candidates.objects}
        named = {looks.get(step.object_id or "") for step in query.plan}
        in_sight = {looks[name] for name in self.records[-1].object_ids} - named
        return {name: look for name, look in looks.items() if look in in_sight}


def _entities(query: Query) -> set[str]:
    """The ids in the plan or, with no plan, those whose kind the question names."""
    if query.plan:
        choices = (
            c.id for step in query.plan if step.words for c in query.candidates.choices(step)
        )
        return {name for step in query.plan for name in step.key[1:] if name}.union(choices)
    return {
        candidate.id
        for candidate in query.candidates.by_id.values()
        if re.search(rf"\b{re.escape(candidate.kind)}\b", query.text, re.IGNORECASE)
    }
