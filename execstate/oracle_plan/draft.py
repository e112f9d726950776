"""A cell in the making. A family chooses the task; the draft keeps the rules that all share."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from execstate.core.errors import Unsuitable as Unsuitable
from execstate.core.house import Fixture, Item
from execstate.core.record import State, Unit
from execstate.oracle_plan.fit import has_room
from execstate.oracle_plan.inventory import Inventory

T = TypeVar("T")

OBJECTS_IN_PLAY = (6, 12)
_CONTAINER_CHANCE = 0.3
_LEFT_OPEN_CHANCE = 0.2
_LOOK_ALIKE_CHANCE = 0.7


class Draft:
    """Offers only choices that keep a cell clean, and collects its start state and units."""

    def __init__(self, inventory: Inventory, random: Random) -> None:
        self.inventory = inventory
        self.house = inventory.house
        self.random = random
        self.units: list[Unit] = []
        self._on: dict[str, str] = {}
        self._open: dict[str, bool] = {}
        # All that is ever on each fixture, so that it has room in whatever order the units go.
        self._load: defaultdict[str, list[Item]] = defaultdict(list)
        self._in_use: set[str] = set()
        self._finished: set[str] = set()

    def choose(self, options: Sequence[T], lacking: str) -> T:
        if not options:
            raise Unsuitable(f"it has too few {lacking}")
        return self.random.choice(options)

    def choose_object(self, options: Sequence[Item], lacking: str) -> Item:
        """Favours an object that has a look-alike."""
        if self.random.random() < _LOOK_ALIKE_CHANCE:
            options = [o for o in options if self.inventory.kind_counts[o.kind] > 1] or options
        return self.choose(options, lacking)

    def choose_spot(self, options: Sequence[Fixture], lacking: str) -> Fixture:
        """Gives containers a steady share, however few the house has."""
        role = "container" if self.random.random() < _CONTAINER_CHANCE else "surface"
        return self.choose([spot for spot in options if spot.role == role] or options, lacking)

    def free_objects(self) -> list[Item]:
        return [item for item in self.inventory.objects if item.id not in self._on]

    def free_fixtures(self, *roles: str) -> list[Fixture]:
        """The fixtures that no later unit is barred from."""
        return [
            f for f in self.inventory.fixtures if f.role in roles and f.id not in self._finished
        ]

    def is_used(self, fixture: Fixture) -> bool:
        return fixture.id in self._in_use

    def spots(self, item: Item) -> list[Fixture]:
        """Where the object can start or be taken to."""
        return [spot for spot in self.inventory.spots(item) if self._takes(spot, item)]

    def spots_away(self, item: Item) -> list[Fixture]:
        return [spot for spot in self.spots(item) if spot.id != item.home]

    def can_use_home(self, item: Item) -> bool:
        return self.can_take(self.inventory.home(item), item)

    def can_take(self, fixture: Fixture, item: Item) -> bool:
        suits = any(spot is fixture for spot in self.inventory.spots(item))
        return suits and self._takes(fixture, item)

    def put(self, item: Item, fixture: Fixture) -> None:
        """Bring an object into play, starting at this fixture."""
        self._on[item.id] = fixture.id
        self._load[fixture.id].append(item)

    def hold(self, item: Item, source: Fixture) -> None:
        self.put(item, source)
        self._use(source)
        self.units.append(Unit(kind="hold", object=item.id))

    def move(self, item: Item, source: Fixture, target: Fixture) -> None:
        self.put(item, source)
        self._load[target.id].append(item)
        self._use(source)
        self._use(target)
        self.units.append(Unit(kind="place", object=item.id, fixture=target.id))

    def visit(self, fixture: Fixture) -> None:
        """The fixture must be unused so far: driving to it twice would be a redo."""
        self._finish(fixture, Unit(kind="visit", fixture=fixture.id))

    def press(self, fixture: Fixture, count: int) -> None:
        self._finish(fixture, Unit(kind="press", fixture=fixture.id, count=count))

    def close(self, fixture: Fixture) -> None:
        """The container starts open, so that the unit is not reached from the start."""
        self._open[fixture.id] = True
        self._finish(fixture, Unit(kind="close", fixture=fixture.id))

    def reserve(self, fixture: Fixture) -> None:
        """Bar later units from the fixture."""
        self._in_use.add(fixture.id)
        self._finished.add(fixture.id)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Take back whatever was chosen inside, if the rest of it turns out `Unsuitable`."""
        saved = {k: copy(v) for k, v in vars(self).items() if isinstance(v, list | dict | set)}
        saved["_load"] = defaultdict(list, {name: list(on) for name, on in self._load.items()})
        try:
            yield
        except Unsuitable:
            vars(self).update(saved)
            raise

    def start(self, distractors: int | None = None) -> State:
        """Add look-alikes and distractors, each at its home, and return the start state."""
        fewest, most = OBJECTS_IN_PLAY
        most = most if distractors is None else max(fewest, len(self._on) + distractors)
        wanted = self.random.randint(max(fewest, len(self._on) + 2), most)
        others = self.free_objects()
        self.random.shuffle(others)
        for kind in dict.fromkeys(self._kinds_in_play()):
            self._add_one([item for item in others if item.kind == kind])
        for item in others:
            kinds = self._kinds_in_play()
            if len(set(kinds)) == len(kinds) and len(kinds) + 2 <= most:
                alike = [other for other in others if other.kind == item.kind]
                if len(alike) > 1 and self._add_one(alike):
                    self._add_one(alike)
            elif len(kinds) >= wanted:
                break
            else:
                self._add_one([item])
        while len(self._on) < wanted and self._add_one(others):
            pass
        ajar = tuple(sorted(name for name, is_open in self._open.items() if is_open))
        return State(at=None, held=None, on=dict(sorted(self._on.items())), open=ajar, presses={})

    def _kinds_in_play(self) -> list[str]:
        return [self.house.object_by_id[name].kind for name in self._on]

    def _add_one(self, options: Sequence[Item]) -> bool:
        for item in options:
            home = self.inventory.home(item)
            if item.id not in self._on and has_room(home, [*self._load[home.id], item]):
                self.put(item, home)
                return True
        return False

    def _takes(self, fixture: Fixture, item: Item) -> bool:
        load = self._load.get(fixture.id)
        return fixture.id not in self._finished and (not load or has_room(fixture, [*load, item]))

    def _use(self, fixture: Fixture) -> None:
        self._in_use.add(fixture.id)
        if fixture.role == "container":
            self._open.setdefault(fixture.id, self.random.random() < _LEFT_OPEN_CHANCE)

    def _finish(self, fixture: Fixture, unit: Unit) -> None:
        self.reserve(fixture)
        self.units.append(unit)


@dataclass(frozen=True)
class Family:
    """A kind of task, of which the default suite has ``cells``.

    ``draw(draft, n)`` adds ``n`` units to the draft and returns the instruction. It may raise
    `Unsuitable`, and is then called again with a fresh draft.

    A subclass need only define ``draw(self, draft, n)``. It is named after the class, has 50 cells
    and is unordered, unless it sets ``name``, ``cells`` or ``ordered``.

    If the draft is asked to choose among nothing, it raises `Unsuitable`, and `draw` is tried
    again. Take all other luck from ``draft.random``.
    """

    name: str
    cells: int
    draw: Callable[[Draft, int], str]
    ordered: bool = False
