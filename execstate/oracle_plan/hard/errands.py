"""The errands that a hard task is made of. Each is drawn once, whatever the dials say."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from execstate.core.house import Fixture, Item
from execstate.core.record import Unit
from execstate.oracle_plan.draft import Draft
from execstate.oracle_plan.families.habits import HABITS, Put
from execstate.oracle_plan.fit import has_room
from execstate.oracle_plan.hard.identical import Stock
from execstate.oracle_plan.wording import at, it, listing, number, place, plural, the, times

_LEGIBLE = 0.006
"""Square metres: the least that the two longest sides of an object that is moved must span."""
_MOVING_STEPS = {"surface": 3, "container": 5}
_GAP = 0.06
"""Metres between identical items, so that they can be counted."""


@dataclass(frozen=True)
class Errand:
    clause: str
    units: tuple[Unit, ...]
    steps: int
    """About how many steps of the plan it takes."""
    without_repeats: "Errand | None" = None
    """What it becomes when the ``repeats`` dial is off."""


class Errands(Draft):
    """A draft that hands out errands. They share nothing that would tie them to one order."""

    def __init__(self, stock: Stock, random: Random) -> None:
        super().__init__(stock, random)
        self._stock = stock
        self.spares: set[str] = set()
        """The copies that are in play."""

    def free_objects(self) -> list[Item]:
        return [item for item in super().free_objects() if item.id not in self._stock.copies]

    def stow(self, trips: int) -> Errand:
        """Load one container in several trips."""
        items = self._legible()
        roomy = [
            box
            for box in self._unused("container")
            if len(fit := [i for i in items if self.can_take(box, i)]) >= trips
            and has_room(box, sorted(fit, key=lambda item: min(item.size[:2]))[:trips])
        ]
        box = self.choose(roomy, "containers that hold several of its objects")
        units, phrases = [], []
        for _ in range(trips):
            fitting = [item for item in self._legible() if self.can_take(box, item)]
            item = self.choose([i for i in fitting if i.home == box.id] or fitting, "small objects")
            source = self._surface_for(item)
            units.append(self._moving(item, source, box))
            phrases.append(f"{the(item)} from {place(self.house, source)}")
        where = at(self.house, box)
        return Errand(f"put {listing(phrases, ',')} away {where}", tuple(units), 5 * trips)

    def some_of_several(self, wanted: int) -> Errand:
        """Put away a counted few of some identical items, and leave two."""
        choices = [
            (items, source, box)
            for name, copies in self._stock.copies.items()
            if name not in self._on
            for items in [[self.house.object_by_id[name], *copies][: wanted + 2]]
            for source in self.spots(items[0])
            if source.role == "surface" and not self.is_used(source) and _lines_up(source, items)
            for box in self.spots(items[0])
            if box.role == "container" and not self.is_used(box) and has_room(box, items[:wanted])
        ]
        items, source, box = self.choose(choices, "places to set out and put away identical items")
        for item in items[:wanted]:
            self._moving(item, source, box)
        for item in items[wanted:]:
            self.put(item, source)
        self.spares |= {item.id for item in items[1:]}
        self.reserve(source)
        first, names = items[0], tuple(item.id for item in items)
        whence, whither = place(self.house, source), at(self.house, box)
        clause = (
            f"take exactly {number(wanted)} of the {number(len(items))} {plural(first)} "
            f"from {whence} and put them {whither}"
        )
        unit = Unit(kind="place", objects=names, fixture=box.id, count=wanted, exact=True)
        one = Unit(kind="place", object=first.id, fixture=box.id)
        plain = Errand(f"take {the(first)} from {whence} and put it {whither}", (one,), 5)
        return Errand(clause, (unit,), 5 * wanted, plain)

    def put_back(self) -> Errand:
        """Return a displaced object to its home."""
        homing = [item for item in self._legible() if self.can_use_home(item)]
        item = self.choose_object(homing, "objects with a home that can be told from others")
        home = self.inventory.home(item)
        source = self.choose_spot(self.spots_away(item), "other places for its objects")
        clause = f"put {the(item)}, now {at(self.house, source)}, back {at(self.house, home)}"
        return self._move(clause, item, source, home)

    def habit(self) -> Errand:
        """Set something out where one of the household's habits wants it."""
        puts = [step for habit in HABITS.values() for step in habit if isinstance(step, Put)]
        choices = [
            (item, spot)
            for item in self._legible()
            if self.can_use_home(item)
            for spot in self.spots_away(item)
            if any(item.kind in put.objects and spot.kind in put.fixtures for put in puts)
        ]
        item, target = self.choose(choices, "of the things that habits use")
        return self._carry(item, self.inventory.home(item), target)

    def carry_on(self) -> Errand:
        """Move on an object that was set down on its way."""
        item = self.choose_object(self._legible(), "objects")
        source = self._surface_for(item)
        targets = [spot for spot in self.spots_away(item) if spot is not source]
        return self._carry(item, source, self.choose_spot(targets, "places for its objects"))

    def fetch(self, count: int) -> Errand:
        """Find things, shut away if possible, and bring them to one place."""
        target = self.choose([s for s in self._unused("surface") if s.size[1] > 0.8], "tables")
        units, phrases = [], []
        for _ in range(count):
            item = self.choose_object(
                [i for i in self._legible() if self.can_take(target, i)], "objects"
            )
            spots = [spot for spot in self.spots(item) if spot is not target]
            source = self.choose([s for s in spots if s.role == "container"] or spots, "places")
            units.append(self._moving(item, source, target))
            phrases.append(f"{the(item)} {at(self.house, source)}")
        them = "them" if count > 1 else it(item)
        clause = f"find {listing(phrases, ',')}, and leave {them} {at(self.house, target)}"
        return Errand(clause, tuple(units), 4 * count)

    def take_out(self) -> Errand:
        choices = [(i, s) for i in self._legible() for s in self.spots(i) if s.role == "container"]
        item, source = self.choose(choices, "containers to find something in")
        self.hold(item, source)
        clause = f"pick up {the(item)}, last seen {at(self.house, source)}"
        return Errand(clause, (self.units[-1],), 3)

    def check_on(self) -> Errand:
        spot = self.choose(self._unused("surface"), "surfaces to visit")
        items = [item for item in self.free_objects() if self.can_take(spot, item)]
        phrase = place(self.house, spot)
        if items:
            item = self.choose([i for i in items if i.home == spot.id] or items, "objects")
            self.put(item, spot)
            phrase = f"{the(item)} {at(self.house, spot)}"
        self.visit(spot)
        return Errand(f"go and check on {phrase}", (self.units[-1],), 1)

    def look_inside(self) -> Errand:
        box = self.choose(self._unused("container"), "containers to look into")
        self.reserve(box)
        units = Unit(kind="open", fixture=box.id), Unit(kind="close", fixture=box.id)
        return Errand(f"look inside {place(self.house, box)} and shut it again", units, 3)

    def shut(self) -> Errand:
        box = self.choose(self._unused("container"), "containers to close")
        self.close(box)
        return Errand(f"close {place(self.house, box)}", (self.units[-1],), 2)

    def presses(self) -> Errand:
        appliances = [f for f in self._unused("appliance") if f.kind != "toilet"]
        appliance, count = self.choose(appliances, "appliances"), self.random.randint(1, 3)
        self.reserve(appliance)

        def errand(count: int, plain: Errand | None = None) -> Errand:
            clause = f"press the button on {place(self.house, appliance)} {times(count)}"
            unit = Unit(kind="press", fixture=appliance.id, count=count)
            return Errand(clause, (unit,), 1 + count, plain)

        return errand(count, errand(1))

    def meeting_place(self) -> Fixture:
        """A surface to come back to, which no errand uses."""
        spot = self.choose(self._unused("surface"), "surfaces to come back to")
        self.reserve(spot)
        return spot

    def _carry(self, item: Item, source: Fixture, target: Fixture) -> Errand:
        whence, whither = place(self.house, source), at(self.house, target)
        clause = f"take {the(item)} from {whence} and put {it(item)} {whither}"
        return self._move(clause, item, source, target)

    def _move(self, clause: str, item: Item, source: Fixture, target: Fixture) -> Errand:
        steps = _MOVING_STEPS[target.role] + (source.role == "container")
        return Errand(clause, (self._moving(item, source, target),), steps)

    def _moving(self, item: Item, source: Fixture, target: Fixture) -> Unit:
        self.move(item, source, target)
        return self.units[-1]

    def _surface_for(self, item: Item) -> Fixture:
        return self.choose([s for s in self.spots_away(item) if s.role == "surface"], "surfaces")

    def _unused(self, role: str) -> list[Fixture]:
        return [fixture for fixture in self.free_fixtures(role) if not self.is_used(fixture)]

    def _legible(self) -> list[Item]:
        return [
            item for item in self.free_objects() if math.prod(sorted(item.size)[1:]) >= _LEGIBLE
        ]


Recipe = Callable[[Errands], Errand]


def _lines_up(surface: Fixture, items: Sequence[Item]) -> bool:
    """Seats and shelves would hide some of a row."""
    is_open = surface.kind.endswith(("table", "counter", "desk", "stand"))
    return is_open and sum(max(i.size[:2]) + _GAP for i in items) <= 0.9 * max(surface.size[:2])
