import gzip
import json
import tracemalloc

import pytest

from execstate.core.errors import UserError
from execstate.envs.houses import generate_house, read_houses
from tests.houses.thor_house import thor_house

LINE = json.dumps(thor_house()) + "\n"


def names(path):
    return [source.name for source in read_houses(path)]


def test_a_folder_gives_each_house_a_stable_name_and_passes_over_other_files(tmp_path):
    (tmp_path / "one house.json").write_text(json.dumps(thor_house(), indent=2))
    (tmp_path / "train.jsonl").write_text(LINE + "\n" + LINE)
    (tmp_path / "train.JSONL.gz").write_bytes(gzip.compress(LINE.encode()))
    (tmp_path / "pair.json").write_text(json.dumps([thor_house()] * 2))
    for name, text in {
        "README.md": "#",
        "stats.json": '{"n": 2}',
        "._a.json": "\0",
        "a.xml": "",
    }.items():
        (tmp_path / name).write_text(text)
    sources = list(read_houses(tmp_path))
    expected = ["one-house", "pair-0", "pair-1", "train-0", "train-0~2", "train-1"]
    assert [source.load().id for source in sources] == expected
    assert sources[-1].where == f"{tmp_path / 'train.jsonl'}, line 3"


def test_a_file_saved_on_windows_gives_the_same_house(tmp_path):
    path, text = tmp_path / "a.json", json.dumps(thor_house(), indent=1)
    path.write_text(text)
    clean = next(read_houses(path)).load()
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert next(read_houses(path)).load() == clean


def test_a_long_file_is_streamed(tmp_path):
    path = tmp_path / "train.jsonl.gz"
    line = json.dumps(thor_house() | {"metadata": "x" * 100_000}) + "\n"
    path.write_bytes(gzip.compress((line * 300).encode(), 1))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_houses(path)) == 300
        assert tracemalloc.get_traced_memory()[1] < 100 * len(line)
    finally:
        tracemalloc.stop()


def crossed(house):
    corners = house["rooms"][0]["floorPolygon"]
    corners[0], corners[1] = corners[1], corners[0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda h: h.pop("rooms"), "rooms: Field required"),
        (lambda h: h["objects"][1].pop("position"), r"objects\[1\].position: Field required"),
        (lambda h: h["objects"][1]["position"].update(x=float("nan")), r"position.x: .*finite"),
        (lambda h: h["objects"][1]["position"].update(x=1e9), "less than or equal to 200"),
        (lambda h: h["doors"][0].update(wall0="wall|9"), "which is not a wall"),
        (lambda h: h["doors"][0].pop("holePolygon"), "neither holePolygon nor boundingBox"),
        (lambda h: h["walls"][0].update(roomId="room|9"), "which is not a room"),
        (lambda h: h["rooms"][1].update(id="room|2"), "two rooms have the id"),
        (crossed, "crosses itself"),
        (lambda h: h.update(raw_floor_plan="kitchen | ..."), "this is a Holodeck house"),
        (lambda h: h["objects"][1].update(object_name="sofa-0"), "this is a Holodeck house"),
    ],
)
def test_a_broken_house_is_named_when_loaded_and_spares_the_others(tmp_path, damage, cause):
    broken = thor_house()
    damage(broken)
    path = tmp_path / "train.jsonl"
    path.write_text(LINE + json.dumps(broken) + "\n" + LINE)
    _, second, third = read_houses(path)
    assert third.load().id == "train-2"
    with pytest.raises(UserError, match=f"train.jsonl, line 2: .*{cause}"):
        second.load()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gone.json", None, "no such file"),
        ("empty.jsonl", "\n", "no houses here"),
        ("train.jsonl.gz", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("scene.xml", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("house.txt", LINE, "not a house file"),
        ("cut.jsonl", LINE * 2 + LINE[:99], "line 3: not valid JSON"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_holds_no_readable_houses_is_refused(tmp_path, name, text, cause):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause):
        names(tmp_path / name)


@pytest.fixture(scope="module")
def generated():
    return generate_house(0, 0)


def test_a_saved_house_comes_back_unchanged(tmp_path, generated):
    (tmp_path / "mine.json").write_text(generated.model_dump_json(indent=2))
    assert next(read_houses(tmp_path)).load() == generated


def usable(house, kind):
    return next(one for one in house["fixtures"] if one["kind"] == kind and one["site"])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda h: h["objects"][0].update(home="fridge1"), "did you mean 'fridge_1'"),
        (lambda h: h["objects"][0].update(id="floor"), "cannot be empty or 'floor'"),
        (lambda h: h["objects"][0].update(id="sofa_1"), "two things have the id 'sofa_1'"),
        (lambda h: h["objects"][0].update(room="attic"), "unknown room 'attic'"),
        (lambda h: h["objects"][0].update(color="red"), r"objects\[0\].color: Extra"),
        (lambda h: h["objects"][0].update(size=[0, 1, 1]), "must be positive"),
        (lambda h: h["objects"][0].update(position=[450, 0, 0]), "lengths are in metres"),
        (lambda h: h["rooms"][0].update(outline=[[0, 0]]), "has no area"),
        (lambda h: h["walls"][0].update(end=h["walls"][0]["start"]), "has no length"),
        (lambda h: h.update(entry=[90, 90, 0]), "does not fit at its entry"),
        (lambda h: usable(h, "sofa").update(site=[90, 90, 0]), "cannot reach the site of sofa_1"),
        (lambda h: h["fixtures"].append(usable(h, "sofa") | {"id": "b"}), "not the only .* sofa"),
    ],
)
def test_a_bad_edit_to_a_saved_house_is_explained(tmp_path, generated, edit, cause):
    fields = generated.model_dump(mode="json")
    edit(fields)
    (tmp_path / "mine.json").write_text(json.dumps(fields))
    with pytest.raises(UserError, match=f"mine.json, line 1: .*{cause}"):
        next(read_houses(tmp_path)).load()
