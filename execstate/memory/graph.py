from pydantic import BaseModel, Field

from execstate.core.record import FLOOR
from execstate.memory.base import Chunk, Memory, Model, Query
from execstate.memory.candidates import resolve
from execstate.memory.fields import Meaning
from execstate.prompts import Part, render

GRIPPER = "gripper"


class Edge(BaseModel):
    object_id: str
    place: str | None


class Update(BaseModel):
    edges: list[Edge] = Field(description=Meaning.places)


class SceneGraph(Memory):
    """Keeps where each listed object is. A new place replaces the old one.

    This is the object layer of a scene graph. It holds the present and no history, so it cannot
    count presses or keep an order. In the deep suite it suits ``find``. In ``restore`` and
    ``resume``, a thing that is brought to the robot loses the place that the answer needs, unless
    the model chooses not to write the new place down.
    """

    places: dict[str, str] = {}
    """An object's id → a fixture's id, ``floor`` or ``gripper``."""

    def write(self, chunk: Chunk, model: Model) -> None:
        names = chunk.candidates
        update = model.ask(render("graph/write", chunk=chunk, places=self.places), Update)
        for edge in update.edges if update else ():
            if item := resolve(edge.object_id, names.objects):
                said = (edge.place or "").strip().casefold()
                place = said if said in (FLOOR, GRIPPER) else resolve(edge.place, names.fixtures)
                self._move(item, place)

    def read(self, query: Query, model: Model) -> list[Part]:
        if not self.places:
            return []
        names = query.candidates
        lying = {item: place for item, place in self.places.items() if place != GRIPPER}
        held = next((names.by_id[item] for item in self.places if item not in lying), None)
        return render("graph/read", names=names, places=lying, held=held)

    def _move(self, item: str, place: str | None) -> None:
        """With no place, the object is forgotten. So is any other that was in the gripper."""
        self.places = {
            other: at
            for other, at in self.places.items()
            if other != item and not at == place == GRIPPER
        }
        if place:
            self.places[item] = place
