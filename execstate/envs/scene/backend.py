"""What a simulator must supply. It knows nothing of skills, cells or captions."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from execstate.core.house import Point
from execstate.envs.scene.geometry import Floats, Ints
from execstate.envs.scene.view import Camera, Size
from execstate.envs.shapes.parts import Part

NOTHING = -1
"""In place of a body's index, where a ray or a pixel meets none."""
NEAR, FAR = 0.03, 60.0
"""The camera's clipping distances."""


@dataclass(frozen=True, eq=False)
class Body:
    """Something rigid: a room's walls, a fixture, a door, an object or a piece of the robot."""

    name: str
    parts: tuple[Part, ...]


class Layout(NamedTuple):
    """Where some of the scene's bodies are. Those that it does not list are absent."""

    bodies: Ints
    """Indices into the scene's bodies, each at most once."""
    positions: Floats
    rotations: Floats
    """A point ``p`` of the i-th listed body is at ``rotations[i] @ p + positions[i]``.

    In a layout that is only drawn, a rotation may also stretch its body.
    """

    def select(self, rows: Ints) -> "Layout":
        bodies, positions, rotations = self
        return Layout(bodies.take(rows), positions.take(rows, 0), rotations.take(rows, 0))

    def joined(self, other: "Layout") -> "Layout":
        return Layout(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


class Hits(NamedTuple):
    """For each ray, the body that it meets first and how far away that is."""

    bodies: Ints
    distances: Floats
    """Infinite where nothing is hit."""


class Backend(Protocol):
    """Made from a house and its bodies. Each answer depends on the arguments alone."""

    def path(self, start: Point, goal: Point) -> list[Point]:
        """A collision-free route for the base, with both ends."""

    def cast(self, layout: Layout, origin: Floats, directions: Floats) -> Hits:
        """What each ray, given as a unit vector, meets first. This must work without OpenGL."""

    def render(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.uint8]:
        """A picture: height × width × RGB, top row first."""

    def depth(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.float32]:
        """The same picture, as metres along the camera's axis, and 0 where there is nothing."""

    def segment(self, layout: Layout, camera: Camera, size: Size) -> Ints:
        """The same picture, as the index of the body that each pixel shows."""
