"""The shapes and materials of things, made from numbers alone, for any back end to draw."""

from execstate.envs.shapes.catalogue import shape_of
from execstate.envs.shapes.materials import floor_material, wall_material
from execstate.envs.shapes.mesh import Mesh, merge
from execstate.envs.shapes.parts import Door, Material, Part, Shape, Support, Texture
from execstate.envs.shapes.solids import (
    ball,
    box,
    cylinder,
    lathe,
    panel,
    prism,
    rounded,
    sheet,
    tube,
)

__all__ = [
    "Door",
    "Material",
    "Mesh",
    "Part",
    "Shape",
    "Support",
    "Texture",
    "ball",
    "box",
    "cylinder",
    "floor_material",
    "lathe",
    "merge",
    "panel",
    "prism",
    "rounded",
    "shape_of",
    "sheet",
    "tube",
    "wall_material",
]
