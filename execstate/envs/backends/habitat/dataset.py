"""A Habitat scene dataset on disk. Writing one needs no Habitat."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from transforms3d.euler import euler2quat

from execstate.envs.backends.habitat.axes import y_up
from execstate.envs.backends.habitat.glb import write_parts
from execstate.envs.shapes.parts import Part

Json = dict[str, Any]

NO_LIGHTS = "no_lights"
"""Habitat's name for drawing colours as they are."""
_FOLDERS = {
    "stages": "stages",
    "objects": "objects",
    "articulated_objects": "urdf/*",
    "scene_instances": "scenes",
    "semantic_scene_descriptor_instances": "semantics",
}


class Dataset:
    """Names must be safe as file names, and hold no dot."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "execstate.scene_dataset_config.json"
        self._navmeshes: dict[str, str] = {}

    def add_stage(self, name: str, parts: Sequence[Part]) -> None:
        write_parts(self.path(f"stages/{name}.glb"), parts)
        self.describe_stage(name)

    def describe_stage(self, name: str) -> None:
        self.write(f"stages/{name}.stage_config.json", _asset(name))

    def add_object(
        self, name: str, parts: Sequence[Part], baked: bool = True, **config: Any
    ) -> Path:
        """Its origin stays where the parts have it. Returns its config file."""
        write_parts(self.path(f"objects/{name}.glb"), parts, baked)
        config = _asset(name, baked) | {"COM": [0, 0, 0]} | config
        return self.write(f"objects/{name}.object_config.json", config)

    def add_scene(self, name: str, stage: str, objects: Iterable[Json], **config: Any) -> Path:
        scene = {
            "stage_instance": {"template_name": f"stages/{stage}.stage_config.json"},
            "default_lighting": NO_LIGHTS,
            "translation_origin": "asset_local",
            "object_instances": list(objects),
        }
        return self.write(f"scenes/{name}.scene_instance.json", scene | config)

    def add_navmesh(self, name: str) -> Path:
        """Where to save it."""
        self._navmeshes[name] = f"navmeshes/{name}.navmesh"
        return self.path(self._navmeshes[name])

    def finish(self, **shader: Any) -> None:
        """Write its config file, with any changes to the settings of Habitat's PBR shader."""
        default = {"template_handle": "./data/default.pbr_config.json", "attributes": shader}
        config = {"pbr_ibl_configs": {"configs": [default]}} if shader else {}
        paths = {
            key: {"paths": {".json": [folder]}}
            for key, folder in _FOLDERS.items()
            if any(self.folder.glob(folder))
        }
        self.write(self.config.name, paths | {"navmesh_instances": self._navmeshes} | config)

    def path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, content: Json) -> Path:
        path = self.path(name)
        path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
        return path


@contextmanager
def scratch_dataset() -> Iterator[Dataset]:
    """For loading at once. Habitat keeps what it loads, so a killed worker leaves no files."""
    with TemporaryDirectory(prefix="execstate-") as folder:
        yield Dataset(Path(folder))


def instance(template: str, position: Sequence[float], yaw: float, motion: str = "STATIC") -> Json:
    """An entry of a scene's list of objects."""
    return {
        "template_name": template,
        "translation": np.round(y_up(position), 5).tolist(),
        "rotation": euler2quat(0, yaw, 0).tolist(),
        "motion_type": motion,
    }


def _asset(name: str, baked: bool = True) -> Json:
    return {
        "render_asset": f"{name}.glb",
        "up": [0, 1, 0],
        "front": [0, 0, -1],
        "margin": 0,
        "shader_type": "flat" if baked else "pbr",
    }
