"""The four views of each skill, whether it works, slips or is impossible."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from execstate.core.cell import Cell
from execstate.core.house import Point
from execstate.core.record import ActionKey
from execstate.envs.camera.stage import Stage
from execstate.envs.motion.arrangement import Spot
from execstate.envs.motion.poses import Poses, Situation
from execstate.envs.scene.bodies import door_move
from execstate.envs.scene.geometry import (
    Floats,
    frame_of,
    from_screen,
    on_screen,
    rotation,
    to_world,
)
from execstate.envs.scene.robot import OPEN, SHUT
from execstate.envs.scene.view import Placed, Transform, View, quantize
from execstate.envs.shapes import Door

SPEED = 0.5
"""Metres a second."""
TURNING = 1.0
"""Seconds added to each drive."""
BEAT = 1.0
"""Seconds between the frames of a motion. No skill's timing depends on whether it works."""
PART_WAY = 0.55
LIFT = np.array((0, 0, 0.05))
PRESS_OFFSETS = ((0.0, 0.0), (0.06, -0.07), (0.16, -0.14), (0.3, -0.25), (0.0, -0.4))
"""Right of the button and above it, in metres: the first that leaves the light in view is used."""


class Chunk(NamedTuple):
    views: tuple[View, ...]
    times: tuple[float, ...]
    """Seconds from the start of the skill."""
    path: tuple[Point, ...]


class Animator:
    def __init__(self, stage: Stage, cell: Cell) -> None:
        self._stage = stage
        self.poses = Poses(stage, cell)
        self.chunk = lru_cache(maxsize=256)(self._chunk)

    def _chunk(self, action: ActionKey, before: Situation, after: Situation, ok: bool) -> Chunk:
        task_type, item, target = action
        known = target in self._stage.house.sites
        here = target if target == before.at else None
        match task_type:
            case "pick" if before.held:
                views = self._drop(before, after)
            case "pick":
                views = self._pick(item, before, after)
            case "pick_and_place" if known:
                views = self._place(item, before._replace(at=target), after)
            case "open" | "close" if known:
                views = self._swing(here, before, after)
            case "press" if known:
                views = self._press(here, before, ok)
            case _:
                views = [self.poses.at_rest(after)] * 3
        views.append(self.poses.at_rest(after))
        if after.at is None or after.at == before.at:
            return Chunk(tuple(views), (BEAT, 2 * BEAT, 3 * BEAT, 4 * BEAT), ())

        route = self._stage.house_map.route(before.at, after.at)
        shares = (0.2, 0.5, 0.8) if task_type == "navigate" else (0.5,)
        views[: len(shares)] = [self.poses.driving(before, route, share) for share in shares]
        seconds = TURNING + route.marks[-1] / SPEED
        times = [seconds * share for share in shares]
        times += [seconds + BEAT * (beat + 1) for beat in range(4 - len(shares))]
        return Chunk(tuple(views), tuple(times), route.points)

    def _pick(self, item: str | None, before: Situation, after: Situation) -> list[View]:
        """A hand that misses closes just short of the object, or on air if there is none to see."""
        poses = self.poses
        start, end = poses.at_rest(before), poses.at_rest(after)
        placed = self._graspable(item, before, start)
        target = poses.middle(placed) if placed else self._nowhere(start)
        reach = poses.reaching(start, "reaching", target + LIFT, PART_WAY)
        lifted = end._replace(camera=start.camera)
        if placed and after.held:
            grasp = poses.reaching(lifted, "reaching", target, yaw=placed.pose.yaw)
        else:
            grasp = poses.reaching(start, "reaching", self._short_of(placed, target), gap=SHUT)
        withdraw = poses.reaching(lifted, "withdrawing", target + 2 * LIFT, 1 - PART_WAY, SHUT)
        return [reach, grasp, withdraw]

    def _drop(self, before: Situation, after: Situation) -> list[View]:
        poses = self.poses
        start, end = poses.at_rest(before), poses.at_rest(after)
        target = self._nowhere(start)
        reach = poses.reaching(start, "reaching", target, 0.25)
        released, objects = reach.held, []
        for placed in end.objects:
            if released and placed.id == released.id:
                midair = (np.array(released.pose[:3]) + placed.pose[:3]) / 2
                placed = Placed(
                    placed.id, None, Transform(*quantize(*midair, placed.pose.yaw, 0.4))
                )
            objects.append(placed)
        release = poses.reaching(end._replace(objects=tuple(objects)), "reaching", target, 0.25)
        return [reach, release, poses.reaching(end, "withdrawing", target, 0.12)]

    def _place(self, item: str | None, arrived: Situation, after: Situation) -> list[View]:
        """Up to the moment of letting go, a try that slips looks like one that works."""
        poses = self.poses
        start, end = poses.at_rest(arrived), poses.at_rest(after)
        placed = None
        if item and item == arrived.held and self._takes_objects(arrived):
            whereabouts = tuple(sorted([*arrived.whereabouts, (item, Spot(arrived.at))]))
            put_down = poses.at_rest(arrived._replace(held=None, whereabouts=whereabouts))
            placed = next(other for other in put_down.objects if other.id == item)
            start = start._replace(cleared=put_down.cleared)
        target = poses.middle(placed) + LIFT / 2 if placed else self._nowhere(start)
        return [
            poses.reaching(start, "reaching", target + LIFT, PART_WAY),
            poses.reaching(start, "reaching", target, yaw=placed.pose.yaw if placed else None),
            poses.reaching(end, "withdrawing", target + LIFT, 1 - PART_WAY),
        ]

    def _swing(self, fixture: str | None, before: Situation, after: Situation) -> list[View]:
        poses = self.poses
        start, end = poses.at_rest(before), poses.at_rest(after)
        first = pulled = self._handle(fixture, float(fixture in before.open), start)
        moving = start
        if fixture and before.open != after.open:
            moving, pulled = (
                poses.with_door(before, fixture, 0.5),
                self._handle(fixture, 0.5, start),
            )
        share = 0.8 if before.held else 0.97
        return [
            poses.reaching(start, "reaching", first, PART_WAY * share),
            poses.reaching(moving, "reaching", pulled, share, gap=0.03),
            poses.reaching(end, "withdrawing", first, 0.25),
        ]

    def _press(self, fixture: str | None, now: Situation, ok: bool) -> list[View]:
        """The hand goes to the same place whether or not the light then comes on."""
        poses, stage = self.poses, self._stage
        start = poses.at_rest(now)
        is_appliance = fixture and stage.house.fixture_by_id[fixture].role == "appliance"
        button = stage.house_map.viewpoint(fixture).focus if fixture else self._nowhere(start)
        _, left, up = rotation(start.camera.yaw, start.camera.pitch).T
        lit = start._replace(light=fixture if is_appliance else None)
        for right, above in PRESS_OFFSETS:
            target = button - left * right + up * above
            middle = [
                poses.reaching(lit, "pressing", target, 0.8 if now.held else 0.94, SHUT),
                poses.reaching(lit, "withdrawing", target, 0.35, OPEN / 2),
            ]
            if not lit.light or all(stage.perceive(view).light for view in middle):
                break
        if not ok:
            middle = [view._replace(light=None) for view in middle]
        return [poses.reaching(start, "reaching", button, PART_WAY, OPEN / 2), *middle]

    def _graspable(self, item: str | None, now: Situation, view: View) -> Placed | None:
        spot = dict(now.whereabouts).get(item or "")
        if spot and spot.fixture == now.at and (spot.on_floor or self._takes_objects(now)):
            return next(placed for placed in view.objects if placed.id == item)
        return None

    def _takes_objects(self, now: Situation) -> bool:
        fixtures = self._stage.house.fixture_by_id
        return now.at is not None and (fixtures[now.at].role == "surface" or now.at in now.open)

    def _short_of(self, placed: Placed | None, target: Floats) -> Floats:
        if placed is None:
            return target
        x, y, z = target
        return np.array((x, y, z + self._stage.house.object_by_id[placed.id].size[2] / 2 + 0.07))

    def _nowhere(self, view: View) -> Floats:
        """A point in the air before the robot, short of whatever it faces."""
        camera = view.camera
        depth = 0.7 if view.at is None else min(self._stage.house_map.viewpoint(view.at).clear, 0.9)
        return from_screen(camera, 0.08, -0.05, depth)

    def _handle(self, fixture: str | None, fraction: float, view: View) -> Floats:
        doors = self._stage.scene.shapes[fixture].doors if fixture else ()
        if not fixture or not doors:
            return self._nowhere(view)
        frame = frame_of(self._stage.house.fixture_by_id[fixture])

        def handle(door: Door, opened: float) -> Floats:
            turn, shift = door_move(door, opened)
            return to_world(frame, turn @ door.handle + shift)

        # The arm comes from the right, so it is plainest to see when it takes the left door.
        leftmost = min(
            doors, key=lambda door: round(float(on_screen(view.camera, handle(door, 0.5))[0]), 1)
        )
        return handle(leftmost, fraction)
