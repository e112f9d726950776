"""Triangles as a binary glTF file, which is the asset format that Habitat prefers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from trimesh import Scene, Trimesh
from trimesh.visual.material import PBRMaterial
from trimesh.visual.texture import TextureVisuals

from execstate.envs.backends.habitat.axes import y_up
from execstate.envs.backends.habitat.shading import shading
from execstate.envs.shapes.parts import Part

Solid = tuple[NDArray[Any], NDArray[Any]]
"""Vertices and faces."""

GAMMA = 2.2


def write_parts(path: Path, parts: Sequence[Part], baked: bool = True) -> None:
    """An asset to be drawn, with our lighting baked in or else under the scene's own lights."""
    scene = Scene([_mesh(part, baked) for part in parts])
    scene.export(path, include_normals=True, tree_postprocessor=_unlit if baked else None)


def write_solids(path: Path, solids: Iterable[Solid]) -> None:
    """An asset to collide with, as one mesh for each solid."""
    Scene([Trimesh(y_up(corners), faces, process=False) for corners, faces in solids]).export(path)


def _mesh(part: Part, baked: bool) -> Trimesh:
    texture = part.material.texture
    material = PBRMaterial(
        baseColorFactor=None if baked else np.clip(part.material.colour, 0, 1) ** GAMMA,
        baseColorTexture=texture and Image.fromarray(texture.pixels),
        metallicFactor=0,
        roughnessFactor=1 - 0.7 * min(part.material.gloss, 1),
    )
    # In trimesh a texture's v runs upward.
    visual = TextureVisuals(part.uvs * (1, -1) + (0, 1) if texture else None, material)
    if baked:
        rgba = np.pad(shading(part), ((0, 0), (0, 1)), constant_values=part.material.opacity)
        visual.vertex_attributes["color"] = (255 * rgba).round().astype(np.uint8)
    vertices, normals = y_up(part.vertices), y_up(part.normals)
    return Trimesh(vertices, part.faces, vertex_normals=normals, visual=visual, process=False)


def _unlit(gltf: dict[str, Any]) -> None:
    gltf["extensionsUsed"] = ["KHR_materials_unlit"]
    for material in gltf["materials"]:
        material["extensions"] = {"KHR_materials_unlit": {}}
