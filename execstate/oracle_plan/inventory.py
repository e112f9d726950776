"""The things in a house that a cell can be made of."""

from collections import Counter

from execstate.core.house import Fixture, House, Item
from execstate.core.seeding import digest
from execstate.oracle_plan.fit import has_room, suits


class Inventory:
    """The objects and fixtures that the robot can use and that words pick out with no doubt."""

    def __init__(self, house: House) -> None:
        self.house = house
        namesakes = Counter((fixture.description, fixture.room) for fixture in house.fixtures)
        self.fixtures = [
            fixture
            for fixture in house.fixtures
            if fixture.site and namesakes[fixture.description, fixture.room] == 1
        ]
        self.holders = [f for f in self.fixtures if f.role in ("surface", "container")]
        twins = Counter(item.description for item in house.objects)
        self.objects = [
            item
            for item in house.objects
            if twins[item.description] == 1
            and item.home in house.sites
            and has_room(self.home(item), [item])
        ]
        self.kind_counts = Counter(item.kind for item in self.objects)
        # Two files can hold the same house, and a task in one is then the same task in the other.
        self.contents = digest([(t.id, t.kind, t.room) for t in (*house.fixtures, *house.objects)])
        self._spots: dict[str, list[Fixture]] = {}

    @property
    def obstacle(self) -> str | None:
        """Why no family can use this house, if none can."""
        if not self.house.objects:
            return "it has no objects"
        if not self.holders:
            return "it has no surface or container that the robot can reach and tell from others"
        if not self.objects:
            return "it has no object that the robot can reach and tell from others"
        return None

    def home(self, item: Item) -> Fixture:
        return self.house.fixture_by_id[item.home or ""]

    def room_kind(self, fixture: Fixture) -> str:
        return self.house.room_by_id[fixture.room].kind

    def spots(self, item: Item) -> list[Fixture]:
        """The fixtures where the object could plausibly be, were they empty."""
        if item.id not in self._spots:
            self._spots[item.id] = [
                fixture
                for fixture in self.holders
                if suits(item, fixture, self.room_kind(fixture)) and has_room(fixture, [item])
            ]
        return self._spots[item.id]
