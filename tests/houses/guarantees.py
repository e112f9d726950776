"""What every house promises, checked with plain geometry and none of the code under test."""

import math
import re
from collections import Counter
from itertools import combinations

import shapely
from shapely import affinity

from execstate.core.house import ROBOT_RADIUS, WALL_THICKNESS, House
from execstate.envs.houses.floorplan import FloorPlan


def footprint(thing):
    depth, width, _ = thing.size
    box = shapely.box(-depth / 2, -width / 2, depth / 2, width / 2)
    return affinity.translate(affinity.rotate(box, thing.yaw, (0, 0), True), *thing.position[:2])


def masonry(house):
    pieces = []
    for wall in house.walls:
        line = shapely.LineString([wall.start, wall.end])
        piece = line.buffer(WALL_THICKNESS, single_sided=True)
        for gap in wall.openings:
            if gap.kind == "doorway":
                hole = shapely.LineString([line.interpolate(gap.start), line.interpolate(gap.end)])
                piece -= hole.buffer(0.1, cap_style="flat")
        pieces.append(piece)
    return shapely.union_all(pieces)


def obstacles(house):
    standing = [
        f for f in house.fixtures if f.position[2] < 1.4 and f.position[2] + f.size[2] > 0.05
    ]
    standing += [item for item in house.objects if item.position[2] == 0 and item.size[2] > 0.05]
    return shapely.union_all([masonry(house), *map(footprint, standing)])


def assert_sound(house):
    things = [*house.fixtures, *house.objects]
    assert len({thing.id for thing in things}) == len(things)
    assert all(re.fullmatch(r"[a-z_]+_\d+", thing.id) for thing in things)
    assert len({room.name for room in house.rooms}) == len(house.rooms)
    assert House.model_validate_json(house.model_dump_json()).digest == house.digest
    for item in house.objects:
        if item.home:
            home = house.fixture_by_id[item.home]
            assert home.site and home.role in ("surface", "container") and home.room == item.room
            assert footprint(home).intersects(shapely.Point(item.position[:2])), item.id

    plan, walls, solid = FloorPlan(house), masonry(house), obstacles(house)
    looks = Counter((fixture.room, fixture.description) for fixture in house.fixtures)
    for name, site in house.sites.items():
        fixture, spot = house.fixture_by_id[name], shapely.Point(site[:2])
        assert looks[fixture.room, fixture.description] == 1
        assert shapely.Polygon(house.room_by_id[fixture.room].outline).contains(spot)
        assert 0.54 < footprint(fixture).distance(spot) < 0.95, name
        east, north = fixture.position[0] - site.x, fixture.position[1] - site.y
        assert math.cos(math.atan2(north, east) - site.yaw) > 0.999
        assert not walls.intersects(shapely.LineString([site[:2], fixture.position[:2]])), name
        if fixture.kind in ("fridge", "cabinet", "dresser", "wardrobe", "shelf", "microwave"):
            ahead = -east * math.cos(fixture.yaw) - north * math.sin(fixture.yaw)
            assert ahead > fixture.size[0] / 2 + 0.5, name
        path = plan.path(house.entry[:2], site[:2])
        assert (path[0], path[-1]) == (house.entry[:2], site[:2])
        assert shapely.LineString(path).distance(solid) >= ROBOT_RADIUS, name
    for one, other in combinations(house.sites.values(), 2):
        assert math.dist(one[:2], other[:2]) > 0.3
