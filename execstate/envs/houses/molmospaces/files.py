"""A scene's files: the MJCF, its metadata, and the meshes and textures that it names."""

import hashlib
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from execstate.core.errors import explain
from execstate.core.jsonfiles import read_objects

# The exporter writes these variants beside a scene, and they share its metadata.
_VARIANT = re.compile(r"_(ceiling|orig|non_settled)$")


class ObjectMetadata(BaseModel):
    category: str | None = None
    asset_id: str = ""
    is_static: bool = False


class _Metadata(BaseModel):
    objects: dict[str, ObjectMetadata]


class SceneFiles(NamedTuple):
    model: Any
    entries: dict[str, ObjectMetadata]
    """By body name. Some may name bodies that the model lacks."""
    digest: str


def load_files(path: Path) -> SceneFiles:
    """Raises ValueError if the scene is broken."""
    import mujoco

    stems = path.stem, _VARIANT.sub("", path.stem)
    candidates = [path.with_name(f"{stem}_metadata.json") for stem in stems]
    metadata = next(filter(Path.exists, candidates), None)
    if metadata is None:
        raise ValueError(f"a MolmoSpaces scene needs {candidates[-1].name} beside it")
    fields = next((fields for _, fields in read_objects(metadata)), {})
    try:
        entries = _Metadata.model_validate(fields).objects
    except ValidationError as error:
        raise ValueError(f"{metadata.name}: {explain(error)}") from error
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        model = spec.compile()
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"MuJoCo cannot load it: {cause}") from error
    files = [path, metadata]
    for folder, assets in ((spec.meshdir, spec.meshes), (spec.texturedir, spec.textures)):
        files += [path.parent / folder / asset.file for asset in assets if asset.file]
    digest = hashlib.blake2b(digest_size=12)
    for file in filter(Path.is_file, files):
        digest.update(file.read_bytes())
    return SceneFiles(model, entries, digest.hexdigest())
