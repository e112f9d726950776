"""A figure from partial or doubtful data says so wherever it appears."""

import json

import pytest

from execstate.audit import make_table
from execstate.core import store
from execstate.core.completion import find_unfinished, note_plan, note_stop
from execstate.core.errors import UserError
from execstate.core.messages import TOO_LONG
from execstate.report import write_outputs
from tests.audit.synthetic import DONE, ERRAND, act, errand, save_run, scripted
from tests.audit.test_layouts import failing, printed, rows, shown
from tests.audit.test_outputs import pdf_text

RECORDS = failing(nomem=10, mem=10)


def flat(text):
    return " ".join(text.split())


def begun(folder, records, shard="1/1"):
    save_run(folder, records)
    (folder / "run.json").write_text(json.dumps({"sittings": [{"settings": {"shard": shard}}]}))
    names = [(r["arm"], store.trace_name(r["cell"], r["arm"], r["seed"])) for r in RECORDS]
    note_plan(folder, "episodes", names)
    return folder


def lost_as_too_long(records):
    """MEM loses the ten cells in which both arms fail."""
    error = {"end": "error", "error": f"{TOO_LONG} (HTTP 413)"}
    return [r | error if r["arm"] == "mem" and int(r["cell"][1:]) < 10 else r for r in records]


def test_every_file_says_unfinished_and_too_long(tmp_path):
    run = begun(tmp_path / "run", lost_as_too_long(RECORDS)[:-3])
    note_stop(run, "it was interrupted")
    table = make_table(run)
    paths = write_outputs(table, tmp_path / "out", layout="redo")
    texts = {
        path.name: pdf_text(path) if path.suffix == ".pdf" else path.read_text(encoding="utf-8")
        for path in paths
        if path.suffix != ".png" and "standalone" not in path.name
    }
    texts |= {"terminal": flat(printed(table)), "full": flat(printed(table, full=True))}
    for name, text in texts.items():
        assert "3 of 40 episodes are missing from run, as it was interrupted" in text, name
        assert "too long for the model in 10 episodes (MEM 10)" in text, name
    assert table.to_json()["unfinished"][0]["missing"] == {"mem": 3}


def test_a_finished_run_has_no_warning_whatever_once_stopped_it(tmp_path):
    run = begun(tmp_path / "run", RECORDS)
    note_stop(run, "it was interrupted")
    assert make_table(run).warnings() == []


def test_shards_complete_each_other_and_other_runs_do_not(tmp_path):
    first, second = (
        begun(tmp_path / "a", RECORDS[:15], "1/2"),
        begun(tmp_path / "b", RECORDS[15:], "2/2"),
    )
    assert find_unfinished([first, second]) == []
    assert "25 of 40 episodes are missing from a, as only these shards" in str(
        *find_unfinished([first])
    )
    killed, whole = begun(tmp_path / "c", RECORDS[:15]), begun(tmp_path / "d", RECORDS)
    assert "still running, or was killed" in str(*find_unfinished([killed, whole]))


def test_a_damaged_plan_is_named(tmp_path):
    [plan] = (begun(tmp_path / "run", RECORDS) / "plans").iterdir()
    plan.write_text("{")
    with pytest.raises(UserError, match=f"{plan.name}: damaged"):
        make_table(tmp_path / "run")


def test_too_long_requests_switch_to_the_cells_that_every_arm_finished():
    table = make_table(lost_as_too_long(RECORDS))
    summary = shown(table, "summary", metric="success", counts=True)
    assert list(summary.headings)[1:] == ["NoMem", "MEM!"]
    assert rows(summary) == [["restore (10)", "100% 10/10", "100% 10/10"]]
    whole = table.to_json()
    assert [g["metrics"]["success"]["value"] for g in whole["groups"]] == [0.5, 1]
    assert [g["metrics"]["success"]["value"] for g in whole["common_groups"]] == [1, 1]
    other = [r | {"error": "overloaded"} for r in lost_as_too_long(RECORDS)]
    assert rows(shown(make_table(other), "summary", counts=True))[0][2] == "50.0% 10/20"
    assert rows(shown(make_table(other, common=True), "summary", counts=True))[0][2] == "100% 10/10"


def test_unusable_replies_stand_by_each_arm(tmp_path):
    mute = scripted(ERRAND, [act("invalid")] * 3 + [DONE], arm="mem")
    summary = shown(make_table([errand(), mute]), "summary")
    assert rows(summary)[-1] == ["", "Unusable", "0.0%", "75.0%"]
    assert "Many replies were unusable (MEM 75%)" in summary.warnings[0]
    # A run also knows the writer's replies, which leave no sign in the record.
    usage = {"write": {"calls": 4, "unusable": 4}, "policy": {"calls": 4, "unusable": 0}}
    [group] = make_table(save_run(tmp_path / "run", [errand()], usage)).to_json()["groups"]
    assert group["unusable_share"] == 0.5


def test_a_metric_that_a_log_cannot_support_has_a_dash_and_the_reason():
    log = errand(format="execstate.episode/2")
    del log["plan"]
    table = make_table([log, log | {"arm": "mem"}])
    for layout in ("summary", "edit-distance"):
        found = shown(table, layout)
        assert [row[2:] for row in rows(found) if row[1].startswith("Ins")] == [["–", "–"]]
        assert "No value (–) for" in found.caption and "no reference plan" in found.caption
    entry = table.to_json()["groups"][0]["metrics"]["insertions"]
    assert (entry["value"], entry["reason"]) == (None, "the log has no reference plan")
    # These actions carry neither `holding` nor `reasoning`, so no ghost pick could show.
    ghosts = shown(table, "failure-types")
    assert ["restore", "B1 ghost pick", "–", "–", "", ""] in rows(ghosts)
    assert "no word from the policy" in ghosts.caption


def test_an_arm_with_depth_or_pose_keeps_its_mark_under_any_label():
    table = make_table([errand(), errand(arm="map", needs=["depth", "pose"])])
    found = shown(table, "redo", label="map=Ours")
    assert found.headings[-1] == "Ours§" and "Ours uses depth and pose" in found.caption


def test_a_run_with_no_finished_episode_is_said_to_be_running(tmp_path, quick_cli):
    done = quick_cli("table", begun(tmp_path / "run", []))
    assert done.returncode == 3 and "has finished yet, as it is still running" in done.stderr


def test_tokens_shown_are_the_mean_over_decisions_and_an_estimate_is_marked(tmp_path):
    run = begun(tmp_path / "run", RECORDS)
    for number, path in enumerate(sorted(store.trace_paths(run), key=lambda path: path.name)):
        earlier_release = {"usage": {"policy": {"calls": 4, "input_tokens": 2000}}}
        today = {"tokens_shown": [1000, 1, True] if number % 2 else [9000, 3, False]}
        summary = today if path.name.startswith("mem") else earlier_release
        path.write_bytes(store.Trace(store.read_lines(path, 1)[0], summary, []).to_bytes())
    table = make_table(run)
    assert "Tokens shown 500 ~2,500" in flat(printed(table, tokens=True))
    assert [group["tokens"] for group in table.to_json()["groups"]] == [500, 2500]
