import gzip
import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from execstate.audit import make_table, read_episodes, record_schema
from execstate.core.errors import UserError
from execstate.core.record import Episode
from tests.audit.synthetic import (
    DONE,
    ERRAND,
    GO,
    PICK,
    PLACE,
    act,
    errand,
    experiment,
    save,
    save_run,
    scripted,
)

ROOT = Path(__file__).parents[2]
PLACE_UNIT = ERRAND["units"][0]


def edited(path, value):
    record = target = json.loads(json.dumps(errand()))
    *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
    for part in parents:
        target = target[part]
    target[last] = value
    return record


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        ("format", "execstate.episode/3", "format"),
        ("turns.1.ok", "maybe", "turns[1].ok"),
        ("turns.1.action.task_type", "grab", "turns[1].action.task_type"),
        ("sites", {"desk": [float("nan"), 0]}, "sites.desk[0]"),
        ("start.presses", {"lamp": -1}, "start.presses.lamp"),
        ("plan", [], "plan"),
        ("plan", [GO, DONE], "plan[1].task_type"),
        ("plan.1.object_id", None, "plan[1].object_id"),
        ("units", [], "units"),
        ("units", [PLACE_UNIT, PLACE_UNIT], "units[1]"),
        ("units", [PLACE_UNIT, {"kind": "hold", "object": "cup"}], "units[1]"),
        ("units.0.object", "cupp", "start.on"),
        ("end", "budget", "end"),
        ("turns", [], "end"),
        ("turns.0.action", DONE, "turns[0].action.task_type"),
        ("turns.0.action", act("invalid"), "turns[0].ok"),
        ("turns.0.action.surface_id", None, "turns[0].action.surface_id"),
        ("turns.0.state.at", "desk", "turns[0].state.at"),
        ("turns.0.state.held", "None", "turns[0].state.held"),
        ("turns.0.state.presses", {"lamp": 1}, "turns[0].state.presses"),
        ("turns.1.ok", False, "turns[1].ok"),
        ("turns.1.state.on.cup", "table", "turns[1].state.held"),
        ("turns.2.state.on.cup", "table", "turns[2].state.on"),
        ("turns.2.action.holding", "nothing", "turns[2].action.holding"),
        ("units.0.fixture", "Desk", "units"),
        ("units.0.fixture", "desk ", "units"),
        ("plan.1.object_id", "CUP", "plan"),
        ("start.on.cup", "Table", "turns"),
        ("sites", {"Desk": [0, 0]}, "sites"),
        ("Privileged", True, "Privileged"),
        ("turns.2.action.Reasoning", "I am holding it", "turns[2].action.Reasoning"),
    ],
)
def test_a_bad_record_is_named_by_file_line_and_field(tmp_path, path, value, field):
    file = save(tmp_path / "log.jsonl", [errand(cell="fine"), edited(path, value)])
    with pytest.raises(UserError) as error:
        make_table(file)
    assert str(error.value).startswith(f"{file}, line 2: {field}: ")


def test_failures_with_side_effects_are_legitimate():
    drove_there = scripted(ERRAND, [GO, PLACE])
    dropped_it = scripted(ERRAND, [GO, PICK, act("pick", "pen"), act("invalid")])
    assert drove_there["turns"][1]["state"]["at"] == "desk"
    assert dropped_it["turns"][2]["state"]["on"]["cup"] == "floor"
    assert len(list(read_episodes([drove_there, dropped_it, errand(end="error")]))) == 3


def test_ids_may_differ_in_case_where_they_are_two_things_or_a_failed_try():
    two_cups = edited("start.on.Cup", "desk")
    two_desks = edited("sites", {"desk": [0, 0], "Desk": [5, 0]})
    misspelt = scripted(ERRAND, [GO, act("pick", "Cup"), PICK])
    assert len(list(read_episodes([two_cups, two_desks, misspelt]))) == 3


def test_an_id_cut_in_the_middle_of_an_emoji_is_still_an_id():
    assert make_table(edited("start.on.pen\ud83d", "desk")).groups[0].episodes == 1


def test_every_way_of_saving_gives_the_same_table(tmp_path):
    records = list(experiment(3, arms=("nomem", "rr")))
    lines = "\ufeff" + "\r\n\r\n".join(json.dumps(r | {"mine": 1}) for r in records)
    (tmp_path / "a.JSONL.GZ").write_bytes(gzip.compress(lines.encode()))
    (tmp_path / "b.json").write_text(json.dumps(records, indent=2))
    sources = tmp_path / "a.JSONL.GZ", tmp_path / "b.json", save_run(tmp_path / "run", records)
    assert all(make_table(s).to_json() == make_table(records).to_json() for s in sources)


def test_records_on_one_line_are_told_apart(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([errand(), edited("end", "guard")]))
    with pytest.raises(UserError, match="line 1, record 2: end"):
        make_table(tmp_path / "a.json")


def test_missing_and_empty_sources(tmp_path):
    for source, cause in (
        (tmp_path / "absent.jsonl", "No such file"),
        (save(tmp_path / "empty.jsonl", []), "holds no episodes"),
        (tmp_path, "not a run folder"),
    ):
        with pytest.raises(UserError, match=cause):
            make_table(source)


def test_the_published_schema_is_current_and_checks_records():
    schema = json.loads((ROOT / "docs/episode.schema.json").read_text())
    assert schema == record_schema(), "run: execstate schema > docs/episode.schema.json"
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    assert all(validator.is_valid(record) for record in experiment(8, arms=["mem"]))
    assert not validator.is_valid(edited("units", [{"kind": "press", "fixture": "lamp"}]))
    assert not validator.is_valid(edited("end", "finished"))


def test_the_conversion_example(tmp_path):
    command = [sys.executable, "examples/convert_log.py", "examples/kitchen_log.json"]
    (tmp_path / "out.jsonl").write_bytes(subprocess.check_output(command, cwd=ROOT))
    table = make_table(tmp_path / "out.jsonl")
    nomem, summary = ({key for key, e in group.metrics.items() if e.k} for group in table.groups)
    assert {"A4", "redo_wide"} <= nomem - summary and {"B1", "B2"} <= summary - nomem
    assert "Holding was not asked: B1 reads the reasoning (English only)." in table.caption(
        "made-up"
    )


def respelt(field, old, new, **fields):
    record = errand(**fields)
    return record | {field: json.loads(json.dumps(record[field]).replace(f'"{old}"', f'"{new}"'))}


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [
        ("units", "desk", "desk_1"),
        ("units", "desk", "Desk|+01.2|00.0|-03.4"),
        ("plan", "table", "table 01"),
        ("plan", "cup", "cup0"),
    ],
)
def test_a_goal_or_plan_that_respells_an_id_is_refused(field, old, new):
    with pytest.raises(UserError) as error:
        make_table(respelt(field, old, new))
    assert f"{field}: {new!r} is in no state, but {old!r} is" in str(error.value)


def test_two_desks_are_not_one():
    sites = {"desk": [0, 0], "desk_1": [5, 0]}
    records = respelt("units", "desk", "desk_2"), respelt("units", "desk", "desk_1", sites=sites)
    assert len(list(read_episodes(records))) == 2


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_records_as_pandas_saves_them(tmp_path, missing):
    optional = [key for key, field in Episode.model_fields.items() if not field.is_required()]
    saved = dict.fromkeys(optional, missing) | errand(cell=1, house=7.0, seed=0.0)
    saved["turns"][0] |= dict.fromkeys(["scripted", "recovery", "right", "look_back"], missing)
    (episode,) = read_episodes(save(tmp_path / "frame.jsonl", [saved]))
    assert episode == Episode.model_validate(errand(cell="1", house="7"))


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.gz"])
def test_a_git_lfs_pointer_is_named(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    with pytest.raises(UserError, match=r"Git LFS pointer.*git lfs pull"):
        make_table(tmp_path / name)


@pytest.mark.parametrize(("field", "old"), [("units", "desk"), ("plan", "cup"), ("plan", "table")])
def test_an_id_that_no_episode_shows_is_a_warning(field, old):
    def warns(*records):
        return f"'x17' is in no state, but {old!r} is" in json.dumps(make_table(records).to_json())

    elsewhere = edited("start.on.x17", "desk") | {"cell": "other"}
    assert warns(respelt(field, old, "x17"))
    assert not warns(respelt(field, old, "x17"), elsewhere)


def test_format_1_still_ignores_keys_of_its_own_that_format_2_now_has():
    record = edited("turns.0.observation", {"rgb": "0.png"}) | {"partial": [0.5]}
    record["turns"][1] |= {"Observation": "A cup.", "right": "arm"}
    record["turns"][2]["action"]["name"] = 3
    assert list(read_episodes(record)) == list(read_episodes(errand()))
    with pytest.raises(UserError, match=r"turns\[0\].observation"):
        make_table(record | {"format": "execstate.episode/2"})
