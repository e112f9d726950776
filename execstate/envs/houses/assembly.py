"""The last step for a house from any source: sites, colours, names and ids."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import shapely

from execstate.core.house import Fixture, House, Item, Point, Room, Wall
from execstate.core.seeding import keyed_random
from execstate.envs.houses.floorplan import free_regions
from execstate.envs.houses.naming import colour_fixtures, colour_objects, name_rooms, short_ids
from execstate.envs.houses.sites import find_entry, find_sites


@dataclass(frozen=True)
class HouseDraft:
    """A house whose ids need only be distinct, and whose colours and names may be empty."""

    rooms: Sequence[Room]
    walls: Sequence[Wall]
    fixtures: Sequence[Fixture]
    objects: Sequence[Item]
    front_door: Point | None = None
    levels: Mapping[str, float] = field(default_factory=dict)
    """The height at which objects lie on or in a fixture, where it is known exactly."""


def assemble(name: str, draft: HouseDraft) -> House:
    rng = keyed_random("names", name)
    free = _usable_region(draft)
    sites = find_sites(draft.rooms, draft.walls, draft.fixtures, draft.levels, free)
    colours = colour_fixtures(draft.fixtures, set(sites), rng)
    alike = Counter((one.room, one.kind, colours[one.id]) for one in draft.fixtures)
    for fixture in draft.fixtures:
        if alike[fixture.room, fixture.kind, colours[fixture.id]] > 1:
            sites.pop(fixture.id, None)
    objects = [
        item if item.home in sites else item.model_copy(update={"home": None})
        for item in draft.objects
    ]
    colours |= colour_objects(objects, rng)
    ids = short_ids([*draft.fixtures, *objects], rng)
    rooms = name_rooms(draft.rooms, rng)
    room_ids = {old.id: new.id for old, new in zip(draft.rooms, rooms, strict=True)}

    def names(thing: Fixture | Item) -> dict[str, object]:
        return {"id": ids[thing.id], "colour": colours[thing.id], "room": room_ids[thing.room]}

    fixtures = [f.model_copy(update=names(f) | {"site": sites.get(f.id)}) for f in draft.fixtures]
    objects = [o.model_copy(update=names(o) | {"home": o.home and ids[o.home]}) for o in objects]
    return House(
        id=name,
        rooms=tuple(rooms),
        walls=tuple(wall.model_copy(update={"room": room_ids[wall.room]}) for wall in draft.walls),
        fixtures=tuple(sorted(fixtures, key=lambda fixture: fixture.id)),
        objects=tuple(sorted(objects, key=lambda item: item.id)),
        entry=find_entry(free, rooms, draft.front_door or draft.rooms[0].outline[0]),
    )


def _usable_region(draft: HouseDraft) -> shapely.Polygon:
    regions = free_regions(draft.rooms, draft.walls, draft.fixtures, draft.objects)
    if not regions:
        raise ValueError("it has no floor wide enough for the robot")
    return regions[0]
