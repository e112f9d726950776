"""Finds the design for a kind, and fits it to one thing's size and colour."""

import math
from functools import lru_cache

from execstate.envs.house import Role, Vector
from execstate.envs.kinds import FIXTURE_KINDS
from execstate.envs.shapes.design import OPEN_AIR, Design, Flap, Look
from execstate.envs.shapes.materials import MATT, SIGNAL, tint
from execstate.envs.shapes.parts import Door, Part, Shape, Support
from execstate.envs.shapes.plain import simplified
from execstate.envs.shapes.solids import box


@lru_cache(maxsize=4096)
def shape_of(
    kind: str, size: Vector, colour: str, plain: bool = False, role: Role | None = None
) -> Shape:
    """The shape of a thing. Give a fixture's ``role``; without one, it is its kind's usual role."""
    if role is None and kind in FIXTURE_KINDS:
        role = FIXTURE_KINDS[kind].role
    d, w, h = size
    design = Design({})
    if role == "surface":
        top = {"bed": 0.55, "sofa": 0.45, "armchair": 0.45, "chair": 0.45, "shelf": 0.8}.get(
            kind, h
        )
        design = Design({}, (Support((0, 0, min(top, h)), (d / 2 - 0.03, w / 2 - 0.03), OPEN_AIR),))
    if role == "container":
        z = min(0.8, max(h - 0.5, 0.1))
        flaps = tuple(
            Flap(
                {MATT: box(0.02, w / 2, h).at(d / 2 - 0.01, s * w / 4)},
                (d / 2, s * w / 2, 0),
                "z",
                s * 105,
                (d / 2, s * 0.04, min(1, h * 0.7)),
            )
            for s in (1, -1)
        )
        design = Design(
            {}, (Support((0, 0, z), (d / 2 - 0.05, w / 2 - 0.04), h - z - 0.02),), flaps
        )
    if role == "appliance":
        z = min(h * 0.7, 1.1)
        design = Design(
            {}, button=(d / 2, 0, z), light={SIGNAL: box(0.02, w * 0.6, 0.08).at(d / 2, 0, z)}
        )
    design = simplified(design, d, w, h)

    def parts(look: Look) -> tuple[Part, ...]:
        return tuple(mesh.painted(tint(material, colour)) for material, mesh in look.items())

    doors = tuple(
        Door(
            parts(f.look),
            "hinge",
            f.pivot,
            (0, 0, math.copysign(1, f.degrees)),
            math.radians(abs(f.degrees)),
            f.handle,
        )
        for f in design.flaps
    )
    return Shape(
        parts(design.look), design.supports, doors, design.button, parts(design.light or {})
    )
