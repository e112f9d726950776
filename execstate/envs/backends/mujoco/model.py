"""Triangles as a MuJoCo model whose geoms are posed directly, since nothing here has dynamics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from execstate.envs.backends.mujoco.installed import mujoco
from execstate.envs.scene.geometry import Floats, Ints
from execstate.envs.shapes.parts import Part, Texture, joined

SPECK = np.eye(3, dtype=np.float32) * 1e-4


class MeshModel:
    """Geom i is part i. Geoms that are present are in group 0."""

    def __init__(self, parts: Sequence[Part], for_drawing: bool) -> None:
        spec = mujoco.MjSpec()
        spec.compiler.usethread = False
        spec.memory = 1 << 20
        materials: dict[Texture, str] = {}
        for index, part in enumerate(map(_with_speck, parts)):
            mesh = spec.add_mesh(
                name=str(index), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            )
            mesh.uservert = part.vertices.ravel().tolist()
            mesh.userface = part.faces.ravel().tolist()
            geom = spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, contype=0, conaffinity=0
            )
            if for_drawing:
                mesh.usernormal = part.normals.ravel().tolist()
                mesh.usertexcoord = part.uvs.ravel().tolist()
                if texture := part.material.texture:
                    if texture not in materials:
                        materials[texture] = _add_texture(spec, str(len(materials)), texture)
                    geom.material = materials[texture]
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        # The compiler moves each mesh to its centre of mass and principal axes.
        mujoco.mj_kinematics(self.model, self.data)
        self._offsets = self.data.geom_xpos[:, :, None].copy()
        self._turns = self.data.geom_xmat.reshape(-1, 3, 3).copy()
        self._groups = self.model.geom_group
        self._positions = self.data.geom_xpos
        self._rotations = self.data.geom_xmat.reshape(-1, 3, 3)

    def pose(self, geoms: Ints, positions: Floats, rotations: Floats) -> None:
        self._groups[:] = 1
        self._groups[geoms] = 0
        self._positions[geoms] = positions + (rotations @ self._offsets[geoms])[:, :, 0]
        self._rotations[geoms] = rotations @ self._turns[geoms]


def _with_speck(part: Part) -> Part:
    """MuJoCo refuses a mesh with no area or three vertices, so each gets an invisible speck."""
    corners = part.vertices[:1] + SPECK
    face = np.array([(0, 1, 2)], dtype=np.int32)
    return joined([part, Part(corners, SPECK * 1e4, SPECK[:, :2], face, part.material)])


def _add_texture(spec: Any, name: str, texture: Texture) -> str:
    height, width, _ = texture.pixels.shape
    flat = mujoco.mjtTexture.mjTEXTURE_2D
    added = spec.add_texture(name=name, type=flat, width=width, height=height, nchannel=3)
    added.data = texture.pixels.tobytes()
    spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name
