import math
import os
import subprocess
import sys
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
import shapely
from hypothesis import given, settings, strategies as st

from execstate.envs.houses import generate_house, house_fault
from execstate.envs.shapes.kinds import FIXTURE_KINDS, OBJECT_KINDS
from tests.houses.guarantees import assert_sound, footprint, masonry


@pytest.fixture(scope="module")
def houses():
    return [generate_house(0, index) for index in range(30)]


@settings(max_examples=25)
@given(st.integers(-(2**31), 2**31), st.integers(0, 10_000))
def test_any_house_keeps_its_promises(seed, index):
    house = generate_house(seed, index)
    assert house.id == f"house-{seed}-{index}"
    assert_sound(house)
    assert house_fault(house) is None
    assert 3 <= len(house.rooms) <= 8
    assert 25 <= len(house.objects) <= 50
    assert len({item.description for item in house.objects}) == len(house.objects)
    assert len({item.kind for item in house.objects}) < len(house.objects)
    usable = [house.fixture_by_id[name] for name in house.sites]
    roles = Counter(fixture.role for fixture in usable)
    assert roles["container"] >= 3 and roles["appliance"] >= 3 and roles["surface"] >= 8
    assert {fixture.room for fixture in usable} == set(house.room_by_id)
    assert any(house.fixture_by_id[o.home].role == "container" for o in house.objects if o.home)
    openings = Counter(opening.kind for wall in house.walls for opening in wall.openings)
    assert openings["shut door"] == 1 and openings["window"] >= 1


def test_nothing_stands_in_a_wall_or_in_other_furniture(houses):
    for house in houses[:12]:
        walls = masonry(house)
        boxes = [(fixture, footprint(fixture)) for fixture in house.fixtures]
        for fixture, box in boxes:
            assert shapely.Polygon(house.room_by_id[fixture.room].outline).contains(box)
            assert not walls.intersects(box)
        for (one, a), (other, b) in combinations(boxes, 2):
            tops = (thing.position[2] + thing.size[2] for thing in (one, other))
            level = min(tops) - max(one.position[2], other.position[2]) > 0.02
            if level and "chair" not in (one.kind, other.kind):
                assert a.intersection(b).area < 1e-4, (house.id, one.id, other.id)


def test_raised_appliances_stand_on_furniture_and_sofas_face_televisions(houses):
    for house in houses:
        for one in house.fixtures:
            if one.role == "appliance" and one.position[2] > 0:
                level = [f for f in house.fixtures if f.size[2] == one.position[2]]
                assert any(footprint(f).buffer(1e-3).contains(footprint(one)) for f in level)
        sofa, screen = house.fixture_by_id["sofa_1"], house.fixture_by_id["television_1"]
        bearing = math.atan2(*(screen.position[i] - sofa.position[i] for i in (1, 0)))
        assert math.cos(bearing - sofa.yaw) > 0.95 and math.cos(sofa.yaw - screen.yaw) < -0.99


def test_houses_vary(houses):
    assert {len(house.rooms) for house in houses} == set(range(3, 9))
    assert len({room.kind for house in houses for room in house.rooms}) == 8
    assert len({tuple(room.outline for room in house.rooms) for house in houses}) == len(houses)
    assert len({one.kind for house in houses for one in house.fixtures} & set(FIXTURE_KINDS)) > 35
    assert len({one.kind for house in houses for one in house.objects} & set(OBJECT_KINDS)) > 45


def test_numbers_in_ids_do_not_follow_the_order_of_rooms(houses):
    ascending = []
    for house in houses:
        order = list(house.room_by_id)
        for one, other in combinations([*house.fixtures, *house.objects], 2):
            if one.kind == other.kind and one.room != other.room:
                ascending.append(order.index(one.room) < order.index(other.room))
    assert len(ascending) > 500
    assert 0.43 < sum(ascending) / len(ascending) < 0.57


def test_another_process_builds_the_same_houses(houses):
    code = "from execstate.envs.houses import generate_house\n"
    code += "for index in range(5): print(generate_house(0, index).digest)"
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == [house.digest for house in houses[:5]]


@pytest.mark.parametrize("error", [-1e-13, 1e-13])
def test_a_machine_that_rounds_differently_builds_the_same_houses(houses, monkeypatch, error):
    for module, name in [*product([math, np], ["cos", "sin", "hypot"]), (math, "dist")]:
        exact = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, exact=exact: exact(*args) + error)
    assert [generate_house(0, index).digest for index in range(10)] == [
        house.digest for house in houses[:10]
    ]
