"""Solid things do not pass through each other in a picture."""

import math

import numpy as np
import pytest
import shapely

from execstate.envs.houses import generate_house, read_houses
from execstate.envs.scene import robot
from execstate.envs.scene.bodies import Scene
from execstate.envs.scene.geometry import from_screen, rotation, to_local, to_world
from execstate.envs.scene.view import Camera
from execstate.envs.shapes import shape_of
from execstate.envs.shapes.kinds import OBJECT_KINDS
from tests.envs.flat import FLAT
from tests.houses.guarantees import masonry

SLACK = 0.004
"""A finger may sink this far, which is a pixel or two."""


def points_on(parts):
    corners = np.concatenate([part.vertices[part.faces] for part in parts])
    weights = np.random.default_rng(0).dirichlet((1, 1, 1), max(4000 // len(corners), 1))
    return (weights @ corners).reshape(-1, 3)


@pytest.mark.parametrize("kind", OBJECT_KINDS)
def test_the_fingers_touch_what_they_hold_and_do_not_enter_it(kind):
    item = FLAT.objects[0].model_copy(update={"kind": kind, "size": OBJECT_KINDS[kind].size})
    parts = shape_of(kind, item.size, "red").parts
    surface = points_on(parts)
    for pitch, yaw in ((0.3, None), (0.8, None), (0.6, math.pi), (0.6, math.pi / 2)):
        camera = Camera(0, 0, 1.4, 0, pitch, 1.0)
        point = robot.carry_point(camera, 0.6) if yaw is None else from_screen(camera, 0, 0, 0.9)
        gripper, gap, held = robot.full_hand(camera, point, item, parts, yaw)
        x, y, z = to_local(gripper, to_world(held.pose, surface)).T

        def depth_in(middle, half, x=x, y=y, z=z):
            return (half - abs(np.column_stack([x, y, z]) - middle)).min(axis=1).max()

        fingers = [
            depth_in((-0.029, side * (gap / 2 + 0.007), 0), (0.051, 0.007, 0.013))
            for side in (1, -1)
        ]
        assert -0.015 < max(fingers) < SLACK, (pitch, yaw)
        assert depth_in((-0.095, 0, 0), (0.02, 0.0725, 0.02)) < SLACK, (pitch, yaw)


def test_open_doors_and_drawers_stay_out_of_the_walls(thor_houses):
    houses = [generate_house(0, index) for index in range(6)]
    houses += [source.load() for source in read_houses(thor_houses / "second.json")]
    doors = 0
    for house in houses:
        scene, walls = Scene(house, plain=False), masonry(house).buffer(-0.01)
        containers = [f.id for f in house.fixtures if f.role == "container" and f.site]
        layout = scene.unfurnished(tuple((name, 1.0) for name in containers))
        for body, position, turn in zip(*layout, strict=True):
            name, _, piece = scene.bodies[body].name.partition("/")
            if name in containers and piece.startswith("door"):
                corners = np.concatenate([part.vertices for part in scene.bodies[body].parts])
                outline = shapely.MultiPoint((corners @ turn.T + position)[:, :2]).convex_hull
                is_lid = not np.allclose(turn[2], rotation(0)[2])
                assert is_lid or not outline.intersects(walls), (house.id, name)
                doors += 1
    assert doors > 50
