"""Which objects an episode lists, where each goes, and who takes it there."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from random import Random
from typing import Literal

from execstate.core.house import Fixture, Item
from execstate.oracle_plan.fit import MAX_OBJECTS_ON_FIXTURE, has_room

LISTED_OBJECTS = 18
Mover = Literal["robot", "housemate"]

_SYNONYMS = {"cup": "mug", "pencil": "pen", "cloth": "towel", "pan": "pot", "ladle": "spoon"}
_HARD_GROUPS: tuple[tuple[tuple[Mover, ...], ...], ...] = (
    (("robot",), ("robot",) * 2, ("robot",) * 3),
    (("robot",), ("housemate",)),
    (("robot", "housemate"),),
    (("robot", "robot"),),
)
"""Each group is of one kind, and gives who moves each of its objects in turn."""


class Cast:
    """Routes are drawn before objects, so that every surface is as likely as any other."""

    def __init__(self, objects: list[Item], surfaces: list[Fixture], random: Random) -> None:
        self.routes: dict[Item, list[Fixture]] = {}
        """Each listed object with its places in order."""
        self.movers: dict[Item, tuple[Mover, ...]] = {}
        self._objects, self._surfaces, self._random = objects, surfaces, random
        self._kinds = Counter(item.kind for item in objects)
        self._load: defaultdict[str, list[Item]] = defaultdict(list)

    def classic(self) -> bool:
        """A look-alike, an object moved twice, and one to three moved once. False if none fit."""
        random, surfaces = self._random, self._surfaces
        routes = [random.sample(surfaces, n) for n in (2, 3, *[2] * random.randint(1, 3))]
        if _crowded(routes):
            return False
        self._objects = spare = random.sample(self._objects, len(self._objects))
        if not self._add([i for i in spare if self._kinds[i.kind] > 1] or spare, routes[0]):
            return False
        if not all(self._add(self._unlike_the_rest(), route) for route in routes[1:]):
            return False
        twins = [item for item in spare if item.kind == next(iter(self.routes)).kind]
        any(self._add(twins, [surface]) for surface in random.sample(surfaces, len(surfaces)))
        return self._fill_up() > len(routes)

    def hard(self) -> bool:
        """Look-alikes that differ in how often they are moved, or by whom. False if none fit."""
        random = self._random
        self._objects = random.sample(self._objects, len(self._objects))
        for group in _HARD_GROUPS:
            options = [i for i in self._unlike_the_rest() if self._kinds[i.kind] >= len(group)]
            alike = [item for item in options if item.kind == options[0].kind]
            for movers in group:
                if not self._add(alike, random.sample(self._surfaces, len(movers) + 1), movers):
                    return False
        return self._fill_up() > sum(map(len, _HARD_GROUPS))

    def _add(
        self, options: list[Item], route: list[Fixture], movers: tuple[Mover, ...] = ()
    ) -> bool:
        for item in options:
            if item not in self.routes and all(
                has_room(stop, [*self._load[stop.id], item]) for stop in route
            ):
                self.routes[item] = route
                robot: Mover = "robot"
                self.movers[item] = movers or (robot,) * (len(route) - 1)
                for stop in route:
                    self._load[stop.id].append(item)
                return True
        return False

    def _unlike_the_rest(self) -> list[Item]:
        taken = {word for item in self.routes for word in _words(item)}
        return [item for item in self._objects if taken.isdisjoint(_words(item))]

    def _fill_up(self) -> int:
        """Add objects that stay put, and return how many are listed."""
        for surface in self._random.choices(self._surfaces, k=2 * LISTED_OBJECTS):
            if len(self.routes) < LISTED_OBJECTS:
                self._add(self._unlike_the_rest(), [surface])
        return len(self.routes)


def _crowded(routes: Iterable[list[Fixture]]) -> bool:
    stops = Counter(stop.id for route in routes for stop in route)
    return max(stops.values()) > MAX_OBJECTS_ON_FIXTURE


def _words(item: Item) -> set[str]:
    """Kinds that share one, as do a bottle and a wine bottle, could be taken for each other."""
    return {_SYNONYMS.get(word, word) for word in item.kind.split()}
