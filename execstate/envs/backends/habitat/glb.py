"""Triangles as a binary glTF file, which is the asset format that Habitat prefers."""

import io
import json
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from execstate.envs.backends.habitat.axes import y_up
from execstate.envs.backends.habitat.shading import shading
from execstate.envs.shapes.parts import Material, Part, Texture

Solid = tuple[NDArray[Any], NDArray[Any]]
"""Vertices and faces."""

GAMMA = 2.2
_FLOAT, _UNSIGNED = 5126, 5125
_LINEAR, _MIPMAPPED = 9729, 9987
_UNLIT = "KHR_materials_unlit"
_encoded: WeakKeyDictionary[Texture, bytes] = WeakKeyDictionary()


def write_parts(path: Path, parts: Sequence[Part], baked: bool = True) -> None:
    """An asset to be drawn, with our lighting baked in or else under the scene's own lights."""
    file = _File()
    for part in parts:
        attributes = {"NORMAL": file.accessor(y_up(part.normals))}
        if baked:
            attributes["COLOR_0"] = file.accessor(shading(part))
        if part.material.texture:
            attributes["TEXCOORD_0"] = file.accessor(part.uvs)
        material = file.material(part.material, baked)
        file.mesh((part.vertices, part.faces), attributes, material=material)
    file.save(path)


def write_solids(path: Path, solids: Iterable[Solid]) -> None:
    """An asset to collide with, as one mesh for each solid."""
    file = _File()
    for solid in solids:
        file.mesh(solid, {})
    file.save(path)


def solid_of(parts: Sequence[Part]) -> Solid:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    return (
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)]),
    )


class _File:
    def __init__(self) -> None:
        self._tables: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._binary = bytearray()
        self._textures: dict[Texture, int] = {}

    def mesh(self, solid: Solid, attributes: dict[str, int], **primitive: int) -> None:
        vertices = y_up(solid[0]).astype(np.float32)
        position = self.accessor(
            vertices, min=vertices.min(0).tolist(), max=vertices.max(0).tolist()
        )
        indices = self._add(
            "accessors",
            bufferView=self._view(solid[1].astype("<u4").tobytes()),
            componentType=_UNSIGNED,
            count=solid[1].size,
            type="SCALAR",
        )
        fields = {"attributes": {"POSITION": position, **attributes}, "indices": indices}
        self._add("nodes", mesh=self._add("meshes", primitives=[fields | primitive]))

    def accessor(self, rows: NDArray[Any], **bounds: list[float]) -> int:
        view, (count, width) = self._view(rows.astype("<f4").tobytes()), rows.shape
        return self._add(
            "accessors",
            bufferView=view,
            componentType=_FLOAT,
            count=count,
            type=f"VEC{width}",
            **bounds,
        )

    def material(self, material: Material, baked: bool) -> int:
        surface: dict[str, Any] = {"metallicFactor": 0}
        if material.texture:
            surface["baseColorTexture"] = {"index": self._texture(material.texture)}
        if baked:
            return self._add("materials", pbrMetallicRoughness=surface, extensions={_UNLIT: {}})
        surface["baseColorFactor"] = [*(np.clip(material.colour, 0, 1) ** GAMMA).tolist(), 1]
        surface["roughnessFactor"] = 1 - 0.7 * min(material.gloss, 1)
        return self._add("materials", pbrMetallicRoughness=surface)

    def save(self, path: Path) -> None:
        self._add("scenes", nodes=list(range(len(self._tables["nodes"]))))
        self._add("buffers", byteLength=len(self._binary))
        document = {"asset": {"version": "2.0", "generator": "execstate"}, "scene": 0}
        if any("extensions" in material for material in self._tables.get("materials", ())):
            document["extensionsUsed"] = [_UNLIT]
        text = json.dumps(document | self._tables).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self._binary), b"BIN") + self._binary
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)

    def _texture(self, texture: Texture) -> int:
        if texture not in _encoded:
            png = io.BytesIO()
            Image.fromarray(texture.pixels).save(png, "PNG", compress_level=1)
            _encoded[texture] = png.getvalue()
        if texture not in self._textures:
            view = self._view(_encoded[texture])
            self._textures[texture] = self._add(
                "textures",
                source=self._add("images", bufferView=view, mimeType="image/png"),
                sampler=self._add("samplers", magFilter=_LINEAR, minFilter=_MIPMAPPED),
            )
        return self._textures[texture]

    def _view(self, data: bytes) -> int:
        offset = len(self._binary)
        self._binary += data + bytes(-len(data) % 4)
        return self._add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data))

    def _add(self, table: str, **fields: Any) -> int:
        self._tables[table].append(fields)
        return len(self._tables[table]) - 1
