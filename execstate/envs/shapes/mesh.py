"""Triangles without a material, and the ways to move and join them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from transforms3d.axangles import axangle2mat

from execstate.envs.shapes.parts import Material, Part

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles, with a normal and texture coordinates at each vertex."""

    vertices: Floats
    normals: Floats
    uvs: Floats
    faces: NDArray[np.int64]

    def __add__(self, other: "Mesh") -> "Mesh":
        return merge((self, other))

    def at(self, x: float = 0, y: float = 0, z: float = 0) -> "Mesh":
        return Mesh(self.vertices + np.array((x, y, z)), self.normals, self.uvs, self.faces)

    def turned(self, axis: Literal["x", "y", "z"], degrees: float) -> "Mesh":
        """Turned counter-clockwise about an axis through the origin."""
        turn = axangle2mat([axis == name for name in "xyz"], math.radians(degrees)).T
        return Mesh(self.vertices @ turn, self.normals @ turn, self.uvs, self.faces)

    def scaled(self, x: float = 1, y: float = 1, z: float = 1) -> "Mesh":
        """Stretched about the origin. A negative factor mirrors it."""
        factors = np.array((x, y, z))
        faces = self.faces if x * y * z > 0 else self.faces[:, ::-1]
        return Mesh(self.vertices * factors, unit(self.normals / factors), self.uvs, faces)

    def forward(self) -> "Mesh":
        """Tipped over so that its top points out of the front."""
        return self.turned("y", 90)

    def sideways(self) -> "Mesh":
        """Tipped over so that its top points along y."""
        return self.turned("x", -90)

    def paired(self) -> "Mesh":
        """With its mirror image, left to right."""
        return self + self.scaled(y=-1)

    def inside_out(self) -> "Mesh":
        return Mesh(self.vertices, -self.normals, self.uvs, self.faces[:, ::-1])

    def two_sided(self) -> "Mesh":
        return self + self.inside_out()

    def tiled(self, across: float, down: float) -> "Mesh":
        """With its texture repeated that many times as often."""
        return replace(self, uvs=self.uvs * (across, down))

    def painted(self, material: Material) -> Part:
        return Part(
            self.vertices.astype(np.float32),
            self.normals.astype(np.float32),
            self.uvs.astype(np.float32),
            self.faces.astype(np.int32),
            material,
        )


def merge(meshes: Iterable[Mesh]) -> Mesh:
    """Join meshes into one."""
    meshes = list(meshes)
    faces, first = [], 0
    for mesh in meshes:
        faces.append(mesh.faces + first)
        first += len(mesh.vertices)
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uvs for mesh in meshes]),
        np.concatenate(faces),
    )


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return vectors / np.maximum(lengths, 1e-12)
