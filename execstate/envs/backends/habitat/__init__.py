"""The Habitat back end. Importing it does not import habitat-sim."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from execstate.core.house import House, Point
from execstate.envs.backends.habitat.context import device
from execstate.envs.backends.habitat.installed import habitat_sim
from execstate.envs.backends.habitat.navmesh import Navmesh, navmesh_of
from execstate.envs.backends.habitat.rays import Rays
from execstate.envs.backends.habitat.renderer import HabitatRenderer
from execstate.envs.houses.floorplan import FloorPlan
from execstate.envs.scene.backend import Body, Hits, Layout
from execstate.envs.scene.geometry import Floats, Ints
from execstate.envs.scene.view import Camera, Size


class HabitatBackend:
    """Paths, rays and pictures each load a scene of their own, when they are first needed."""

    def __init__(self, house: House, bodies: Sequence[Body]) -> None:
        self._house = house
        self._bodies = bodies

    def path(self, start: Point, goal: Point) -> list[Point]:
        # A navmesh is made of cells, and loses a gap that the robot only just fits through.
        return self._navmesh.path(start, goal) or self._plan.path(start, goal)

    def cast(self, layout: Layout, origin: Floats, directions: Floats) -> Hits:
        return self._rays.cast(layout, origin, directions)

    def render(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.uint8]:
        return self._renderer.render(layout, camera, size)

    def depth(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.float32]:
        return self._renderer.depth(layout, camera, size)

    def segment(self, layout: Layout, camera: Camera, size: Size) -> Ints:
        return self._renderer.segment(layout, camera, size)

    @cached_property
    def _navmesh(self) -> Navmesh:
        return navmesh_of(self._house, self._bodies)

    @cached_property
    def _plan(self) -> FloorPlan:
        return FloorPlan(self._house)

    @cached_property
    def _rays(self) -> Rays:
        return Rays(self._bodies)

    @cached_property
    def _renderer(self) -> HabitatRenderer:
        return HabitatRenderer(self._bodies)


def require(pixels: bool) -> None:
    habitat_sim()
    if pixels:
        device()


def load(house: House, bodies: Sequence[Body]) -> HabitatBackend:
    habitat_sim()
    return HabitatBackend(house, bodies)
