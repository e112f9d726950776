"""MolmoSpaces scenes: an MJCF file with its metadata, drawn with its own meshes."""

from execstate.envs.houses.molmospaces.scene import SceneShapes, convert_scene, scene_shapes

__all__ = ["SceneShapes", "convert_scene", "scene_shapes"]
