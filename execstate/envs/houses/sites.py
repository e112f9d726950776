"""Chooses where the robot stands to use each fixture, and where it comes in.

A fixture gets a site only if the robot can drive there, stand in front of it in the same room, and
see it past walls and furniture. No other fixture of the room may have its colour and kind. A
fixture with no site is scenery, and so are the objects on it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import shapely

from execstate.core.house import WALL_HEIGHT, Fixture, Point, Pose, Room, Vector, Wall
from execstate.envs.houses.floorplan import Floats, Footprint, grown, obstructs, wall_blocks

EYE_HEIGHT = 1.35
SITE_SPACING = 0.3
DOOR_ROOM = 0.35
"""How far in front of a container the floor must be bare, for its doors and drawers."""

_ANY_SIDE = {"coffee table", "dining table", "ottoman", "stool", "cart", "side table", "counter"}
_ANY_SIDE |= {"bed", "desk", "bin", "laundry hamper", "floor lamp", "desk lamp", "toaster"}
LIDDED = {"bin", "laundry hamper"}
_SEAT_HEIGHTS = {"armchair": 0.45, "bed": 0.55, "chair": 0.46, "sofa": 0.45}
_HIGHEST_LEVEL = {"surface": 1.25, "container": 1.45, "appliance": 1.8, "decor": -math.inf}
_SHIFTS = (0.0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6)


def resting_height(fixture: Fixture) -> float:
    """About how far above the floor objects lie on or in a fixture, or its button is."""
    height = fixture.size[2]
    if fixture.role == "appliance":
        return fixture.position[2] + (0.1 if fixture.position[2] > 1.1 else height * 0.5)
    if fixture.role == "container" or fixture.kind == "shelf":
        return fixture.position[2] + min(height * 0.55, 1.0)
    return fixture.position[2] + min(height, _SEAT_HEIGHTS.get(fixture.kind, height))


def find_sites(
    rooms: Sequence[Room],
    walls: Sequence[Wall],
    fixtures: Sequence[Fixture],
    known_levels: Mapping[str, float],
    free: shapely.Polygon,
) -> dict[str, Pose]:
    """A site in the free region for every fixture that can have one."""
    shapely.prepare(free)
    outlines = {room.id: shapely.Polygon(room.outline) for room in rooms}
    solids = _Solids(walls, fixtures)
    levels = [known_levels.get(fixture.id, resting_height(fixture)) for fixture in fixtures]
    chairs = Counter(fixture.room for fixture in fixtures if fixture.kind == "chair")
    options: dict[int, list[Point]] = {}
    for index, fixture in enumerate(fixtures):
        one_of_a_set = fixture.kind == "chair" and chairs[fixture.room] > 1
        out_of_reach = levels[index] > _HIGHEST_LEVEL[fixture.role]
        if not one_of_a_set and not out_of_reach and solids.lets_open(index):
            spots = _spots(fixture)
            spots = spots[shapely.contains_xy(free, *spots.T)]
            spots = spots[shapely.contains_xy(outlines[fixture.room], *spots.T)]
            options[index] = [(x, y) for x, y in spots.tolist()]
    sites: dict[str, Pose] = {}
    # Fixtures with few places to stand choose first.
    for index in sorted(options, key=lambda index: len(options[index])):
        fixture = fixtures[index]
        for spot in options[index]:
            apart = all(math.dist(spot, site[:2]) > SITE_SPACING + 1e-4 for site in sites.values())
            if apart and solids.lets_see(index, spot, levels[index]):
                sites[fixture.id] = facing(spot, fixture.position[:2])
                break
    return sites


def find_entry(free: shapely.Polygon, rooms: Sequence[Room], near: Point) -> Pose:
    """The free spot closest to a point, facing the middle of its room."""
    west, south, east, north = (round(bound * 4) for bound in free.bounds)
    spots = np.mgrid[west : east + 1, south : north + 1].reshape(2, -1).T / 4
    spots = spots[shapely.contains_xy(free, *spots.T)]
    if len(spots):
        x, y = spots[np.hypot(*(spots - near).T).round(4).argmin()].tolist()
    else:
        x, y = free.representative_point().coords[0]
    outline = min(
        (shapely.Polygon(room.outline) for room in rooms), key=shapely.Point(x, y).distance
    )
    return facing((x, y), (round(outline.centroid.x, 3), round(outline.centroid.y, 3)))


def facing(spot: Point, target: Point | Floats) -> Pose:
    return Pose(*spot, round(math.atan2(target[1] - spot[1], target[0] - spot[0]), 4))


def _spots(fixture: Fixture) -> Floats:
    """Places to stand around a fixture, the best first."""
    depth, width, height = fixture.size
    if fixture.role == "container" and fixture.kind not in LIDDED:
        gaps: tuple[float, ...] = (0.9, 0.8, 0.7, 0.6)
    elif height > 1.2 or width > 1.6:
        gaps = (0.85, 0.75, 0.9, 0.65, 0.55)
    else:
        gaps = (0.7, 0.8, 0.6, 0.9, 0.55)
    x, y = fixture.position[:2]
    spots = []
    for turn in _sides(fixture):
        reach, span = (width, depth) if turn % 2 else (depth, width)
        side = Footprint(x, y, fixture.yaw + turn * math.pi / 2, reach, span)
        shifts = [shift for shift in _SHIFTS if abs(shift) < span / 2 + 0.273]
        for order, (shift, gap) in enumerate(product(shifts, gaps)):
            spots.append((order // len(gaps) > 2, side.to_world(reach / 2 + gap, shift)))
    spots.sort(key=lambda spot: spot[0])
    return np.array([(round(x + 1e-5, 3), round(y + 1e-5, 3)) for _, (x, y) in spots])


def _sides(fixture: Fixture) -> Iterator[int]:
    """The sides it is used from, in quarter turns from its front. A long side shows it best."""
    if fixture.kind not in _ANY_SIDE:
        yield 0
    elif fixture.role != "surface" and not fixture.kind.endswith("lamp"):
        yield from (0, 1, 3)
    elif fixture.size[0] > fixture.size[1] * 1.2:
        yield from (1, 3, 0, 2)
    else:
        yield from (0, 2, 1, 3)


class _Solids:
    """The fixtures and walls as upright boxes, to test what stands in the way."""

    def __init__(self, walls: Sequence[Wall], fixtures: Sequence[Fixture]) -> None:
        self._fixtures = fixtures
        blocks = [*map(Footprint.under, fixtures), *wall_blocks(walls)]
        x, y, yaw, depth, width = np.array(blocks).reshape(-1, 5).T
        bottom, height = np.zeros(len(blocks)), np.full(len(blocks), WALL_HEIGHT)
        bottom[: len(fixtures)] = [fixture.position[2] for fixture in fixtures]
        height[: len(fixtures)] = [fixture.size[2] for fixture in fixtures]
        self._bottom, self._top = bottom, bottom + height
        self._centre = np.stack([x, y, bottom + height / 2])
        self._half = np.stack([depth, width, height]) / 2 - 0.0031
        self._cos, self._sin = np.cos(yaw), np.sin(yaw)
        self._footprints = grown(blocks, 0.0)
        self._footprints[[i for i, fixture in enumerate(fixtures) if not obstructs(fixture)]] = None

    def lets_open(self, index: int) -> bool:
        fixture = self._fixtures[index]
        if fixture.role != "container" or fixture.kind in LIDDED:
            return True
        depth, width, height = fixture.size
        middle = Footprint.under(fixture).to_world((depth + DOOR_ROOM) / 2, 0)
        swept = grown([Footprint(*middle, fixture.yaw, DOOR_ROOM - 0.043, width * 0.8)], 0.0)[0]
        bottom = fixture.position[2]
        level = (self._top > bottom + 0.053) & (self._bottom < bottom + height - 0.053)
        return not shapely.intersects(swept, self._footprints[level]).any()

    def lets_see(self, index: int, spot: Point, level: float) -> bool:
        """Whether the eye sees the fixture's middle, or else both of its flanks."""
        fixture = self._fixtures[index]
        block = Footprint.under(fixture)
        ahead = 0 if fixture.kind in _ANY_SIDE else block.depth / 4

        def sees(left: float) -> bool:
            return self._clear(
                (*spot, EYE_HEIGHT), (*block.to_world(ahead, left), level + 0.05), index
            )

        if sees(0):
            return True
        # A television or a microwave often takes up the middle of a surface.
        return fixture.role == "surface" and all(sees(block.width * s) for s in (-0.42, 0.42))

    def _clear(self, eye: Vector, target: Vector, ignored: int) -> bool:
        start, end = self._local(eye), self._local(target)
        step = np.where(abs(end - start) < 1e-9, 1e-9, end - start)
        one, other = (-self._half - start) / step, (self._half - start) / step
        enters, leaves = np.minimum(one, other).max(axis=0), np.maximum(one, other).min(axis=0)
        hits = np.maximum(enters, 0) < np.minimum(leaves, 1)
        hits[ignored] = False
        return not hits.any()

    def _local(self, point: Vector) -> Floats:
        x, y, z = np.array(point)[:, None] - self._centre
        return np.array([x * self._cos + y * self._sin, y * self._cos - x * self._sin, z])
