import json
import math

import pytest
import shapely

from execstate.envs.houses import house_fault, read_houses
from execstate.envs.houses.floorplan import FloorPlan
from execstate.envs.houses.procthor import convert_procthor
from execstate.envs.houses.thor import assets, kind_of
from tests.houses.guarantees import assert_sound, footprint, masonry
from tests.houses.thor_house import thing, thor_house
from tests.outside import outside

OBJAVERSE = "0123456789abcdef0123456789abcdef"


def by_source(house):
    return {one.source: one for one in (*house.fixtures, *house.objects)}


@pytest.fixture(scope="module")
def house():
    return convert_procthor("h", thor_house())


@pytest.fixture(scope="module", params=[None, *outside("houses")])
def folder(request, thor_houses):
    return request.param or thor_houses


@pytest.fixture(scope="module")
def real(folder):
    return {source.name: source.load() for source in read_houses(folder)}


def named(houses, ending):
    (house,) = (house for name, house in houses.items() if name.endswith(ending))
    return house


def test_rooms_doors_and_headings_carry_over(house):
    assert_sound(house)
    assert [room.name for room in house.rooms] == ["kitchen", "living room"]
    holes = [
        (
            wall.room,
            gap.kind,
            shapely.LineString([wall.start, wall.end]).interpolate(gap.start + 0.5),
        )
        for wall in house.walls
        for gap in wall.openings
    ]
    assert sorted((room, kind, middle.x, middle.y) for room, kind, middle in holes) == [
        ("kitchen", "doorway", 5, 4),
        ("kitchen", "shut door", 4, 0),
        ("living_room", "doorway", 5, 4),
    ]
    fridge = by_source(house)["2|1"]
    assert (fridge.yaw, fridge.size, fridge.position[2]) == (0, (0.724, 1.013, 1.967), 0)


def test_open_plan_rooms_join_without_a_door():
    house = convert_procthor("h", thor_house(open_plan=True))
    assert FloorPlan(house).path((4, 2), (6, 2)) == [(4, 2), (6, 2)]
    assert "dresser_1" in house.sites and "fridge_1" in house.sites


def test_an_l_counter_becomes_two_runs_that_share_out_its_objects(house):
    things = by_source(house)
    back, arm = (
        house.fixture_by_id[things[name].home] for name in ("small|2|1", "Bowl|surface|2|3")
    )
    assert (back.size[:2], arm.size[:2]) == ((0.61, 2.439), (0.61, 1.219))
    assert math.sin(back.yaw) == pytest.approx(-1) and arm.yaw == 0
    assert FloorPlan(house).free.contains(shapely.Point(1.5, 3.6))
    assert things["small|2|2"].position[2] == back.size[2] and things["small|2|2"].site


def test_only_what_is_inside_a_container_has_it_as_home(house):
    things = by_source(house)
    assert [things[name].home for name in ("small|2|4", "small|3|1", "small|3|2")] == [
        "fridge_1",
        "dresser_1",
        None,
    ]


def test_things_make_room_for_the_thickness_of_walls(house):
    assert not any(masonry(house).intersects(footprint(one)) for one in house.fixtures)


def test_assets_missing_from_the_size_table():
    fields = thor_house()
    on_bench = [
        thing("ObjaRubberDuck|3|8", OBJAVERSE, (7.4, 0.56, 4.6)),
        thing("small|3|9", OBJAVERSE, (6.8, 0.55, 4.6), objectType="CellPhone"),
        thing("small|3|10", "Mug_999", (7.1, 0.55, 4.6)),
        thing("small|3|11", OBJAVERSE, (7.0, 0.55, 4.7)),
    ]
    fields["objects"].append(
        thing("3|7", OBJAVERSE, (7, 0.25, 4.65), 180, on_bench, objectType="PianoBench")
    )
    house = convert_procthor("h", fields)
    assert_sound(house)
    bench = house.fixture_by_id["piano_bench_1"]
    assert (bench.role, bench.size[2]) == ("surface", 0.5)
    kinds = {item.kind for item in house.objects if item.home == bench.id}
    assert kinds == {"rubber duck", "phone", "mug", "object"}


def test_furniture_in_a_room_with_no_way_in_is_scenery():
    fields = thor_house()
    fields["doors"].pop()
    house = convert_procthor("h", fields)
    assert_sound(house)
    assert len({house.fixture_by_id[name].room for name in house.sites}) == 1


def test_more_look_alikes_than_colours_leaves_the_usable_ones_distinct():
    fields = thor_house()
    fields["objects"] += [
        thing(f"3|{9 + i}", "Stool_1_1", (5.4 + 0.45 * i, 0.38, 4.7), 180) for i in range(8)
    ]
    house = convert_procthor("h", fields)
    assert_sound(house)
    assert any(name.startswith("stool") for name in house.sites)


@pytest.mark.parametrize(
    ("category", "kind"),
    [("ArmChair", "armchair"), ("TVStand", "tv stand"), ("CD", "cd"), ("RoomDecor", "room decor")],
)
def test_categories_become_kinds(category, kind):
    assert kind_of(category) == kind


def test_whole_houses_are_sound_and_usable(real, folder):
    assert len(real) == len(list(folder.glob("*.json")))
    for house in real.values():
        assert_sound(house)
        assert house_fault(house) is None
        if house.objects:
            usable = [house.fixture_by_id[name] for name in house.sites]
            assert {one.role for one in usable} == {"surface", "container", "appliance"}
            assert sum(item.home is not None for item in house.objects) > len(house.objects) / 2
            free = FloorPlan(house).free
            assert all(free.intersects(shapely.Polygon(room.outline)) for room in house.rooms)
    assert named(real, "no_objects").objects == ()


def test_whole_houses_keep_everything_but_taps_near_where_it_was(real, folder):
    def descend(things):
        for one in things:
            yield one
            yield from descend(one.get("children", []))

    for name, house in real.items():
        fields = json.loads((folder / f"{name}.json").read_text())
        kept = [
            t for t in descend(fields["objects"]) if assets()[t["assetId"]].category != "Faucet"
        ]
        things = by_source(house)
        assert set(things) == {one["id"] for one in kept}
        for one in fields["objects"]:
            if not one["assetId"].startswith("Countertop"):
                was = one["position"]["x"], one["position"]["z"]
                assert math.dist(was, things[one["id"]].position[:2]) < 0.22


def test_both_schemas_of_one_house_give_the_same_building(real):
    old, new = named(real, "schema001"), named(real, "schema100")
    assert old.walls == new.walls and old.entry == new.entry
    assert {(f.source, f.position, f.site) for f in old.fixtures} == {
        (f.source, f.position, f.site) for f in new.fixtures
    }
