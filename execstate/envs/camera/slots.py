"""Choosing where on a fixture, or on the floor beside it, an object in play stands."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from execstate.core.house import Item, Pose, Thing, Vector
from execstate.envs.camera.viewpoints import Viewpoint, bare_layout, hidden_share, spots_on
from execstate.envs.scene.backend import Backend
from execstate.envs.scene.bodies import Scene
from execstate.envs.scene.geometry import (
    ASPECT,
    Bools,
    Floats,
    half_extents,
    on_screen,
    rotation,
    to_local,
    to_world,
)
from execstate.envs.scene.view import Camera, Transform, quantize
from execstate.envs.shapes import Shape, Support

CLEARANCE = 0.012
FLOOR_PATCH = Support((0.6, 0.22, 0.014), (0.5, 0.5), headroom=9)
"""Where dropped things may land, in the frame of the base: left of the arm, and clear of a rug."""

# What each fault adds to a spot's cost, which is otherwise its distance from the handiest point.
COLLIDES, UNSEEN, STICKS_OUT, OVERLAPS_ON_SCREEN, BEHIND_HAND = 100.0, 20.0, 6.0, 4.0, 2.0
SIDE_ON, DISPLACES_SCENERY, LOOKS_SMALL = 0.5, 0.12, 4.0
SMALL = 0.11
"""A box looks small if it spans less than this share of the frame."""


class Boxes(NamedTuple):
    """Upright boxes in a viewpoint's frame, and the rectangles that they cover on its screen."""

    centres: Floats
    halves: Floats
    middles: Floats
    spans: Floats
    depths: Floats

    def select(self, rows: ArrayLike) -> "Boxes":
        return Boxes(*(column.take(np.asarray(rows, np.intp), 0) for column in self))

    def touch(self, others: "Boxes") -> Bools:
        # Here and in `overlap`, NumPy is several times faster axis by axis than with a third axis.
        def along(axis: int, margin: float) -> Bools:
            reach = self.halves[:, axis, None] + others.halves[:, axis] + margin
            return np.asarray(abs(self.centres[:, axis, None] - others.centres[:, axis]) < reach)

        return along(0, CLEARANCE) & along(1, CLEARANCE) & along(2, -0.005)

    def overlap(self, others: "Boxes") -> Floats:
        """For each pair, how much of the smaller rectangle the two have in common."""

        def along(axis: int) -> Floats:
            own, other = self.spans[:, axis, None], others.spans[:, axis]
            common = own + other - abs(self.middles[:, axis, None] - others.middles[:, axis])
            return np.asarray(np.clip(common / (2 * np.minimum(own, other)), 0, 1))

        return along(0) * along(1)

    def obstructed_by(self, others: "Boxes") -> Bools:
        in_front = others.depths < self.depths[:, None]
        return self.touch(others) | (in_front & (self.overlap(others) > 0.1))

    def behind_hand(self) -> Floats:
        """How far each reaches into the lower right, where the hand waits, from 0 to 1."""
        right, bottom = (self.middles + self.spans * (1, -1)).T
        shares: Floats = np.clip(np.minimum(right - 0.1, -bottom) * 3, 0, 1)
        return shares


class Slot(NamedTuple):
    pose: Transform
    """On its support, with any drawers open."""
    travel: Vector
    """How far its drawer has come out."""
    centre: Vector
    half: Vector
    """Its box on the support, in the viewpoint's frame."""
    headroom: float
    lift: float = 0.0
    """Above 0 if it stands on other objects, because the support is full."""

    def posed(self, opened: float, roofed: bool = False) -> Transform:
        """What is too tall for a container sinks into its floor, unless the top is wide open."""
        x, y, z = (self.pose[axis] - self.travel[axis] * (1 - opened) for axis in range(3))
        z += self.lift
        if roofed or opened < 1:
            z -= max(self.lift + 2 * self.half[2] - self.headroom, 0)
        x, y, z = quantize(x, y, z)
        return Transform(x, y, z, *self.pose[3:])


class Area:
    """The spots of one viewpoint, with what stands around them."""

    def __init__(self, scene: Scene, viewpoint: Viewpoint, fixture: str | None) -> None:
        self._viewpoint = viewpoint
        house, frame, camera = scene.house, viewpoint.frame, viewpoint.camera
        x, y, z = to_local(frame, camera[:3])
        self._camera = Camera(x, y, z, camera.yaw - frame.yaw, camera.pitch, camera.fov)
        towards_robot = self._camera.yaw + math.pi
        self.front = round(towards_robot / (math.pi / 2)) * math.pi / 2
        """The heading of the side that faces the robot, in the viewpoint's frame."""
        self.roofed = fixture is not None and any(d.swings for d in scene.shapes[fixture].doors)
        """It is a container that opens at the front."""

        def near(thing: Thing, position: Sequence[float]) -> bool:
            return math.dist(position[:2], camera[:2]) < 1.8 + max(thing.size[:2]) / 2

        # A fixture's box says little about the room on it, so only what stands on it is counted.
        floor = viewpoint.spots.points[:, 2].min() + frame.z - 0.05 if fixture else -1.0
        solid = [
            other
            for other in house.fixtures
            if other.id != fixture
            and other.position[2] > floor
            and other.size[2] > 0.03
            and near(other, other.position)
        ]
        self.obstacles = self._boxes_of_things(solid, [other.position for other in solid])
        self._scenery_names = [
            name
            for name, resting in scene.resting.items()
            if near(house.object_by_id[name], resting.position)
            and (resting.fixture == fixture or not scene.is_container(resting.fixture))
        ]
        self._scenery = self._boxes_of_things(
            [house.object_by_id[name] for name in self._scenery_names],
            [scene.resting_opened(name) for name in self._scenery_names],
        )

    def reserve(
        self, item: Item, taken: Sequence[Slot], gone: Collection[str]
    ) -> tuple[Slot, set[str]]:
        """The best slot beside those ``taken``, and the scenery that must go to make room."""
        boxes, cost = self._costs(item, self.boxes_of(taken))
        shortlist = np.argsort(cost.round(6), kind="stable")[:24]
        obstructs = boxes.select(shortlist).obstructed_by(self._scenery)
        obstructs[:, [name in gone for name in self._scenery_names]] = False
        pick = int(np.argmin((cost[shortlist] + DISPLACES_SCENERY * obstructs.sum(1)).round(6)))
        slot = self.landed(self._slot_at(boxes, int(shortlist[pick])), taken)
        return slot, {self._scenery_names[index] for index in np.flatnonzero(obstructs[pick])}

    def choose(
        self, item: Item, taken: Sequence[Slot], promised: Sequence[Slot], gone: Collection[str]
    ) -> Slot:
        """The best slot among those ``taken`` and the scenery, leaving the ``promised`` free."""
        scenery = self.scenery(gone)
        boxes, cost = self._costs(item, self.boxes_of(taken), scenery)
        others = self.boxes_of(promised)
        cost += OVERLAPS_ON_SCREEN * (boxes.touch(others) + boxes.overlap(others)).sum(axis=1)
        return self._slot_at(boxes, int(np.argmin(cost.round(6))))

    def drop(self, item: Item, taken: Sequence[Slot], gone: Collection[str]) -> Slot:
        """As ``choose``, but a tall object falls on its back, where it shows well from above."""
        depth, width, height = item.size
        if height <= depth:
            return self.choose(item, taken, (), gone)
        slot = self.choose(
            item.model_copy(update={"size": (height, width, depth)}), taken, (), gone
        )
        yaw = slot.pose.yaw
        origin = rotation(yaw) @ (height / 2, 0, depth / 2) + slot.pose[:3]
        return slot._replace(pose=Transform(*quantize(*origin, yaw, -math.pi / 2)))

    def landed(self, slot: Slot, below: Sequence[Slot], scenery: Boxes | None = None) -> Slot:
        """The slot on its support or, if other objects are in the way, on top of them."""
        others = self.boxes_of(below)
        if scenery:
            others = Boxes(*(np.concatenate(pair) for pair in zip(others, scenery, strict=True)))
        tops = others.centres[:, 2] + others.halves[:, 2] - (slot.centre[2] - slot.half[2])
        slot = slot._replace(lift=0.0)
        while (touched := self.boxes_of([slot]).touch(others)[0]).any():
            slot = slot._replace(lift=round(float(tops[touched].max()), 4))
        return slot

    def scenery(self, gone: Collection[str]) -> Boxes:
        """The boxes of the scenery that is still here."""
        return self._scenery.select([i for i, n in enumerate(self._scenery_names) if n not in gone])

    def slot(
        self, centre: Floats, half: Floats, yaw: float, travel: Floats, headroom: float
    ) -> Slot:
        """From a box, a heading and a drawer's travel in the viewpoint's frame."""
        frame = self._viewpoint.frame
        pose = Transform(*quantize(*to_world(frame, centre - half * (0, 0, 1)), frame.yaw + yaw))
        moved = (rotation(frame.yaw) @ travel).tolist()
        return Slot(pose, tuple(moved), tuple(centre.tolist()), tuple(half.tolist()), headroom)

    def boxes_of(self, slots: Sequence[Slot]) -> Boxes:
        centres = [(*slot.centre[:2], slot.centre[2] + slot.lift) for slot in slots]
        halves = [slot.half for slot in slots]
        return self.boxes(np.reshape(centres, (-1, 3)), np.reshape(halves, (-1, 3)))

    def boxes(self, centres: Floats, halves: Floats) -> Boxes:
        camera = self._camera
        right, up, depths = on_screen(camera, centres)
        extents = halves @ abs(rotation(camera.yaw, camera.pitch))[:, 1:] + 1e-6
        spans = extents / (depths[:, None] * math.tan(camera.fov / 2) * np.array((ASPECT, 1)))
        return Boxes(centres, halves, np.column_stack([right, up]), spans, depths)

    def _costs(self, item: Item, *occupied: Boxes) -> tuple[Boxes, Floats]:
        """The item's box at each spot, facing the robot and then side on, and what each costs."""
        viewpoint, spots = self._viewpoint, self._viewpoint.spots
        count = len(spots.cost)
        yaws = (self.front, self.front + math.pi / 2)
        halves = np.repeat([half_extents(item.size, yaw) for yaw in yaws], count, axis=0)
        centres = np.tile(spots.points, (2, 1)) + halves * (0, 0, 1)
        excess = np.maximum(halves * (1, 1, 2) - np.tile(spots.room, (2, 1)), 0)
        if self.roofed:  # What is too deep goes into the back wall, and not through the doors.
            centres -= excess * rotation(self.front)[:, 0]
        boxes = self.boxes(centres, halves)

        cost = np.tile(spots.cost + UNSEEN * viewpoint.hidden, 2)
        cost[count:] += SIDE_ON
        cost += STICKS_OUT * excess.any(axis=1) + 30 * excess.sum(axis=1)
        cost += UNSEEN * np.maximum((abs(boxes.middles) + boxes.spans).max(axis=1) - 0.95, 0)
        cost += LOOKS_SMALL * np.maximum(1 - np.sqrt(boxes.spans.prod(axis=1)) / SMALL, 0)
        cost += BEHIND_HAND * boxes.behind_hand()
        cost += 2 * COLLIDES * boxes.touch(self.obstacles).any(axis=1)
        for others in occupied:
            # If it must stand on something, the flattest thing is best.
            cost += COLLIDES * boxes.touch(others) @ (1 + others.halves[:, 2])
            cost += OVERLAPS_ON_SCREEN * boxes.overlap(others).sum(axis=1)
        return boxes, cost

    def _slot_at(self, boxes: Boxes, row: int) -> Slot:
        spots = self._viewpoint.spots
        turns, spot = divmod(row, len(spots.cost))
        yaw, headroom = self.front + turns * math.pi / 2, float(spots.room[spot, 2])
        return self.slot(boxes.centres[row], boxes.halves[row], yaw, spots.travel[spot], headroom)

    def _boxes_of_things(
        self, things: Sequence[Thing], positions: Sequence[Sequence[float]]
    ) -> Boxes:
        frame = self._viewpoint.frame
        halves = np.reshape([half_extents(t.size, t.yaw - frame.yaw) for t in things], (-1, 3))
        return self.boxes(
            to_local(frame, np.reshape(positions, (-1, 3))) + halves * (0, 0, 1), halves
        )


def floor_viewpoint(
    scene: Scene, backend: Backend, at: str | None, base: Pose, camera: Camera
) -> Viewpoint:
    """The floor before the robot, as its head would see it looking down."""
    frame = Transform(base.x, base.y, 0, base.yaw)
    spots = spots_on((FLOOR_PATCH,), Shape(()), np.array((0.62, 0.15, 0)))
    points, eye = to_world(frame, spots.points), np.array(camera[:3])
    hidden = hidden_share(backend, bare_layout(scene, at, base), eye, points)
    down = camera._replace(pitch=math.radians(58), fov=math.radians(80))
    return Viewpoint(frame, down, spots, hidden, points[:0], points[0], clear=0.0)
