"""A room's floor, ceiling and walls, with their doorways, windows and trim."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from execstate.core.house import WALL_HEIGHT, WALL_THICKNESS, Fixture, House, Room, Wall
from execstate.envs.houses.floorplan import doorways, solid_spans
from execstate.envs.shapes import (
    Material,
    Mesh,
    Part,
    box,
    floor_material,
    merge,
    panel,
    sheet,
    wall_material,
)
from execstate.envs.shapes.solids import disc

CEILING = Material((0.95, 0.95, 0.93), glow=0.35)
TRIM = Material((0.97, 0.97, 0.95), glow=0.08)
SKY = Material((0.55, 0.77, 1.0), glow=0.25)
DOOR = Material((0.55, 0.36, 0.2))
HANDLE = Material((0.8, 0.7, 0.35), gloss=0.6)
CASING, SKIRTING = 0.07, 0.09
SHADE = 0.74
ROUND = ("bin", "floor lamp", "garbage bag", "house plant", "laundry hamper", "stool", "toilet")

Piece = tuple[Material, Mesh]


def room_parts(house: House, room: Room) -> tuple[Part, ...]:
    """In world coordinates, one part a material."""
    floor = _floor(room)
    meshes: dict[Material, list[Mesh]] = defaultdict(list)
    flooring = floor_material(room.floor)
    red, green, blue = (SHADE * channel for channel in flooring.colour)
    for fixture in house.fixtures:
        if fixture.room == room.id and fixture.position[2] == 0 and fixture.size[2] > 0.1:
            meshes[Material((red, green, blue))].append(_shade(fixture))
    meshes[flooring].append(floor)
    meshes[CEILING].append(floor.inside_out().at(z=WALL_HEIGHT))
    walls = [wall for wall in house.walls if wall.room == room.id]
    for wall in walls:
        # Where a corner juts into the room, both faces run on until they meet.
        before = WALL_THICKNESS * any(_turns_right(other, wall) for other in walls)
        after = WALL_THICKNESS * any(_turns_right(wall, other) for other in walls)
        pieces: dict[Material, list[Mesh]] = defaultdict(list)
        for material, mesh in _wall(wall, wall_material(room.wall_colour), before, after):
            pieces[material].append(mesh)
        inward = math.degrees(_heading(wall)) + 90
        for material, group in pieces.items():
            face = merge(group).at(x=WALL_THICKNESS).scaled(y=-1)
            meshes[material].append(face.turned("z", inward).at(*wall.start))
    return tuple(merge(group).painted(material) for material, group in meshes.items())


def _floor(room: Room) -> Mesh:
    outline = shapely.make_valid(shapely.Polygon(room.outline))
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(outline))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3].reshape(-1, 2)
    vertices = np.column_stack([corners, np.zeros(len(corners))])
    up = np.tile((0.0, 0.0, 1.0), (len(corners), 1))
    return Mesh(vertices, up, corners, np.arange(len(corners)).reshape(-1, 3))


def _shade(fixture: Fixture) -> Mesh:
    """The patch of floor that is darker under a piece of furniture."""
    depth, width = (side + 0.07 for side in fixture.size[:2])
    patch = disc(0.5).scaled(depth, width) if fixture.kind in ROUND else sheet(depth, width)
    return patch.turned("z", math.degrees(fixture.yaw)).at(*fixture.position[:2], 0.001)


def _heading(wall: Wall) -> float:
    return math.atan2(wall.end[1] - wall.start[1], wall.end[0] - wall.start[0])


def _turns_right(first: Wall, second: Wall) -> bool:
    joined = math.dist(first.end, second.start) < 0.01
    return joined and math.sin(_heading(second) - _heading(first)) < -0.1


def _wall(wall: Wall, paint: Material, before: float, after: float) -> Iterator[Piece]:
    """The wall faces x and runs along y. Windows and shut doors lie on it; doorways cut it."""
    length = math.dist(wall.start, wall.end)
    edge = panel(WALL_THICKNESS, WALL_HEIGHT).turned("z", 90).at(-WALL_THICKNESS / 2)
    for start, end in solid_spans(wall, doorways(wall)):
        start, end = start - before * (start == 0), end + after * (end == length)
        yield paint, _face(start, end, 0, WALL_HEIGHT)
        yield paint, edge.scaled(y=-1).at(0, start + 0.001, WALL_HEIGHT / 2)
        yield paint, edge.at(0, end - 0.001, WALL_HEIGHT / 2)
        yield TRIM, _face(start, end, 0, SKIRTING).at(x=0.004)
    for opening in wall.openings:
        start, end, bottom, top = opening.start, opening.end, opening.bottom, opening.top
        if top < WALL_HEIGHT - CASING:
            yield TRIM, _bar(start - CASING, end + CASING, top - 0.01, top + CASING)
            yield TRIM, _bar(start - CASING, start + 0.01, bottom, top - 0.01)
            yield TRIM, _bar(end - 0.01, end + CASING, bottom, top - 0.01)
        if opening.kind == "doorway" and top < WALL_HEIGHT:
            yield paint, _face(start, end, top, WALL_HEIGHT)
        elif opening.kind == "window":
            middle, level = (start + end) / 2, (bottom + top) / 2
            yield SKY, _face(start, end, bottom, top).at(x=0.006)
            yield TRIM, _bar(start - CASING, end + CASING, bottom - CASING, bottom)
            yield TRIM, _bar(middle - 0.02, middle + 0.02, bottom, top, 0.016)
            yield TRIM, _bar(start, end, level - 0.015, level + 0.015, 0.012)
        elif opening.kind == "shut door":
            yield DOOR, _face(start, end, bottom, top).at(x=0.008)
            yield HANDLE, _bar(start + 0.07, start + 0.2, 1.0, 1.03, 0.05)


def _face(start: float, end: float, bottom: float, top: float) -> Mesh:
    return panel(end - start, top - bottom).at(0, (start + end) / 2, (bottom + top) / 2)


def _bar(start: float, end: float, bottom: float, top: float, proud: float = 0.02) -> Mesh:
    """It runs back through the wall, and so also lines a doorway."""
    bar = box(proud + WALL_THICKNESS, end - start, top - bottom)
    return bar.at((proud - WALL_THICKNESS) / 2, (start + end) / 2, bottom)
