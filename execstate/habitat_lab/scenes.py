"""Houses as a scene dataset that plain habitat-sim loads."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from execstate.core.errors import UserError, naming_file
from execstate.core.house import WALL_HEIGHT, House, Room
from execstate.core.progress import with_progress
from execstate.core.seeding import digest
from execstate.envs.backends.habitat.axes import y_up
from execstate.envs.backends.habitat.dataset import Dataset, Json, instance
from execstate.envs.backends.habitat.navmesh import navmesh_of
from execstate.envs.scene.bodies import STRUCTURE, Scene
from execstate.habitat_lab.furniture import add_articulated, add_rigid

LEXICON = "semantic_lexicon.json"
_IN_LINEAR_LIGHT = ("map_mat_txtr_to_linear", "map_ibl_txtr_to_linear", "map_output_to_srgb")
UNCLUTTERED = "_uncluttered"
"""Ends the name of a house's second scene, which has only its fixtures."""


def export_scenes(houses: Iterable[House], folder: Path, navmeshes: bool = True) -> Path:
    """Write the houses into a new or empty folder, and return the dataset's config file.

    Only the navmeshes need habitat-sim.

    Give Habitat that file as ``scene_dataset_config_file``, and a house's id as ``scene_id``. Each
    house is also there as ``ID_uncluttered``, without its small objects. Containers are articulated
    objects, rooms are semantic regions, and the navmeshes are for a robot of radius 0.2 m.
    """
    houses = list(houses)
    kinds = sorted({thing.kind for house in houses for thing in (*house.fixtures, *house.objects)})
    semantic_ids = {kind: number for number, kind in enumerate(kinds, 1)}
    with writing_into(Path(folder)):
        dataset = Dataset(Path(folder).absolute())
        classes = [{"id": number, "name": kind} for kind, number in semantic_ids.items()]
        dataset.write(f"semantics/{LEXICON}", {"classes": classes})
        for house in with_progress(houses, "Houses written"):
            _add_house(dataset, house, semantic_ids, navmeshes)
        dataset.finish(**dict.fromkeys(_IN_LINEAR_LIGHT, True))
        return dataset.config


@contextmanager
def writing_into(folder: Path) -> Iterator[None]:
    with naming_file(folder):
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty and is never overwritten; use another folder")
        yield


def asset_name(*ids: str) -> str:
    """Habitat cuts a handle at its first dot. Ids that differ still give names that differ."""
    names = []
    for name in ids:
        plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:80]
        names.append(plain if plain == name else f"{plain}-{digest(name)[:6]}")
    return "--".join(names)


def _add_house(
    dataset: Dataset, house: House, semantic_ids: Mapping[str, int], navmeshes: bool
) -> None:
    scene, name = Scene(house, plain=False), asset_name(house.id)
    owned = zip(scene.bodies, scene.owners, strict=True)
    dataset.add_stage(name, [p for body, owner in owned if owner == STRUCTURE for p in body.parts])
    rigid, articulated, loose = list[Json](), list[Json](), list[Json]()
    for fixture in house.fixtures:
        shape, label = scene.shapes[fixture.id], semantic_ids[fixture.kind]
        add, group = (add_articulated, articulated) if shape.doors else (add_rigid, rigid)
        template = add(dataset, asset_name(house.id, fixture.id), shape, label)
        group.append(instance(template, fixture.position, fixture.yaw))
    for item in house.objects:
        parts, label = scene.shapes[item.id].parts, semantic_ids[item.kind]
        # An object that a program adds gets Habitat's default lights, which dim baked colours.
        asset = asset_name(house.id, item.id)
        config = dataset.add_object(asset, parts, baked=False, semantic_id=label)
        if resting := scene.resting.get(item.id):
            loose.append(instance(f"objects/{config.name}", resting.position, item.yaw, "DYNAMIC"))
    semantics = {
        "semantic_descriptor_filename": LEXICON,
        "region_annotations": [_region(room) for room in house.rooms],
    }
    dataset.write(f"semantics/{name}.semantic_config.json", semantics)
    common: Json = {
        "articulated_object_instances": articulated,
        "semantic_scene_instance": f"semantics/{name}.semantic_config.json",
    }
    if navmeshes:
        navmesh_of(house, scene.bodies).save(dataset.add_navmesh(name))
        common["navmesh_instance"] = name
    dataset.add_scene(name, name, rigid + loose, **common)
    dataset.add_scene(name + UNCLUTTERED, name, rigid, **common)


def _region(room: Room) -> Json:
    loop = y_up([(x, y, 0) for x, y in room.outline])
    return {
        "name": room.name,
        "label": room.kind,
        "poly_loop": loop.tolist(),
        "floor_height": 0.0,
        "extrusion_height": WALL_HEIGHT,
        "min_bounds": loop.min(axis=0).tolist(),
        "max_bounds": (loop.max(axis=0) + y_up((0, 0, WALL_HEIGHT))).tolist(),
    }
