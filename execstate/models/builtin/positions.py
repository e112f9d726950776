"""What the world looks like at each position in a plan, as far as the plan itself tells."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

from execstate.core.record import FLOOR, USES_OBJECT, Action, TaskType
from execstate.memory import Candidate, Candidates
from execstate.models.builtin.captions import Caption
from execstate.models.builtin.prompt import unreadable

_STEP = re.compile(rf"\b({'|'.join(get_args(TaskType))})\(([^()]*)\)")


@dataclass(frozen=True)
class Position:
    """The moment before ``step``. Objects are named by description."""

    step: Action
    words: str
    at: Candidate | None
    target: Candidate | None
    held: str | None
    places: dict[str, str]
    doors_open: dict[str, bool]

    def faces(self, view: Caption, fixture: Candidate | None) -> bool:
        if fixture is None:
            return view.facing is None
        return (view.facing, view.room) == (fixture.description, fixture.room)

    def conflicts(self, view: Caption) -> int:
        """How many things in the view speak against this position. What is unseen never does."""
        # A placement that slipped leaves the robot at its target with the step still to do.
        slipped = self.step.task_type == "pick_and_place" and self.faces(view, self.target)
        here = self.target if slipped else self.at
        in_place = self.faces(view, here)
        count = int(not in_place) + int(view.hand_clear and view.held != self.held)
        if in_place and here and view.door_open is not None:
            count += self.doors_open.get(here.id, view.door_open) != view.door_open
        for item, place in view.places.items():
            count += item == self.held or self.places.get(item, place) != place
        return count

    def dropped(self, view: Caption) -> str | None:
        """The object that should be in hand, if it lies on the floor."""
        return self.held if self.held and view.places.get(self.held) == FLOOR else None


@lru_cache(maxsize=256)
def positions_of(plan: str, candidates: Candidates) -> list[Position]:
    """One position before each step, and one after the last."""
    steps, named = [_action(verb, ids) for verb, ids in _STEP.findall(plan)], candidates.by_id
    if not steps or any(name not in named for step in steps for name in step.key[1:] if name):
        raise unreadable("its <plan> section needs steps such as pick(mug_1), with listed ids")
    at: Candidate | None = None
    held: str | None = None
    places: dict[str, str] = {}
    doors: dict[str, bool] = {}
    positions: list[Position] = []
    for step in [*steps, Action(task_type="done")]:
        target = named.get(step.surface_id or "")
        item = named[step.object_id].description if step.object_id else ""
        verb, words = step.task_type, candidates.in_words(step).lower()
        positions.append(Position(step, words, at, target, held, dict(places), dict(doors)))
        # A step also reveals how things stood at every position before it.
        if verb == "pick" and at and item not in places:
            for earlier in positions:
                earlier.places[item] = at.description
        if verb in ("open", "close") and target and target.id not in doors:
            for earlier in positions:
                earlier.doors_open[target.id] = verb == "close"
        if verb == "pick":
            held = item
        elif target:
            at = target
            if verb == "pick_and_place":
                held, places[item] = None, target.description
            elif verb in ("open", "close"):
                doors[target.id] = verb == "open"
    return positions


def _action(verb: str, ids: str) -> Action:
    names = ids.split(", ")
    item = names.pop(0) if verb in USES_OBJECT else None
    fields = {"task_type": verb, "object_id": item, "surface_id": names[0] if names else None}
    return Action.model_validate(fields)
