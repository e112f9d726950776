"""Habitat beside MuJoCo. What each must do alone is in the contract, in tests/envs."""

import gc
import io
import json
import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import shapely
from PIL import Image

from execstate.core.house import ROBOT_RADIUS
from execstate.core.record import Action
from execstate.core.seeding import keyed_random
from execstate.envs import Conditions, stage_for
from execstate.envs.backends.habitat import context
from execstate.envs.backends.habitat.navmesh import navmesh_of
from execstate.envs.camera.stage import Stage
from execstate.envs.houses.floorplan import FloorPlan, grown, wall_blocks
from execstate.envs.simulation import Simulation
from execstate.oracle_plan import build_suite, oracle_action
from tests.loopback import Loopback, from_plan

SIZE = (160, 120)


@pytest.fixture(scope="module")
def suite():
    return build_suite(cells=3)


def played(suite, cell, sim):
    """The plan, with a seeded third of its turns spent on something else."""
    house = suite.houses[cell.house]
    simulation, random = Simulation(house, cell, 7, Conditions(sim=sim)), keyed_random(cell.id)
    steps = []
    while not simulation.world.end:
        action = oracle_action(simulation.world)
        if random.random() < 1 / 3:
            item, fixture = random.choice(cell.objects), random.choice(sorted(house.sites))
            skill = random.choice(["navigate", "pick", "pick_and_place", "open", "close", "press"])
            action = Action(task_type=skill, object_id=item, surface_id=fixture)
        steps.append(simulation.step(action))
    return simulation, steps


@pytest.mark.usefixtures("habitat_sim")
def test_scripted_actions_give_the_same_records_and_captions_wherever_the_robot_stands(suite):
    for cell in suite.cells:
        (first, ours), (second, theirs) = (
            played(suite, cell, sim) for sim in ("mujoco", "habitat")
        )
        assert (first.world.turns, first.world.end) == (second.world.turns, second.world.end)
        standing = [
            [shot.caption for step in steps for shot in step.shots if shot.view.motion != "driving"]
            for steps in (ours, theirs)
        ]
        assert standing[0] == standing[1]


@pytest.mark.usefixtures("habitat_sim")
def test_rays_meet_the_same_triangles_as_mujocos(suite):
    house = next(iter(suite.houses.values()))
    directions = np.random.default_rng(0).normal(size=(300, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for name, site in house.sites.items():
        doors = ((name, 1.0),) if house.fixture_by_id[name].role == "container" else ()
        ours, theirs = (
            stage.backend.cast(stage.scene.layout(doors), np.array((*site[:2], 1.2)), directions)
            for stage in (stage_for(house, "mujoco"), stage_for(house, "habitat"))
        )
        assert np.isclose(ours.distances, theirs.distances, atol=0.001).mean() > 0.99
        assert (ours.bodies == theirs.bodies).mean() > 0.98


@pytest.mark.usefixtures("habitat_sim")
def test_the_navmesh_joins_the_sites_by_short_ways_that_clear_the_walls(suite):
    for house in suite.houses.values():
        navmesh, plan = navmesh_of(house, stage_for(house).scene.bodies), FloorPlan(house)
        walls = shapely.union_all(grown(wall_blocks(house.walls), 0))
        for start, goal in pairwise(site[:2] for site in (house.entry, *house.sites.values())):
            path = shapely.LineString(navmesh.path(start, goal))
            assert path.distance(walls) > ROBOT_RADIUS - 0.03
            assert path.length < 1.1 * shapely.LineString(plan.path(start, goal)).length + 0.3


@pytest.mark.usefixtures("habitat_sim")
def test_a_spot_off_the_navmesh_still_has_a_path(suite):
    house = next(iter(suite.houses.values()))
    stage, inside = stage_for(house, "habitat"), house.fixture_by_id["fridge_1"].position[:2]
    assert navmesh_of(house, stage.scene.bodies).path(house.entry[:2], inside) is None
    assert math.dist(stage.backend.path(house.entry[:2], inside)[-1], inside) == 0


@pytest.mark.usefixtures("habitat_pixels")
def test_houses_alive_together_draw_as_mujoco_does_from_any_thread(suite):
    shots = []
    for cell in suite.cells[:3]:
        house = suite.houses[cell.house]
        view = played(suite, cell, "mujoco")[1][0].shots[-1].view
        shots.append((Stage(house, "habitat"), stage_for(house), view))
    firsts = []
    for theirs, ours, view in shots:
        firsts.append(theirs.render(view, SIZE))
        # The lights differ, so a pixel has the same hue and only about the same brightness.
        ratios = (firsts[-1] + 1.0) / (ours.render(view, SIZE) + 1.0)
        assert np.median(np.ptp(ratios, axis=2)) < 0.03 and 0.75 < np.median(ratios) < 1.33
        assert (theirs.segment(view, SIZE).bodies == ours.segment(view, SIZE).bodies).mean() > 0.99
    del shots[0], firsts[0]
    gc.collect()
    simulators = len(context._open) - len(context._abandoned)
    newcomer = Stage(house, "habitat")
    newcomer.render(view, SIZE)
    assert len(context._open) == simulators + 1
    with ThreadPoolExecutor(1) as other:
        for (theirs, _, view), first in zip(shots, firsts, strict=True):
            assert np.array_equal(other.submit(theirs.render, view, SIZE).result(), first)


@pytest.mark.usefixtures("habitat_pixels")
def test_a_run_in_worker_processes_sends_frames_and_prints_only_its_table(cli, tmp_path):
    with Loopback(from_plan) as server:
        result = cli(
            *("run", "--sim", "habitat", "--arm", "memer", "--cells", 1, "--workers", 2),
            *("--model", "openai/test", "--base-url", server.url("openai"), "--out", "run"),
            env={"OPENAI_API_KEY": "dummy", "no_proxy": "127.0.0.1"},
        )
    frames = [Image.open(io.BytesIO(call.images[-1])) for call in server.calls]
    assert frames and all(np.std(frame) > 10 for frame in frames)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == cli("table", "run").stdout.split()
    assert not any(word in result.stderr for word in ("Renderer", "Warning", "Error", "plugin"))
    records = [json.loads(line) for line in cli("export", "run").stdout.splitlines()]
    assert {record["family"] for record in records} == {"find", "restore", "routine", "resume"}
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.usefixtures("habitat_sim")
def test_without_opengl_captions_work_and_pixels_are_refused(cli):
    no_driver = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/dev/null", "DISPLAY": ""}
    options = "run", "--sim", "habitat", "--arm", "nomem", "--family", "find", "--cells", 1
    assert cli(*options, "--out", "captions", env=no_driver).returncode == 0
    refused = cli(*options, "--observe", "pixels", "--out", "pixels", env=no_driver)
    assert refused.returncode == 1 and "Pixels need OpenGL" in refused.stderr


def test_without_habitat_the_flag_gives_the_install_steps_before_any_work(cli, without, tmp_path):
    result = cli("run", "--sim", "habitat", "--out", "run", env=without("habitat_sim"))
    assert (result.returncode, result.stdout) == (1, "")
    assert "conda install habitat-sim" in result.stderr and len(result.stderr.splitlines()) <= 4
    assert not (tmp_path / "run").exists()
