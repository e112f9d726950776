"""Our houses as a scene dataset, and our restore cells as rearrange episodes."""

import gzip
import json
import math
import struct
from xml.etree import ElementTree

import numpy as np
import pytest

from execstate.core.errors import UserError
from execstate.envs.scene.bodies import Scene
from execstate.habitat_lab import export_episodes, export_scenes, import_episodes
from execstate.habitat_lab.installed import empty_dataset, rearrange
from execstate.habitat_lab.scenes import asset_name
from execstate.oracle_plan import build_suite
from tests.envs.flat import FLAT


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return export_scenes([FLAT], tmp_path_factory.mktemp("dataset"), navmeshes=False).parent


@pytest.fixture(scope="module")
def suite():
    return build_suite(["restore"], 4)


@pytest.fixture(scope="module")
def exported(habitat_lab, suite, tmp_path_factory):
    return export_episodes(suite, tmp_path_factory.mktemp("episodes"))


def vertices_of(path):
    data = path.read_bytes()
    magic, version, length, text_length = struct.unpack_from("<4sIII", data)
    assert (magic, version, length) == (b"glTF", 2, len(data))
    document, binary = json.loads(data[20 : 20 + text_length]), data[28 + text_length :]
    groups = []
    for mesh in document["meshes"]:
        accessor = document["accessors"][mesh["primitives"][0]["attributes"]["POSITION"]]
        offset = document["bufferViews"][accessor["bufferView"]]["byteOffset"]
        groups.append(np.frombuffer(binary, "<f4", 3 * accessor["count"], offset).reshape(-1, 3))
    return np.concatenate(groups)


def opened(habitat_sim, config, scene):
    settings = habitat_sim.SimulatorConfiguration()
    settings.scene_dataset_config_file, settings.scene_id = str(config), scene
    settings.enable_physics = True
    agents = [habitat_sim.AgentConfiguration(sensor_specifications=[])]
    return habitat_sim.Simulator(habitat_sim.Configuration(settings, agents))


def test_every_file_that_a_scene_names_is_there_and_has_y_up(files):
    scene = json.loads((files / f"scenes/{FLAT.id}.scene_instance.json").read_text())
    assert (files / scene["semantic_scene_instance"]).is_file()
    assert len(scene["object_instances"]) + len(scene["articulated_object_instances"]) == len(
        [*FLAT.fixtures, *Scene(FLAT, plain=False).resting]
    )
    for entry in [scene["stage_instance"], *scene["object_instances"]]:
        config = files / entry["template_name"]
        assert len(vertices_of(config.with_name(json.loads(config.read_text())["render_asset"])))
    for entry in scene["articulated_object_instances"]:
        config = files / "urdf" / entry["template_name"]
        urdf = ElementTree.parse(config.with_name(json.loads(config.read_text())["urdf_filepath"]))
        assert urdf.find("joint") is not None
        assert all(config.with_name(mesh.get("filename")).is_file() for mesh in urdf.iter("mesh"))
    stage = vertices_of(files / f"stages/{FLAT.id}.glb")
    north = max(y for room in FLAT.rooms for _, y in room.outline)
    assert (stage[:, 1].max(), stage[:, 2].min()) == pytest.approx((2.6, -north), abs=0.01)


def test_any_id_gives_a_plain_name_of_its_own():
    names = [asset_name(name) for name in ("a.b", "a-b", "a/b", "A-B", "../a", "é", "è")]
    assert len(set(names)) == len(names)
    assert all(name.replace("-", "").isalnum() and name.isascii() for name in names)


def test_a_folder_in_use_is_left_alone(files):
    with pytest.raises(UserError, match="never overwritten"):
        export_scenes([FLAT], files, navmeshes=False)


def test_without_habitat_scenes_are_still_written_but_not_episodes(cli, without, tmp_path):
    hidden = without("habitat_sim")
    scenes = cli("habitat", "export-scenes", "--cells", 1, "--out", "scenes", env=hidden)
    assert scenes.returncode == 0 and "no navmeshes" in scenes.stderr
    assert (tmp_path / "scenes/execstate.scene_dataset_config.json").is_file()
    episodes = cli("habitat", "export-episodes", "--cells", 1, "--out", "episodes", env=hidden)
    assert episodes.returncode == 1 and "conda install" in episodes.stderr
    assert not (tmp_path / "episodes").exists()


def test_plain_habitat_sim_loads_a_procthor_house_by_name(habitat_sim, thor_houses, tmp_path):
    (house,) = build_suite(["restore"], 1, thor_houses).houses.values()
    with opened(habitat_sim, export_scenes([house], tmp_path), asset_name(house.id)) as sim:
        assert {region.id for region in sim.semantic_scene.regions} == {r.name for r in house.rooms}
        path = habitat_sim.ShortestPath()
        path.requested_start = np.array((house.entry.x, 0, -house.entry.y))
        for site in house.sites.values():
            path.requested_end = np.array((site.x, 0, -site.y))
            assert sim.pathfinder.find_path(path)


def test_habitat_lab_loads_the_episodes_and_their_objects_rest_on_their_receptacles(
    habitat_sim, exported, suite
):
    import magnum

    dataset = empty_dataset()
    dataset.from_json(gzip.decompress(exported.read_bytes()).decode())
    assert [len(e.targets) for e in dataset.episodes] == [len(c.units) for c in suite.cells]
    for episode in dataset.episodes:
        with opened(habitat_sim, episode.scene_dataset_config, episode.scene_id) as sim:
            found = {
                r.unique_name: r for r in rearrange("samplers.receptacle").find_receptacles(sim)
            }
            assert set(episode.name_to_receptacle.values()) <= found.keys()
            assert sim.pathfinder.is_navigable(np.array(episode.start_position))
            starts = {f"{name.split('.')[0]}_:0000": (name, m) for name, m in episode.rigid_objs}
            for (handle, goal), (parent, _) in zip(
                episode.targets.items(), episode.goal_receptacles, strict=True
            ):
                (template,) = sim.get_object_template_manager().get_template_handles(
                    starts[handle][0]
                )
                thing = sim.get_rigid_object_manager().add_object_by_template_handle(template)
                assert thing.handle == handle
                for matrix, owner in (
                    (starts[handle][1], episode.name_to_receptacle[handle]),
                    (goal, parent),
                ):
                    thing.transformation = magnum.Matrix4(np.array(matrix))
                    above = thing.translation + magnum.Vector3(0, 0.01, 0)
                    assert any(
                        r.bounds.contains(
                            r.get_global_transform(sim).inverted().transform_point(above)
                        )
                        for name, r in found.items()
                        if name.startswith(owner)
                    )
                    sim.step_physics(0.3)
                    assert math.dist(thing.translation, np.array(matrix)[:3, 3]) < 0.05


def test_a_round_trip_keeps_every_move_and_runs(exported, suite, cli, tmp_path):
    back = import_episodes(exported, tmp_path / "suite")
    assert not back.skipped

    def moves(cells, cell):
        house = cells.houses[cell.house]

        def place(name):
            fixture = house.fixture_by_id[name]
            return fixture.role, house.room_by_id[fixture.room].kind, name in cell.start.open

        return [
            (
                house.object_by_id[unit.object].kind,
                place(cell.start.on[unit.object]),
                place(unit.fixture),
            )
            for unit in cell.units
        ]

    for before, after in zip(suite.cells, back.cells, strict=True):
        assert moves(back, after) == moves(suite, before)
        assert [step.task_type for step in after.plan] == [step.task_type for step in before.plan]
    ran = cli("run", "--suite", "suite", "--sim", "habitat", "--arm", "truth", "--out", "run")
    assert ran.returncode == 0, ran.stderr
    assert len(cli("export", "run").stdout.splitlines()) == len(suite.cells)
