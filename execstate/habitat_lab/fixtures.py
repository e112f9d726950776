"""A scene's furniture as fixtures: receptacles become supports, and moving links doors."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from execstate.envs.backends import NOTHING, Body, Layout
from execstate.envs.backends.habitat.rays import Rays
from execstate.envs.floorplan import Block
from execstate.envs.geometry import Floats, rotation, to_local
from execstate.envs.house import Role, Vector
from execstate.envs.houses.geometry import Placement, placement_of
from execstate.envs.houses.molmospaces.bodies import Geom, parts_of
from execstate.envs.houses.molmospaces.colours import main_colour
from execstate.envs.houses.thor import kind_of, words
from execstate.envs.shapes import Door, Part, Shape, Support
from execstate.envs.shapes.design import OPEN_AIR
from execstate.envs.view import Transform
from execstate.habitat_lab.assets import transformed
from execstate.habitat_lab.loading import BASE, Joint, Piece, Receptacle

_GRID = 0.03
_LEAST_HEADROOM = 0.05
_NOT_A_NAME = re.compile(r"[0-9a-f]{16,}|frl_apartment|receptacle_(aabb|mesh)|_part_|\d+")
_UP, _DOWN = np.array([(0, 0, 1.0)]), np.array([(0, 0, -1.0)])
_AROUND = np.array([(1.0, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])


class Place(NamedTuple):
    """A receptacle's whole extent. Its support is the largest rectangle within that."""

    name: str
    outline: shapely.Geometry
    support: Support


class Found(NamedTuple):
    placement: Placement
    kind: str
    colour: str
    role: Role
    shape: Shape
    places: list[Place]
    handle: str
    joints: dict[int, Joint]
    """By link, in the order of the shape's doors."""

    @property
    def frame(self) -> Transform:
        return Transform(*self.placement["position"], self.placement["yaw"])


def kind_named(category: str, handle: str, otherwise: str) -> str:
    """From the dataset's lexicon or, failing that, from whatever words a handle has."""
    known = category if words(category) not in ("unknown", "undefined") else ""
    return kind_of(known or _NOT_A_NAME.sub(" ", handle)) or otherwise


def boxed(name: str, geoms: Sequence[Geom], yaw: float) -> Placement:
    points = np.concatenate([geom.mesh.vertices for geom in geoms]) @ rotation(yaw)
    low, high = points.min(axis=0), points.max(axis=0)
    x, y, _ = rotation(yaw) @ (low + high) / 2
    return placement_of(name, Block(x, y, yaw, *(high - low)[:2]), low[2], high[2] - low[2])


def local_parts(geoms: Sequence[Geom], placement: Placement) -> tuple[Part, ...]:
    matrix = np.eye(4)
    matrix[:3, :3] = rotation(placement["yaw"]).T
    matrix[:3, 3] = -matrix[:3, :3] @ placement["position"]
    return parts_of(geom._replace(mesh=transformed(geom.mesh, matrix)) for geom in geoms)


def split_piece(piece: Piece) -> tuple[list[Found], list[Geom]]:
    """Its fixtures, and the meshes that belong to none.

    Each drawer with a receptacle is a container, all that is behind hinged doors is another, and
    what lies in the open is a surface.
    """
    everything = [geom for geoms in piece.links.values() for geom in geoms]
    if not piece.receptacles or not everything:
        return [], everything
    probe = _Probe(piece)
    hinges = [n for n in piece.links if n != BASE and piece.joints[n].hinged]
    groups: dict[int | str, list[tuple[Receptacle, float, float]]] = {}
    for receptacle in piece.receptacles:
        level, headroom, enclosed = probe.measure(receptacle, hinges)
        # A shelf on a door would swing away with it, which a support cannot.
        if headroom > _LEAST_HEADROOM and receptacle.link not in hinges:
            group = receptacle.link if receptacle.link != BASE else "in" if enclosed else "on"
            groups.setdefault(group, []).append((receptacle, level, headroom))
    owned: dict[int | str, list[int]] = {g: [g] if isinstance(g, int) else [] for g in groups}
    if "in" in groups:
        owned["in"] += hinges
    spare = [link for link in piece.links if not any(link in links for links in owned.values())]
    bearer = next((group for group in ("on", "in") if group in groups), None)
    kind = kind_named(piece.category, piece.handle, "piece of furniture")
    found = []
    for group, links in owned.items():
        still = [geom for link in spare if group == bearer for geom in piece.links[link]]
        own = still + [geom for link in links for geom in piece.links.get(link, ())]
        if own:
            extent = own if isinstance(group, int) else everything
            placement = boxed(f"{piece.handle}/{group}", extent, piece.yaw)
            frame = Transform(*placement["position"], placement["yaw"])
            drawer = 0 if isinstance(group, int) else None
            places = [_place(*one, frame, drawer) for one in groups[group]]
            places.sort(key=lambda place: _awkwardness(place.support, frame))
            doors = [
                _door(piece.joints[n], local_parts(piece.links[n], placement), frame) for n in links
            ]
            shape = Shape(
                local_parts(still, placement), tuple(p.support for p in places), tuple(doors)
            )
            part = "drawer" if drawer == 0 else "top" if group == "on" and "in" in groups else ""
            role: Role = "container" if doors else "surface"
            joints = {link: piece.joints[link] for link in links}
            name = f"{kind} {part}".strip()
            found.append(
                Found(placement, name, main_colour(own), role, shape, places, piece.handle, joints)
            )
    return found, [geom for link in spare if bearer is None for geom in piece.links[link]]


def carve(stage: Piece) -> Iterator[Piece]:
    """Cut the triangles under each of the stage's own receptacles out of it, as a piece."""
    for receptacle in stage.receptacles:
        low, high = receptacle.points.min(axis=0) - 0.15, receptacle.points.max(axis=0) + 0.15
        low[2] = min(low[2], 0.02)
        taken, left = [], []
        for geom in stage.links.get(BASE, ()):
            inside = ((geom.triangles > low - (0, 0, 0.1)) & (geom.triangles < high)).all(
                axis=(1, 2)
            )
            taken += _only(geom, inside)
            left += _only(geom, ~inside)
        stage.links[BASE] = left
        name = receptacle.name.partition("|")[2]
        yield Piece(name, "", links={BASE: taken}, receptacles=[receptacle])


def _only(geom: Geom, chosen: np.ndarray) -> list[Geom]:
    mesh = geom.mesh
    used, faces = np.unique(mesh.faces[chosen], return_inverse=True)
    mesh = type(mesh)(mesh.vertices[used], mesh.normals[used], mesh.uvs[used], faces.reshape(-1, 3))
    return [geom._replace(mesh=mesh)] if len(used) else []


class _Probe:
    """Rays at one piece's own meshes."""

    def __init__(self, piece: Piece) -> None:
        self._links = list(piece.links)
        self._rays = Rays([Body(str(link), parts_of(piece.links[link])) for link in self._links])
        count = len(self._links)
        self._layout = Layout(
            np.arange(count), np.zeros((count, 3)), np.tile(np.eye(3), (count, 1, 1))
        )
        self._around = _AROUND @ rotation(piece.yaw + 0.05).T

    def measure(self, receptacle: Receptacle, hinges: Sequence[int]) -> tuple[float, float, bool]:
        """The height of its floor, its headroom, and whether a door hides it."""
        # The nudge keeps rays off the seam between two doors, or two triangles.
        middle = receptacle.points.mean(axis=0) + np.array((0.011, 0.017, 0))
        level = float(middle[2])
        if receptacle.is_box:
            bottom = float(receptacle.points[:, 2].min())
            level -= float(self._rays.cast(self._layout, middle, _DOWN).distances[0])
            level = level if level > bottom - 0.15 else bottom
        middle[2] = level + 0.02
        hits = self._rays.cast(self._layout, middle, np.concatenate([_UP, self._around]))
        struck = [self._links[body] for body in hits.bodies.tolist() if body != NOTHING]
        covered = math.isfinite(hits.distances[0])
        if receptacle.link != BASE or not covered:
            return level, OPEN_AIR, False
        lidded = struck[0] in hinges
        enclosed = lidded or (len(struck) == len(hits.bodies) and any(n in hinges for n in struck))
        return level, OPEN_AIR if lidded else float(hits.distances[0]) + 0.02, enclosed


def _place(
    receptacle: Receptacle, level: float, headroom: float, frame: Transform, drawer: int | None
) -> Place:
    points = to_local(frame, receptacle.points)[:, :2]
    if receptacle.is_box:
        outline: shapely.Geometry = shapely.MultiPoint(points).convex_hull
    else:
        outline = shapely.union_all(
            shapely.buffer(shapely.polygons(points.reshape(-1, 3, 2)), 1e-3)
        )
    west, south, east, north = _largest_rectangle(outline)
    centre = _vector(((west + east) / 2, (south + north) / 2, level - frame.z))
    half = round((east - west) / 2, 3), round((north - south) / 2, 3)
    return Place(receptacle.name, outline, Support(centre, half, round(headroom, 3), drawer))


def _largest_rectangle(outline: shapely.Geometry) -> tuple[float, float, float, float]:
    """Its bounds, to the nearest cell of a grid."""
    west, south, east, north = outline.bounds
    xs, ys = (
        np.linspace(a, b, 2 + int((b - a) / _GRID)) for a, b in ((west, east), (south, north))
    )
    inside = shapely.intersects_xy(outline, (xs[1:] + xs[:-1])[:, None] / 2, (ys[1:] + ys[:-1]) / 2)
    best, runs = (0, (west, south, east, north)), np.zeros(len(ys) - 1, dtype=int)
    for row, cells in enumerate(inside, 1):
        runs = (runs + 1) * cells
        for first in range(len(runs)):
            depths = np.minimum.accumulate(runs[first:])
            areas = depths * np.arange(1, len(depths) + 1)
            last = int(areas.argmax())
            if areas[last] > best[0]:
                best = (
                    areas[last],
                    (xs[row - depths[last]], ys[first], xs[row], ys[first + last + 1]),
                )
    return best[1]


def _awkwardness(support: Support, frame: Transform) -> float:
    """Supports that are roomy, and at about waist height, come first."""
    cramped = max(0.15 - min(support.half_size), 0) + max(0.25 - support.headroom, 0)
    return abs(frame.z + support.centre[2] - 0.9) + 5 * cramped


def _door(joint: Joint, parts: tuple[Part, ...], frame: Transform) -> Door:
    axis = joint.axis @ rotation(frame.yaw) / np.linalg.norm(joint.axis)
    pivot = to_local(frame, joint.pivot) * joint.hinged
    points = np.concatenate([part.vertices for part in parts])
    low, high = points.min(axis=0), points.max(axis=0)
    middle = (low + high) / 2
    arm = middle - pivot
    towards = 0.8 * (arm - axis * (arm @ axis)) if joint.hinged else axis * (high - low)
    door = Door(
        parts,
        "slide",
        _vector(pivot),
        _vector(axis),
        round(float(np.linalg.norm(joint.axis)), 4),
        _vector(np.clip(middle + towards, low, high)),
    )
    return replace(door, joint="hinge") if joint.hinged else door


def _vector(values: Floats | Vector) -> Vector:
    x, y, z = (round(float(value), 4) + 0.0 for value in values)
    return x, y, z
