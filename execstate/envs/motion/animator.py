"""The four frames of a try, and when each is taken: the skill's own motion, after any drive."""

from functools import lru_cache
from typing import NamedTuple, Protocol

from execstate.core.cell import Cell
from execstate.core.house import Point
from execstate.envs.camera.stage import Stage
from execstate.envs.motion.poses import Poses, Situation
from execstate.envs.scene.view import View

SPEED = 0.5
"""Metres a second."""
TURNING = 1.0
"""Seconds added to each drive."""
BEAT = 1.0
"""Seconds between the frames of a motion. No skill's timing depends on whether it works."""


class Try(NamedTuple):
    """All that the frames of one action depend on."""

    item: str | None
    fixture: str | None
    before: Situation
    after: Situation
    ok: bool

    @property
    def fixture_here(self) -> str | None:
        return self.fixture if self.fixture == self.before.at else None


class Animated(Protocol):
    @property
    def driving_frames(self) -> tuple[float, ...]: ...

    def motion(self, poses: Poses, attempt: Try) -> list[View]: ...


class Animation(NamedTuple):
    views: tuple[View, ...]
    times: tuple[float, ...]
    """Seconds from the start of the skill."""
    path: tuple[Point, ...]


class Animator:
    def __init__(self, stage: Stage, cell: Cell) -> None:
        self.poses = Poses(stage, cell)
        self.animate = lru_cache(maxsize=256)(self._animate)

    def _animate(self, skill: Animated, attempt: Try) -> Animation:
        before, after = attempt.before, attempt.after
        views = [*skill.motion(self.poses, attempt), self.poses.at_rest(after)]
        if after.at is None or after.at == before.at:
            return Animation(tuple(views), (BEAT, 2 * BEAT, 3 * BEAT, 4 * BEAT), ())

        route = self.poses.stage.house_map.route(before.at, after.at)
        shares = skill.driving_frames
        views[: len(shares)] = [self.poses.driving(before, route, share) for share in shares]
        seconds = TURNING + route.marks[-1] / SPEED
        times = [seconds * share for share in shares]
        times += [seconds + BEAT * (beat + 1) for beat in range(4 - len(shares))]
        return Animation(tuple(views), tuple(times), route.points)
