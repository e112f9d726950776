"""What a mechanism is given, and what it can do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, ClassVar, Self

from execstate.core.cell import Cell
from execstate.core.errors import UserError
from execstate.core.events import Event
from execstate.core.house import Fixture, House, Strict
from execstate.core.house_state import Changes, HouseState
from execstate.core.record import Action, ActionKey, State, Unit
from execstate.core.seeding import chance, keyed_random
from execstate.mechanisms.dials import Dial

WAIT = Action(task_type="wait")


@dataclass(frozen=True)
class CellOutline:
    """A cell before it has mechanisms."""

    suite: str
    number: int
    """Its place among the cells of its family, from 0."""
    house: House
    start: State
    units: tuple[Unit, ...]
    steps: int
    """The length of its plan."""
    spare_fixtures: Sequence[Fixture]
    """Those that the task does not use, and that words pick out with no doubt."""


@dataclass(frozen=True)
class Incident:
    """A change that the world makes."""

    event: Event | None = None
    moves: Mapping[str, str | None] = field(default_factory=dict)
    """The new place of each object: a fixture, ``floor``, or None for outside the house."""
    changes: Changes = field(default_factory=dict)
    """New values for other fields of the state, such as ``open``."""
    action: Action | None = WAIT
    """What the robot does meanwhile. From `Mechanism.follow`, None takes no turn at all."""
    is_planned: bool = False
    """It is part of the task, so no step that follows it is a recovery."""

    def __post_init__(self) -> None:
        if self.event and (slots := self.event.empty_slots):
            given = ", ".join(f"{slot}=..." for slot in slots)
            raise UserError(f"the words of the event {self.event.name!r} need .about({given})")

    def applied_to(self, state: State) -> Changes:
        """All the fields that it changes."""
        if not self.moves:
            return self.changes
        on = {item: place for item, place in (state.on | dict(self.moves)).items() if place}
        return {"on": on, "held": None if state.held in self.moves else state.held, **self.changes}


@dataclass(frozen=True)
class Moment:
    """An episode under way. Draw luck only through it, so that every arm meets the same.

    ``now.house`` and ``now.cell`` are the house and the cell. The robot can reach the fixtures that
    have a ``site``. ``now.notes`` is a dict for what you must keep between turns: replace its
    values, and do not edit them.
    """

    now: HouseState
    seed: int
    steps_done: int
    """How many of the plan's steps have taken effect."""
    order: Sequence[int]
    """The goal's units, by number, as the plan completes them."""

    @property
    def state(self) -> State:
        """``at``, ``held``, ``on``, ``open`` and ``presses``."""
        return self.now.state

    @property
    def pending(self) -> list[Unit]:
        """The units that are not reached, in the plan's order."""
        return [self.now.cell.units[i] for i in self.order if not self.now.progress.reached[i]]

    def happens(self, what: str, subject: str, rate: float) -> bool:
        """True with this chance, the first time that it is asked; so every episode can end."""
        is_first = bool(rate) and self.is_first_time(what, subject)
        return is_first and chance(what, self.seed, self.now.cell.id, subject) < rate

    def random(self, what: str, subject: str) -> Random:
        """A generator that depends on these words, the cell and the seed alone."""
        return keyed_random(what, self.seed, self.now.cell.id, subject)

    def is_first_time(self, what: str, subject: str) -> bool:
        """True once in an episode for each pair of words."""
        is_first = (what, subject) not in self.now.notes
        self.now.notes[what, subject] = True
        return is_first


class Mechanism(Strict):
    """One way in which the house hides progress from the robot. Override only what you need.

    Its fields are what it drew for one cell, and never change. The oracle mends whatever it does,
    and the steps that this takes count against nobody.
    """

    dials: ClassVar[tuple[Dial, ...]] = ()
    rule: ClassVar[str] = ""
    """One sentence that tells the policy and the writers what may happen."""
    events: ClassVar[tuple[Event, ...]] = ()
    """Those that it can cause."""

    @classmethod
    def draw(cls, cell: CellOutline, dials: Mapping[str, Any]) -> Self:
        """The mechanism for one cell. By default each dial sets the field of its name."""
        return cls(**{name: dials[name] for name in cls.model_fields if name in dials})

    def check(self, house: House, cell: Cell) -> None:
        """Raise `UserError` if the fields do not suit a cell that somebody wrote."""

    def note(self, house: House) -> str:
        """A sentence to add to the cell's instruction."""
        return ""

    @property
    def applies(self) -> bool:
        """False leaves it out of a cell, and its rule out of the prompts."""
        return True

    @property
    def most_turns(self) -> int:
        """About the most turns that it takes in an episode, to foresee the size of requests."""
        return 0

    @property
    def floating_turns(self) -> Sequence[Incident]:
        """Turns that the seed may put after any step. The certificate tries them after each."""
        return ()

    @property
    def hides_hand(self) -> bool:
        """Whether the gripper and its load ride below the picture."""
        return False

    def interpret(self, now: HouseState, action: Action, right: Sequence[ActionKey]) -> Action:
        """The action that is carried out when the policy issues this one."""
        return action

    def adjust(self, before: State, action: Action, changes: Changes) -> Changes:
        """Alter what a skill does when it works. No luck is involved, so plans allow for it."""
        return changes

    def follow(self, now: HouseState) -> Incident | None:
        """What the state leads to next, with no luck. It is asked again until it says None."""
        return None

    def holds_robot(self, now: HouseState) -> bool:
        """While it does, no mechanism's `after` is called."""
        return False

    def instead_of(self, moment: Moment, action: Action) -> Incident | None:
        """Something that happens in place of the policy's action, which then has to be redone."""
        return None

    def after(self, moment: Moment, action: Action) -> Sequence[Incident]:
        """The turns that the world takes once a right step of the plan has worked."""
        return ()
