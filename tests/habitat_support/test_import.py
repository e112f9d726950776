"""Rearrange episodes as restore cells, on a dataset that our exporter had no part in."""

import gzip
import json
import math
import shutil

import numpy as np
import pytest
import shapely

from execstate.core.errors import UserError
from execstate.envs import Conditions, stage_for
from execstate.envs.simulation import Simulation
from execstate.habitat_lab import import_episodes
from execstate.oracle_plan import load_suite, oracle_action
from tests.habitat_support import outside_dataset as outside
from tests.habitat_support.outside_dataset import BOX, CAN, episode, write_episodes
from tests.outside import outside as beside

pytestmark = pytest.mark.usefixtures("habitat_lab")

HSSD = "data/homes/scenes/102.scene_instance.json"
EPISODES = [
    episode(
        HSSD,
        (CAN, outside.ON_TABLE, outside.IN_FRIDGE),
        (BOX, outside.ON_COUNTER, None),
        (CAN, outside.ON_BENCH, outside.ON_OTHER_TABLE),
    ),
    episode(
        "apt_0",
        (BOX, outside.IN_OPEN_DRAWER, outside.ON_LEDGE),
        ao_states={"kitchen_counter_:0000": {"0": 0.45}},
    ),
    episode(HSSD, (CAN, outside.ON_TABLE, outside.standing(1.7, 0.75, -1.8))),
    episode(HSSD, (CAN, outside.ON_TABLE, outside.IN_MIDAIR)),
    episode("no_such_scene", (CAN, outside.ON_TABLE, outside.ON_BENCH)),
    episode(HSSD, (CAN, outside.ON_TABLE, outside.ON_BENCH), ("teapot", outside.ON_COUNTER, None)),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user's folder")
    outside.write_dataset(folder)
    write_episodes(folder / "episodes.json.gz", *EPISODES)
    return folder


@pytest.fixture(scope="module")
def suite(root):
    return import_episodes(root / "episodes.json.gz", root / "suite", root)


def moves(suite, cell):
    house = suite.houses[cell.house]
    return [
        tuple(
            thing.description
            for thing in (
                house.object_by_id[unit.object],
                house.fixture_by_id[cell.start.on[unit.object]],
                house.fixture_by_id[unit.fixture],
            )
        )
        for unit in cell.units
    ]


def shots_of(suite, cell):
    simulation = Simulation(suite.houses[cell.house], cell, 0, Conditions(sim="habitat", miss=0))
    shots = []
    while not simulation.world.end:
        shots += simulation.step(oracle_action(simulation.world)).shots
    assert simulation.world.success
    return simulation.stage, shots


def test_targets_become_units_between_the_fixtures_that_bear_them(suite):
    assert [moves(suite, cell) for cell in suite.cells] == [
        [
            ("red master chef can", "brown table 1", "white fridge"),
            ("red master chef can", "green bench", "brown table 2"),
        ],
        [("yellow sugar box", "blue kitchen counter drawer 1", "yellow ledge")],
    ]
    assert "on the green bench in the kitchen" in suite.cells[0].instruction
    assert "brown table 2 in the living room" in suite.cells[0].instruction
    assert len(suite.cells[0].start.on) == 3


def test_a_door_is_opened_unless_the_episode_starts_with_it_open(suite):
    shut, ajar = suite.cells
    assert [step.surface_id for step in shut.plan if step.task_type == "open"] == ["fridge_1"]
    assert ajar.start.open == tuple(ajar.start.on.values())
    assert "open" not in [step.task_type for step in ajar.plan]


def test_each_episode_that_makes_no_cell_is_named_with_its_cause(suite):
    causes = {2: "starts on the piece", 3: "no usable receptacle", 4: "no_such_scene", 5: "teapot"}
    assert suite.skipped.keys() == {f"episode {number}" for number in causes}
    assert all(cause in suite.skipped[f"episode {number}"] for number, cause in causes.items())


def test_meshes_keep_their_pose_scale_and_mirroring(suite):
    house = suite.houses[suite.cells[0].house]
    scene, bench = stage_for(house, "habitat").scene, house.fixture_by_id["bench_1"]
    assert bench.position == pytest.approx((-2, -2.125, 0), abs=0.003)
    assert sorted(bench.size) == pytest.approx((0.55, 0.9, 1.5), abs=0.003)
    (seat,) = scene.shapes["bench_1"].supports
    assert seat.centre[2] == pytest.approx(0.45, abs=0.003)
    assert bench.site.y > bench.position[1], "its back is to the wall only once it is mirrored"
    (door,) = scene.shapes["fridge_1"].doors
    assert (door.joint, door.travel) == ("hinge", pytest.approx(1.9, abs=0.001))
    assert door.axis == pytest.approx((0, 0, -1), abs=0.001)
    can = next(item for item in house.objects if "can" in item.kind)
    assert can.size == pytest.approx((0.1, 0.1, 0.14), abs=0.003)


def test_paths_keep_to_the_scenes_own_doorway(suite):
    house = suite.houses[suite.cells[0].house]
    table = min((f for f in house.fixtures if "table" in f.kind), key=lambda f: -f.position[1])
    path = stage_for(house, "habitat").backend.path(table.site[:2], house.sites["fridge_1"][:2])
    wall = shapely.MultiLineString([((0, 3), (0, -0.5)), ((0, -1.5), (0, -3))])
    assert shapely.LineString(path).distance(wall) > 0.2
    assert math.dist(path[-1], house.fixture_by_id["fridge_1"].position[:2]) < 1.6


@pytest.mark.usefixtures("habitat_pixels")
def test_frames_show_the_scenes_own_objects_where_the_captions_say(suite):
    for cell in suite.cells:
        stage, shots = shots_of(suite, cell)
        for unit in cell.units:
            for place in (cell.start.on[unit.object], unit.fixture):
                showing = [
                    shot.view
                    for shot in shots
                    if shot.view.at == place
                    and (unit.object, place) in [placed[:2] for placed in shot.view.objects]
                    and unit.object in stage.perceive(shot.view).things
                ]
                assert stage.segment(showing[-1], (320, 240)).mask(unit.object).sum() > 100
    stage, shots = shots_of(suite, suite.cells[0])
    view, can = shots[3].view, suite.cells[0].units[0].object
    rows, columns = np.nonzero(stage.segment(view, (320, 240)).mask(can))
    white = stage.render(view, (320, 240))[rows, columns, 1] > 130
    assert 0.1 < white.mean() < 0.7 and rows[white].mean() < rows[~white].mean()


def test_the_commands_run_a_moved_suite_without_the_dataset_and_leave_no_litter(
    root, cli, tmp_path
):
    made = cli(
        "habitat", "import-episodes", root / "episodes.json.gz", "--root", root, "--out", "a"
    )
    assert made.returncode == 0 and len(made.stderr.splitlines()) == 4, made.stderr
    shutil.move(tmp_path / "a", tmp_path / "b")
    ran = cli("run", "--suite", "b", "--sim", "habitat", "--arm", "truth", "--out", "run")
    assert ran.returncode == 0, ran.stderr
    records = [json.loads(line) for line in cli("export", "run").stdout.splitlines()]
    assert sorted(record["cell"] for record in records) == ["restore-000", "restore-001"]
    assert {path.name for path in tmp_path.iterdir()} == {"b", "run"}


def test_meshes_that_have_changed_or_gone_are_refused(suite, root, tmp_path):
    shutil.copytree(root / "suite", tmp_path / "suite")
    first, second = load_suite(tmp_path / "suite").houses.values()
    with open(first.scene, "ab") as file:  # noqa: PTH123
        file.write(b"!")
    with pytest.raises(UserError, match="has changed"):
        stage_for(first)
    shutil.rmtree(tmp_path / "suite/scenes")
    with pytest.raises(UserError, match="put it back"):
        stage_for(second)


def test_a_file_saved_another_way_gives_the_same_cells(suite, root, tmp_path):
    text = json.dumps({"episodes": EPISODES[:2]}, indent=2).replace("\n", "\r\n")
    (tmp_path / "EPISODES.JSON").write_text(text + "\r\n\r\n", encoding="utf-8-sig", newline="")
    assert (
        import_episodes(tmp_path / "EPISODES.JSON", tmp_path / "suite", root).cells == suite.cells
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"episodes": []}, 'list of "episodes"'),
        ({"episodes": [EPISODES[0], 3]}, "episode 1: not a rearrange episode"),
        ({"episodes": [EPISODES[0] | {"goals": []}]}, "episode 0: not a rearrange episode.*goals"),
        ({"episodes": [EPISODES[0] | {"targets": {"a": [[1]]}}]}, r"episode 0: targets\.a"),
        ({"episodes": EPISODES[2:3]}, "no episode makes a cell"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(root, tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(json.dumps(content))
    with pytest.raises(UserError, match=cause):
        import_episodes(tmp_path / "bad.json", tmp_path / "suite", root)
    assert not (tmp_path / "suite").exists()


@pytest.mark.parametrize("path", [None, *beside("habitat/rearrange_demo_36ep.json.gz")])
def test_all_36_episodes_are_read_and_their_missing_scenes_named(path, root, cli, tmp_path):
    if path is None:
        path, moved = root / "many.json.gz", (CAN, outside.ON_TABLE, outside.ON_BENCH)
        write_episodes(path, *(episode(HSSD.replace("102", str(n)), moved) for n in range(36)))
    scenes = {one["scene_id"] for one in json.loads(gzip.decompress(path.read_bytes()))["episodes"]}
    result = cli("habitat", "import-episodes", path, "--out", "suite")
    first, *missing = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "its 36 episodes name 38 files" in first
    assert len(scenes) == 36 and scenes < set(missing)
    assert not any(tmp_path.iterdir())
