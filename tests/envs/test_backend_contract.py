"""What every back end must do with a scene of bodies."""

import math
from itertools import pairwise

import numpy as np
import pytest
import shapely

from execstate.core.house import ROBOT_RADIUS
from execstate.envs import stage_for
from execstate.envs.backends import NOTHING, Body, Layout, load_backend
from execstate.envs.houses.floorplan import Footprint, grown, wall_blocks
from execstate.envs.scene.geometry import rotation
from execstate.envs.scene.view import Camera
from execstate.envs.shapes import Material, Texture, box, panel
from tests.envs.flat import FLAT

RED, BLUE, POSTER = range(3)
QUARTERS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], dtype=np.uint8)
CAMERA = Camera(0, 0, 0.5, 0, 0, math.radians(60))
SIZE = (160, 120)


@pytest.fixture(scope="module")
def backend(sim):
    quarters = Texture("quarters", QUARTERS.repeat(16, axis=0).repeat(16, axis=1))
    bodies = [
        Body("red", (box(1, 1, 1).painted(Material((0.9, 0.05, 0.05))),)),
        Body("blue", (box(0.2, 2, 1).painted(Material((0.05, 0.05, 0.9))),)),
        Body("poster", (panel(2, 2).painted(Material((1, 1, 1), quarters)),)),
    ]
    return load_backend(sim, FLAT, bodies)


def layout(*rows):
    """Each row is a body, a position and a yaw."""
    bodies, positions, yaws = zip(*rows, strict=True)
    turns = np.array([rotation(yaw) for yaw in yaws])
    return Layout(np.array(bodies), np.array(positions, dtype=float), turns)


def test_rays_meet_the_nearest_listed_body_in_its_given_pose(backend):
    eye, rays = np.array((0, 0, 0.5)), np.array([(1.0, 0, 0), (0, 1.0, 0)])
    hits = backend.cast(layout((RED, (5, 0, 0), 0), (BLUE, (3, 0, 0), 0)), eye, rays)
    assert hits.bodies.tolist() == [BLUE, NOTHING]
    assert hits.distances == pytest.approx([2.9, math.inf], abs=0.01)
    turned = backend.cast(layout((BLUE, (3, 0, 0), math.pi / 2)), eye, rays)
    assert turned.distances[0] == pytest.approx(2.0, abs=0.01)
    alone = backend.cast(layout((RED, (5, 0, 0), 0)), eye, rays)
    assert (alone.bodies[0], alone.distances[0]) == (RED, pytest.approx(4.5, abs=0.01))


def test_no_rays_give_no_hits(backend):
    hits = backend.cast(layout((RED, (5, 0, 0), 0)), np.zeros(3), np.empty((0, 3)))
    assert len(hits.bodies) == len(hits.distances) == 0


@pytest.mark.usefixtures("drawing_sim")
def test_images_follow_the_camera_model(backend):
    scene = layout((RED, (4.5, 1, 0.5), 0))
    mask = backend.segment(scene, CAMERA, SIZE) == RED
    rows, columns = np.nonzero(mask)
    focal = 60 / math.tan(CAMERA.fov / 2)
    assert mask.shape == (120, 160)
    assert (columns.min(), rows.min()) == pytest.approx(
        (80 - focal * 1.5 / 4, 60 - focal / 4), abs=1.5
    )
    red, green, blue = backend.render(scene, CAMERA, SIZE)[mask].mean(axis=0)
    assert red > 130 and max(green, blue) < 80
    looking_down = backend.segment(scene, CAMERA._replace(pitch=0.2), SIZE)
    assert np.nonzero(looking_down == RED)[0].min() < rows.min() - 10
    assert set(np.unique(looking_down)) == {NOTHING, RED}


@pytest.mark.usefixtures("drawing_sim")
def test_depth_is_metres_along_the_cameras_axis(backend):
    scene = layout((RED, (4.5, 1, 0.5), 0), (BLUE, (1, -1.2, -0.5), 0))
    depth, bodies = backend.depth(scene, CAMERA, SIZE), backend.segment(scene, CAMERA, SIZE)
    assert (depth.dtype, depth.shape) == (np.float32, (120, 160))
    assert np.array_equal(depth == 0, bodies == NOTHING)
    assert np.median(depth[bodies == RED]) == pytest.approx(4.0, abs=0.005)
    assert depth[-1, -1] == pytest.approx(0.9, abs=0.001)


@pytest.mark.usefixtures("drawing_sim")
def test_a_texture_is_upright_and_not_mirrored(backend):
    picture = backend.render(layout((POSTER, (2, 0, 0.5), math.pi)), CAMERA, SIZE)
    assert (picture[np.ix_((35, 85), (55, 105))] > 120).tolist() == (QUARTERS > 0).tolist()


@pytest.mark.usefixtures("drawing_sim")
def test_a_picture_does_not_depend_on_those_before_it(backend):
    scene = layout((RED, (4, 1, 0), 0.3))
    first = backend.render(scene, CAMERA, SIZE)
    kept = first.copy()
    backend.segment(layout((BLUE, (2, 0, 0), 0)), CAMERA._replace(fov=1.3), (66, 50))
    backend.render(layout((POSTER, (2, 0, 0), 3)), CAMERA._replace(yaw=0.2), (200, 90))
    assert np.array_equal(backend.render(scene, CAMERA, SIZE), kept)
    assert np.array_equal(first, kept)


def test_paths_join_the_sites_through_the_doorway_without_touching_anything(sim):
    solid = shapely.union_all(
        grown([*wall_blocks(FLAT.walls), *map(Footprint.under, FLAT.fixtures)], 0)
    )
    for start, goal in pairwise([FLAT.entry, *FLAT.sites.values(), FLAT.entry]):
        path = stage_for(FLAT, sim).backend.path(start[:2], goal[:2])
        assert math.dist(path[0], start[:2]) < 0.01 and math.dist(path[-1], goal[:2]) < 0.01
        assert shapely.LineString(path).distance(solid) > ROBOT_RADIUS - 0.05
