"""Lighting baked into vertex colours, as it is in the scanned houses that Habitat was built for.

Habitat's Phong shader gives a glTF asset no ambient light and no glow, and its PBR shader is very
slow without a GPU. Lights are fixed in each body's own frame, and chosen to match MuJoCo's frames.
"""

import numpy as np

from execstate.envs.scene.geometry import Floats
from execstate.envs.shapes.parts import Part

AMBIENT = 0.49
# From above, then from the front, from behind, and less strongly from either side.
_TOWARDS = np.array([(0.1, 0, 0.99), (0.74, -0.5, 0.45), (-0.74, 0.5, 0.2), (0, -1, 0), (0, 1, 0)])
_STRENGTHS = np.array((0.28, 0.45, 0.3, 0.05, 0.03))
_GLINT, _GLINT_SHARPNESS = 0.25, 12
_GLINT_NORMAL = np.array((0.75, -0.25, 0.61))


def shading(part: Part) -> Floats:
    """The colour of each vertex, by which any texture is multiplied."""
    material = part.material
    light = AMBIENT + material.glow + np.maximum(part.normals @ _TOWARDS.T, 0) @ _STRENGTHS
    glint = np.maximum(part.normals @ _GLINT_NORMAL, 0) ** _GLINT_SHARPNESS
    colours = light[:, None] * material.colour + (_GLINT * material.gloss * glint)[:, None]
    clipped: Floats = np.clip(colours, 0, 1)
    return clipped
