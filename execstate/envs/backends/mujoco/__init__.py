"""The MuJoCo back end."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from execstate.core.house import House, Point
from execstate.envs.backends.mujoco.installed import mujoco, opengl
from execstate.envs.backends.mujoco.model import MeshModel
from execstate.envs.backends.mujoco.renderer import MujocoRenderer
from execstate.envs.houses.floorplan import FloorPlan
from execstate.envs.scene.backend import FAR, NOTHING, Body, Hits, Layout
from execstate.envs.scene.geometry import Floats, Ints
from execstate.envs.scene.view import Camera, Size
from execstate.envs.shapes.parts import joined

FIRST_GROUP_ONLY = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)


class MujocoBackend:
    """Rays meet one mesh a body. Pictures use a second model, which is built on first use."""

    def __init__(self, house: House, bodies: Sequence[Body]) -> None:
        self._plan = FloorPlan(house)
        self._bodies = bodies
        self._solids = MeshModel([joined(body.parts) for body in bodies], for_drawing=False)

    def path(self, start: Point, goal: Point) -> list[Point]:
        return list(self._plan.path(start, goal))

    def cast(self, layout: Layout, origin: Floats, directions: Floats) -> Hits:
        solids, count = self._solids, len(directions)
        solids.pose(*layout)
        geoms, distances = np.empty(count, dtype=np.int32), np.empty(count)
        mujoco.mj_multiRay(
            solids.model,
            solids.data,
            pnt=origin,
            vec=directions.ravel(),
            geomgroup=FIRST_GROUP_ONLY,
            flg_static=True,
            bodyexclude=-1,
            geomid=geoms,
            dist=distances,
            normal=None,
            nray=count,
            cutoff=FAR,
        )
        distances[geoms == NOTHING] = np.inf
        return Hits(geoms.astype(np.intp), distances)

    @opengl()
    def render(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.uint8]:
        return self._renderer.render(layout, camera, size)

    @opengl()
    def depth(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.float32]:
        return self._renderer.depth(layout, camera, size)

    @opengl()
    def segment(self, layout: Layout, camera: Camera, size: Size) -> Ints:
        return self._renderer.segment(layout, camera, size)

    @cached_property
    def _renderer(self) -> MujocoRenderer:
        return MujocoRenderer(self._bodies)


def require(pixels: bool) -> None:
    if pixels:
        with opengl():
            pass


def load(house: House, bodies: Sequence[Body]) -> MujocoBackend:
    return MujocoBackend(house, bodies)
