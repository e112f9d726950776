"""Geometry that every file format needs."""

import math
from collections.abc import Iterable, Sequence
from typing import TypedDict

import shapely

from execstate.core.house import Point, Vector, Wall
from execstate.envs.houses.floorplan import Footprint, along


class Placement(TypedDict):
    id: str
    position: Vector
    yaw: float
    size: Vector


def placement_of(name: str, block: Footprint, bottom: float, height: float) -> Placement:
    """A thing's fields, rounded so that they are the same on every machine."""
    x, y, z, depth, width, height = (
        round(float(length) + 1e-6, 3) + 0.0
        for length in (block.x, block.y, bottom, block.depth, block.width, height)
    )
    yaw = round(math.remainder(block.yaw - 1e-7, math.tau), 5) + 0.0
    size = max(depth, 0.001), max(width, 0.001), max(height, 0.001)
    return Placement(id=name, position=(x, y, z), yaw=yaw, size=size)


def anticlockwise(room: str, corners: Sequence[Point]) -> tuple[Point, ...]:
    """An outline with its inside on the left, and no corner on a straight stretch."""
    polygon = shapely.Polygon(corners)
    if not polygon.is_valid or polygon.area < 0.01:
        raise ValueError(f"the outline of room {room!r} crosses itself or has no area")
    ring = shapely.normalize(polygon).simplify(0.001).boundary.coords
    return tuple((round(x, 3) + 0.0, round(y, 3) + 0.0) for x, y in reversed(ring[1:]))


def front_door(walls: Sequence[Wall]) -> Point | None:
    """The spot just inside the first door to the outside."""
    for wall in walls:
        for opening in wall.openings:
            if opening.kind == "shut door":
                return along(wall.start, wall.end).to_world((opening.start + opening.end) / 2, 0.6)
    return None


def rounded(values: Iterable[float]) -> Vector:
    """To a tenth of a millimetre, with one spelling of zero."""
    x, y, z = (round(float(value), 4) + 0.0 for value in values)
    return x, y, z
