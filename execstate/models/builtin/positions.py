"""What the world looks like at each position in a plan, as far as the plan itself tells."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

from execstate.core.record import USES_OBJECT, Action, TaskType
from execstate.memory import Candidate, Candidates
from execstate.models.builtin.captions import ParsedCaption
from execstate.models.builtin.prompt import unreadable

_STEP = re.compile(rf"\b({'|'.join(get_args(TaskType))})\(([^()]*)\)")


@dataclass(frozen=True)
class Position:
    """The moment before ``step``."""

    step: Action
    words: str
    at: Candidate | None
    target: Candidate | None
    held: Candidate | None
    places: dict[str, str]
    """An object's id → the description of its fixture, where the plan tells."""
    doors_open: dict[str, bool | None]

    @property
    def load(self) -> str | None:
        """What is held, by description."""
        return self.held.description if self.held else None


def plainly(action: str) -> str:
    """Frames do not always tell whether a thing went in a fixture or on it."""
    return action.lower().replace(" in the ", " on the ")


def faces(view: ParsedCaption, fixture: Candidate | None) -> bool:
    if fixture is None:
        return view.facing is None
    return (view.facing, view.room) == (fixture.description, fixture.room)


class PlanPositions:
    """One position before each step, and one after the last."""

    def __init__(self, steps: tuple[Action, ...], candidates: Candidates) -> None:
        self.steps, self.candidates = steps, candidates
        self.positions = _positions(steps, candidates)
        self.words = [plainly(position.words) for position in self.positions]
        self.alike: dict[str, list[str]] = defaultdict(list)
        for item in candidates.objects:
            self.alike[item.description].append(item.id)
        self.conflicts = lru_cache(maxsize=2048)(self._conflicts)
        self.fitting = lru_cache(maxsize=256)(self._fitting)

    def _conflicts(self, index: int, view: ParsedCaption, anywhere: bool) -> int:
        """How many things in the view speak against a position. What is unseen never does."""
        position = self.positions[index]
        # A placement that slipped leaves the robot at its target with the step still to do.
        slipped = position.step.task_type == "pick_and_place" and faces(view, position.target)
        here, held = position.target if slipped else position.at, position.held
        in_place = faces(view, here)
        count = int(not (in_place or anywhere))
        count += view.hand_clear and view.held != position.load
        if in_place and here and view.door_open is not None:
            count += position.doors_open.get(here.id) is (not view.door_open)
        matched = [held.id] if held else []
        for item, place in view.sightings:
            if item in self.alike:
                free = [name for name in self.alike[item] if name not in matched]
                there = [name for name in free if position.places.get(name) == place]
                fits = there or [name for name in free if name not in position.places]
                matched += fits[:1]
                count += not fits
        return count

    def missing(self, position: Position, view: ParsedCaption) -> int:
        """How many objects should lie in plain sight at the fixture faced, and do not."""
        if view.door_open is False:
            return 0
        expected = [
            item
            for item, names in self.alike.items()
            for name in names
            if name != (position.held and position.held.id)
            and position.places.get(name, "") == view.facing
        ]
        return sum(max(0, expected.count(item) - view.count(item)) for item in set(expected))

    def _fitting(self, view: ParsedCaption) -> list[int]:
        """The positions that nothing in the frame speaks against."""
        return [
            index
            for index, position in enumerate(self.positions)
            if (faces(view, position.at) or faces(view, position.target))
            and not self.conflicts(index, view, False)
        ]


plan_of = lru_cache(maxsize=64)(PlanPositions)


@lru_cache(maxsize=64)
def read_plan(text: str, candidates: Candidates) -> PlanPositions:
    steps, named = tuple(_action(*step) for step in _STEP.findall(text)), candidates.by_id
    if not steps or any(name not in named for step in steps for name in step.key[1:] if name):
        raise unreadable("its <plan> section needs steps such as pick(mug_1), with listed ids")
    return PlanPositions(steps, candidates)


def _positions(steps: tuple[Action, ...], candidates: Candidates) -> list[Position]:
    named, after_use = candidates.by_id, _doors_after_use(steps)
    at = held = None
    places: dict[str, str] = {}
    doors: dict[str, bool | None] = {}
    put_down: dict[str, int] = {}
    positions: list[Position] = []
    for step in [*steps, Action(task_type="done")]:
        verb, item, fixture = step.key
        target, words = named.get(fixture or ""), candidates.in_words(step).lower()
        positions.append(Position(step, words, at, target, held, dict(places), dict(doors)))
        # A step also reveals how things stood before it.
        if verb == "pick" and at and item:
            for earlier in positions[put_down.get(item, 0) :]:
                earlier.places[item] = at.description
        if verb in ("open", "close") and fixture and fixture not in doors:
            for earlier in positions:
                earlier.doors_open[fixture] = verb == "close"
        at = target or at
        if verb == "pick" and item:
            held = named[item]
        elif verb == "pick_and_place" and item and at:
            held, places[item], put_down[item] = None, at.description, len(positions)
        elif verb in ("open", "close") and fixture:
            doors[fixture] = verb == "open"
        if item and at and at.id in after_use:
            doors[at.id] = after_use[at.id]
    return positions


def _doors_after_use(steps: tuple[Action, ...]) -> dict[str, bool | None]:
    """One that is opened twice and never closed shuts itself. Then others may, too."""
    opened = [step.surface_id or "" for step in steps if step.task_type == "open"]
    closed = {step.surface_id for step in steps if step.task_type == "close"}
    doors = {name: False if opened.count(name) > 1 else None for name in set(opened) - closed}
    return doors if False in doors.values() else {}


def _action(verb: str, ids: str) -> Action:
    names = ids.split(", ")
    item = names.pop(0) if verb in USES_OBJECT else None
    fields = {"task_type": verb, "object_id": item, "surface_id": names[0] if names else None}
    return Action.model_validate(fields)
