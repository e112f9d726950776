"""Triangles as a MuJoCo model whose geoms are posed directly, since nothing here has dynamics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from execstate.envs.backends.mujoco.library import mujoco
from execstate.envs.geometry import Floats, Ints
from execstate.envs.shapes.parts import Part, Texture


def joined(parts: Sequence[Part]) -> Part:
    """One part, with the first one's material."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])], dtype=np.int32)
    return Part(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.normals for part in parts]),
        np.concatenate([part.uvs for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)]),
        parts[0].material,
    )


class MeshModel:
    """Geom i is part i. Geoms that are present are in group 0."""

    def __init__(self, parts: Sequence[Part], for_drawing: bool) -> None:
        spec = mujoco.MjSpec()
        spec.compiler.usethread = False
        spec.memory = 1 << 20
        materials: dict[Texture, str] = {}
        for index, part in enumerate(parts):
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
        self._offsets = self.model.geom_pos[:, :, None].copy()
        self._turns = Rotation.from_quat(self.model.geom_quat, scalar_first=True).as_matrix()
        self._groups = self.model.geom_group
        self._positions = self.data.geom_xpos
        self._rotations = self.data.geom_xmat.reshape(-1, 3, 3)

    def pose(self, geoms: Ints, positions: Floats, rotations: Floats) -> None:
        self._groups[:] = 1
        self._groups[geoms] = 0
        self._positions[geoms] = positions + (rotations @ self._offsets[geoms])[:, :, 0]
        self._rotations[geoms] = rotations @ self._turns[geoms]


def _add_texture(spec: Any, name: str, texture: Texture) -> str:
    height, width, _ = texture.pixels.shape
    flat = mujoco.mjtTexture.mjTEXTURE_2D
    added = spec.add_texture(name=name, type=flat, width=width, height=height, nchannel=3)
    added.data = texture.pixels.tobytes()
    spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name
