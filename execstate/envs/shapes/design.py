"""What a kind's function returns: a shape whose colour and exact size are still open."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from execstate.core.house import Vector
from execstate.envs.shapes.mesh import Mesh
from execstate.envs.shapes.parts import Material, Support

Look = dict[Material, Mesh]


@dataclass(frozen=True)
class Flap:
    """A door or lid, shut, that turns by ``degrees`` about an axis through ``pivot``."""

    look: Look
    pivot: Vector
    axis: Literal["y", "z"]
    degrees: float
    handle: Vector


@dataclass(frozen=True)
class Drawer:
    """A drawer, shut, that slides out of the front by ``travel``."""

    look: Look
    travel: float
    handle: Vector


@dataclass(frozen=True)
class Design:
    look: Look
    supports: tuple[Support, ...] = ()
    flaps: tuple[Flap | Drawer, ...] = ()
    button: Vector | None = None
    light: Look | None = None


Designer = Callable[[float, float, float], Design]
"""Draws a fixture of a given depth, width and height."""

OPEN_AIR = 1.0
"""The headroom of a support with nothing above it."""

FIXTURES: dict[str, Designer] = {}
OBJECTS: dict[str, Callable[[], Look]] = {}


def fixture(kind: str) -> Callable[[Designer], Designer]:
    """Registers how a kind of fixture is drawn, in metres."""
    return lambda designer: FIXTURES.setdefault(kind, designer)


def item(kind: str) -> Callable[[Callable[[], Look]], Callable[[], Look]]:
    """Registers how a kind of object is drawn: in centimetres, anywhere near the origin."""
    return lambda draw: OBJECTS.setdefault(kind, draw)
