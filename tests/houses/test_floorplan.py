import math
import random
from itertools import pairwise

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import shortest_path

from execstate.core.house import ROBOT_RADIUS, House, Opening, Pose, Room, Wall
from execstate.envs.houses import generate_house
from execstate.envs.houses.floorplan import FloorPlan
from tests.houses.guarantees import obstacles


def length(path):
    return sum(math.dist(a, b) for a, b in pairwise(path))


def two_rooms(opening):
    rooms = [
        Room(
            id=name,
            kind=name,
            name=name,
            outline=((x, 0), (x + 4, 0), (x + 4, 4), (x, 4)),
            wall_colour="cream",
            floor="tile",
        )
        for name, x in (("west", 0), ("east", 4))
    ]
    gap = Opening(kind=opening, start=2.8, end=3.8, bottom=0, top=2.1)
    wall = Wall(room="west", start=(4, 0), end=(4, 4), openings=(gap,))
    return House(id="h", rooms=rooms, walls=[wall], fixtures=[], objects=[], entry=Pose(1, 1, 0))


def test_a_path_goes_straight_in_a_room_and_by_the_doorway_between_rooms():
    plan = FloorPlan(two_rooms("doorway"))
    assert plan.path((1, 1), (3, 2)) == [(1, 1), (3, 2)]
    assert plan.path((1, 1), (1, 1)) == [(1, 1), (1, 1)]
    path = plan.path((1, 1), (7, 1))
    crossing = shapely.LineString(path).intersection(shapely.LineString([(4, 0), (4, 4)]))
    assert crossing.y == pytest.approx(2.8 + ROBOT_RADIUS, abs=0.02)
    assert length(path) == pytest.approx(2 * math.hypot(3, 2), abs=0.1)


@pytest.mark.parametrize("opening", ["window", "shut door"])
def test_only_doorways_let_the_robot_through(opening):
    assert FloorPlan(two_rooms(opening)).free.bounds[2] < 4


def test_room_at_falls_back_on_the_nearest_room():
    plan = FloorPlan(two_rooms("doorway"))
    assert [plan.room_at(p).id for p in [(1, 1), (4.01, 3), (20, 2)]] == ["west", "east", "east"]


def test_an_end_too_near_a_wall_is_joined_by_a_short_step():
    path = FloorPlan(two_rooms("doorway")).path((0.1, 1), (7, 1))
    assert path[0] == (0.1, 1) and math.dist(*path[:2]) < 0.12 and path[-1] == (7, 1)


def test_changing_a_returned_path_does_not_change_the_next():
    plan = FloorPlan(two_rooms("doorway"))
    plan.path((1, 1), (7, 1)).clear()
    assert len(plan.path((1, 1), (7, 1))) > 2


@pytest.mark.parametrize("index", [0, 3])
def test_paths_are_clear_and_as_short_as_an_exhaustive_search_finds(index):
    house = generate_house(1, index)
    plan, solid = FloorPlan(house), obstacles(house)
    sites = [site[:2] for site in random.Random(0).sample(list(house.sites.values()), 14)]
    points = np.concatenate([sites, np.unique(shapely.get_coordinates(plan.free), axis=0)])
    one, other = np.triu_indices(len(points), 1)
    lines = shapely.linestrings(np.stack([points[one], points[other]], axis=1))
    region = plan.free.buffer(1e-3)
    shapely.prepare(region)
    graph = np.zeros((len(points), len(points)))
    graph[one, other] = shapely.length(lines) * shapely.covers(region, lines)
    best = shortest_path(graph, directed=False, indices=range(len(sites)))
    for i, start in enumerate(sites):
        for j, goal in enumerate(sites[:i]):
            path = plan.path(start, goal)
            assert shapely.LineString(path).distance(solid) >= ROBOT_RADIUS
            assert length(path) == pytest.approx(best[i, j], abs=0.01)
