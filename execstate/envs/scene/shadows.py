"""Soft patches of shade under things, which show what stands on what.

Cast shadows would make a frame several times slower in a software renderer. These are a few
translucent bodies, stretched to fit, that only colour images have.
"""

from functools import cache

import numpy as np

from execstate.core.house import Fixture, Thing
from execstate.envs.scene.backend import Body, Layout
from execstate.envs.scene.geometry import Floats, Ints
from execstate.envs.shapes import Material, merge
from execstate.envs.shapes.solids import polygon

MOST = {"round": 8, "square": 4}
"""How many there are of each outline. The nearest things get one."""
SHADE = Material((0.0, 0.0, 0.0), opacity=0.18)
MARGIN = 0.012
"""How far a shadow spreads, besides a little more for a taller thing."""
LIFT = 0.002


def outline_of(thing: Thing) -> str:
    return "square" if isinstance(thing, Fixture) and max(thing.size[:2]) > 0.56 else "round"


@cache
def shadow_bodies(outline: str) -> tuple[Body, ...]:
    """Each is two layers that reach from -1 to 1, the inner one darker."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]).round(6)
    power, inner = (0.8, 0.8) if outline == "round" else (0.1, 0.9)
    layer = polygon((np.sign(circle) * abs(circle) ** power).tolist())
    part = merge([layer, layer.scaled(inner, inner).at(z=LIFT / 2)]).painted(SHADE)
    return tuple(Body(f"shadow/{outline}{number}", (part,)) for number in range(MOST[outline]))


def shadows_under(things: Layout, halves: Floats, bodies: Ints) -> Layout:
    """Give these shadow bodies to as many upright things, whose boxes have these half sizes."""
    stretch = np.ones((len(bodies), 1, 3))
    stretch[:, 0, :2] = halves[:, :2] + MARGIN + 0.1 * np.minimum(halves[:, 2:], 0.5)
    return Layout(bodies, things.positions + np.array((0, 0, LIFT)), things.rotations * stretch)
