"""Where the robot stands to use each fixture of a scene, by its navmesh and by line of sight."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from execstate.core.house import Point, Pose
from execstate.envs.backends.habitat.navmesh import Navmesh
from execstate.envs.backends.habitat.rays import Rays
from execstate.envs.houses.sites import SITE_SPACING, facing
from execstate.envs.scene.backend import Body, Layout
from execstate.envs.scene.bodies import door_move
from execstate.envs.scene.geometry import Floats, lengths, rotation, to_local, to_world
from execstate.envs.shapes import Part
from execstate.habitat_lab.fixtures import MeasuredFixture

_HIGHEST_SUPPORT = 1.6
_NEAREST, _BEST, _FURTHEST = 0.35, 0.7, 1.3
"""From a support's edge. A door that swings out adds to each."""
_STEP = 0.1


class Standing:
    def __init__(
        self, structure: Sequence[Part], found: Sequence[MeasuredFixture], free: shapely.Polygon
    ):
        self._free = free
        shapely.prepare(free)
        pieces = [
            (parts, one)
            for one in found
            for parts in (one.shape.parts, *(door.parts for door in one.shape.doors))
            if parts
        ]
        self._navmesh = Navmesh(structure, [(p, one.frame[:3], one.frame.yaw) for p, one in pieces])
        self._rays = Rays([*(Body("", parts) for parts, _ in pieces), Body("", tuple(structure))])
        self._layout = Layout(
            np.arange(len(pieces) + 1),
            np.array([*(one.frame[:3] for _, one in pieces), (0, 0, 0)]),
            np.array([*(rotation(one.frame.yaw) for _, one in pieces), np.eye(3)]),
        )
        self._body_of = {id(parts): body for body, (parts, _) in enumerate(pieces)}
        options = {one.placement["id"]: list(self._options(one)) for one in found}
        served = Counter(island for spots in options.values() for island in {i for i, _ in spots})
        if not served:
            raise ValueError("the robot can reach no receptacle in it")
        self._island = min(served, key=lambda island: (-served[island], island))
        self.sites: dict[str, Pose] = {}
        """By placement id, all on the stretch of floor that serves the most fixtures."""
        # Fixtures with few places to stand choose first.
        for name in sorted(options, key=lambda name: len(options[name])):
            for island, site in options[name]:
                gaps = (math.dist(site[:2], other[:2]) for other in self.sites.values())
                if island == self._island and min(gaps, default=math.inf) > SITE_SPACING + 1e-3:
                    self.sites[name] = site
                    break

    def entry(self, wanted: Point) -> Pose:
        """The nearest spot that leads to the sites, facing their middle."""
        sites = np.array([site[:2] for site in self.sites.values()])
        spots = np.concatenate([sites, _grid(wanted, 2.0), *(_grid(site, 0.5) for site in sites)])
        x, y = next(
            (x, y)
            for x, y in spots[np.argsort(lengths(spots - wanted), kind="stable")].tolist()
            if self._island_of(x, y) == self._island
        )
        return facing((x, y), sites.mean(axis=0))

    def _options(self, one: MeasuredFixture) -> Iterator[tuple[int, Pose]]:
        """The spots that see its handiest support, the best first, each with its island."""
        support, doors, frame = one.shape.supports[0], one.shape.doors, one.frame
        if frame.z + support.centre[2] > _HIGHEST_SUPPORT:
            return
        moves = [door_move(door, 1) for door in doors]
        centre = np.add(support.centre, 0 if support.door is None else moves[support.door][1])
        target = to_world(frame, centre + np.array((0, 0, 0.08)))
        spots = _grid(target[:2], max(support.half_size) + _FURTHEST + 0.3)
        offsets = to_local(frame, np.pad(spots, ((0, 0), (0, 1))))[:, :2] - centre[:2]
        gaps = lengths(np.maximum(abs(offsets) - support.half_size, 0))
        usable = np.ones(len(spots), dtype=bool)
        if doors:
            turn, shift = door_move(doors[0], 0.05)
            outward = turn @ doors[0].handle + shift - doors[0].handle
            if abs(outward[2]) < 0.7 * lengths(outward):
                usable = offsets @ outward[:2] > 0.8 * lengths(offsets) * lengths(outward[:2])
                gaps -= 0.25 * (doors[0].joint == "hinge")
        usable &= (gaps > _NEAREST) & (gaps < _FURTHEST)
        cost = abs(gaps - _BEST) + 0.5 * (lengths(offsets) - gaps) + 0.3 * abs(offsets).min(axis=1)
        spots = spots[usable][np.argsort(cost[usable].round(5), kind="stable")]

        positions, rotations = self._layout.positions.copy(), self._layout.rotations.copy()
        for door, (turn, shift) in zip(doors, moves, strict=True):
            body = self._body_of[id(door.parts)]
            positions[body] += rotations[body] @ shift
            rotations[body] = rotations[body] @ turn
        near = self._layout._replace(positions=positions, rotations=rotations)
        islands = [self._island_of(x, y) for x, y in spots.tolist()]
        spots = spots[[island is not None for island in islands]]
        eye = target[2] + (0.35 if support.headroom < 0.6 else 0.8)
        rays = np.column_stack([spots, np.full(len(spots), np.clip(eye, 0.65, 1.75))]) - target
        seen = self._rays.cast(near, target, rays / lengths(rays)[:, None]).distances > lengths(
            rays
        )
        standable = (island for island in islands if island is not None)
        for island, spot, clear in zip(standable, spots.tolist(), seen, strict=True):
            if clear:
                yield island, facing(spot, target)

    def _island_of(self, x: float, y: float) -> int | None:
        return self._navmesh.island((x, y)) if shapely.contains_xy(self._free, x, y) else None


def _grid(middle: Point | Floats, reach: float) -> Floats:
    steps = np.arange(-round(reach / _STEP), round(reach / _STEP) + 1) * _STEP
    spots: Floats = (np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) + middle).round(3)
    return spots
