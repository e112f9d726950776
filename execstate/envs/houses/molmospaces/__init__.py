"""MolmoSpaces scenes: an MJCF file with its metadata, drawn with its own meshes."""

from execstate.envs.houses.molmospaces.scene import convert_scene, scene_shapes
from execstate.envs.houses.packed import SceneShapes

__all__ = ["SceneShapes", "convert_scene", "scene_shapes"]
