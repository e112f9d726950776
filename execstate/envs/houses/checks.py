"""What must hold of every house, checked on those that a user may have edited."""

from collections import Counter
from collections.abc import Iterable, Iterator

import shapely

from execstate.core.errors import did_you_mean
from execstate.core.house import MAX_COORDINATE, House
from execstate.core.record import FLOOR
from execstate.envs.houses.floorplan import free_regions


def house_fault(house: House) -> str | None:
    """The first reason why the robot could not work in this house, if there is one."""
    for check in (_name_faults, _shape_faults, _site_faults):
        if fault := next(check(house), None):
            return fault
    return None


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _name_faults(house: House) -> Iterator[str]:
    things = [*house.fixtures, *house.objects]
    if not house.rooms:
        yield "it has no rooms"
    for name in _repeated(room.id for room in house.rooms):
        yield f"two rooms have the id {name!r}"
    for name in _repeated(room.name for room in house.rooms):
        yield f"two rooms have the name {name!r}"
    for name in _repeated(thing.id for thing in things):
        yield f"two things have the id {name!r}"
    if any(thing.id in (FLOOR, "") for thing in things):
        yield f"a thing's id cannot be empty or {FLOOR!r}"
    owners = [("a wall", wall.room) for wall in house.walls] + [(t.id, t.room) for t in things]
    for owner, room in owners:
        if room not in house.room_by_id:
            yield f"{owner} is in the unknown room {room!r}{did_you_mean(room, house.room_by_id)}"
    homes = [one.id for one in house.fixtures if one.role in ("surface", "container")]
    for item in house.objects:
        if item.home is not None and item.home not in homes:
            hint = did_you_mean(item.home, homes)
            yield f"the home of {item.id}, {item.home!r}, is no surface or container{hint}"


def _shape_faults(house: House) -> Iterator[str]:
    things = [*house.fixtures, *house.objects]
    lengths = [corner for room in house.rooms for corner in room.outline]
    lengths += [end for wall in house.walls for end in (wall.start, wall.end)]
    vectors = [vector for thing in things for vector in (thing.position, thing.size)]
    if any(abs(number) > MAX_COORDINATE for group in (*lengths, *vectors) for number in group):
        yield f"it reaches beyond {MAX_COORDINATE:g} m from the origin; lengths are in metres"
    for room in house.rooms:
        if len(set(room.outline)) < 3 or not shapely.Polygon(room.outline).is_valid:
            yield f"the outline of room {room.id!r} crosses itself or has no area"
    for wall in house.walls:
        if wall.start == wall.end:
            yield f"a wall of room {wall.room!r} has no length"
    for thing in things:
        if min(thing.size) <= 0:
            yield f"the size of {thing.id} must be positive"


def _site_faults(house: House) -> Iterator[str]:
    regions = free_regions(house.rooms, house.walls, house.fixtures, house.objects)
    entry = shapely.Point(house.entry[:2])
    free = next((region for region in regions if region.intersects(entry)), None)
    if free is None:
        yield "the robot does not fit at its entry"
        return
    looks = Counter((one.room, one.description) for one in house.fixtures)
    for name, site in house.sites.items():
        fixture = house.fixture_by_id[name]
        if fixture.role == "decor":
            yield f"{name} is decor, which has no site"
        if not shapely.intersects_xy(free, site.x, site.y):
            yield f"the robot cannot reach the site of {name} from the entry"
        if looks[fixture.room, fixture.description] > 1:
            yield f"{name} has a site, but is not the only {fixture.description} in its room"
