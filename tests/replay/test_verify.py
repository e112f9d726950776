import shutil

import pytest

from execstate import experiments, replay
from execstate.core import store
from execstate.core.errors import UserError
from execstate.experiments import probe
from execstate.runs.workers import parallel
from tests.replay.editing import edited

ONE = replay.Selection(cells=["restore-000"], arms=["mem"])


def test_an_untouched_run_verifies_with_nothing_left_unchecked(plain_run, quick_cli):
    turns = sum(len(store.read_trace(path).turns) for path in store.trace_paths(plain_run))
    result = quick_cli("replay", plain_run, "--verify")
    assert result.returncode == 0
    assert result.stdout.splitlines() == [
        f"Verified 4 episodes, {turns} turns: re-execution gives what the traces hold."
    ]


@pytest.mark.parametrize(
    ("where", "value", "turn", "field"),
    [
        ("record turns 0 ok", False, 0, "ok"),
        ("record turns 0 right", True, 0, "right"),
        ("record turns 1 state at", "nowhere", 1, "state.at"),
        ("record turns 1 action holding", "mug_9", 1, "action.holding"),
        ("record turns 2 action reasoning", "Improved.", 2, "action.reasoning"),
        ("record turns 0 action surface_id", "sofa_9", 0, "action.surface_id"),
        ("record instruction", "Do less.", None, "instruction"),
        ("record plan 0 surface_id", "sofa_9", None, "plan[0].surface_id"),
        ("record units 0 fixture", "sofa_9", None, "units[0].fixture"),
        ("record start at", "sofa_9", None, "start.at"),
        ("record conditions slip", 0.5, None, "conditions.slip"),
        ("record model", "gemini/other", None, "model"),
        ("summary start caption", "Room: attic", None, "start.caption"),
        ("summary usage policy calls", 1, None, "usage.policy.calls"),
        ("turns 0 slipped", True, 0, "slipped"),
        ("turns 0 reached 0", True, 0, "reached[0]"),
        ("turns 0 path 0 0", 99.0, 0, "path[0][0]"),
        ("turns 2 frames 1 caption", "Room: attic", 2, "frames[1].caption"),
        ("turns 2 frames 3 id", "abc", 2, "frames[3].id"),
        ("turns 2 frames 0 view gap", 9.0, 2, "frames[0].view.gap"),
        ("turns 2 memory summary", "All done.", 2, "memory.summary"),
        ("turns 2 shown 0", "All done.", 2, "shown[0]"),
        ("turns 2 calls 1 request system", "Cheat.", 2, "calls[1].request.system"),
        ("turns 0 calls 0 reply text", '{"task_type": "done"}', 0, "action.task_type"),
        ("turns 1 calls", [], 1, "action"),
    ],
)
def test_each_kind_of_edit_is_named(run_copy, where, value, turn, field):
    part, *steps, last = (int(step) if step.isdigit() else step for step in where.split())
    with edited(run_copy) as trace:
        holder = getattr(trace, part)
        for step in steps:
            holder = holder[step]
        holder[last] = value
    (difference,) = replay.verify(run_copy, ONE).differences
    assert (difference.turn, difference.field) == (turn, field)


@pytest.mark.parametrize("end", ["guard", "error"])
def test_a_changed_ending_is_caught(run_copy, end):
    with edited(run_copy) as trace:
        trace.record["end"] = end
    assert [d.field for d in replay.verify(run_copy).differences] == ["end"]


@pytest.mark.parametrize(("lines_too", "field"), [(False, "turns"), (True, "end")])
def test_a_removed_turn_is_caught(run_copy, lines_too, field):
    with edited(run_copy) as trace:
        trace.record["turns"].pop()
        if lines_too:
            trace.turns.pop()
    assert [d.field for d in replay.verify(run_copy).differences] == [field]


def test_an_episode_cut_short_by_a_fault_verifies(run_copy):
    with edited(run_copy) as trace:
        del trace.record["turns"][2:], trace.turns[2:]
        trace.record.update(end="error", error="the provider was down")
    assert replay.verify(run_copy).differences == []


def test_a_trace_passed_off_as_another_arms_is_caught(run_copy):
    names = [run_copy / store.trace_name("restore-000", arm, 0) for arm in ("mem", "nomem")]
    shutil.copy(*names)
    assert [d.field for d in replay.verify(run_copy).differences] == ["cell, arm or seed"]


def test_an_edited_suite_is_caught(run_copy):
    cells = run_copy / "suite" / "cells.jsonl"
    cells.write_text(cells.read_text().replace('"instruction": "', '"instruction": "Hurry. '))
    assert {d.field for d in replay.verify(run_copy).differences} == {"cell"}


def test_the_command_fails_and_names_episode_turn_and_field(run_copy, quick_cli):
    with edited(run_copy) as trace:
        trace.record["turns"][1]["state"]["at"] = "nowhere"
        trace.record["turns"][2]["state"]["at"] = "nowhere"
    result = quick_cli("replay", run_copy, "--verify")
    assert (result.returncode, result.stdout) == (1, "")
    first, second = result.stderr.splitlines()
    assert 'cell restore-000, arm mem, seed 0, turn 1: state.at is "nowhere"' in first
    assert second.startswith("1 of 4 episodes did not match")


def test_stored_pictures_are_checked(pixel_run, tmp_path):
    run = shutil.copytree(pixel_run, tmp_path / "run")
    assert replay.verify(run).differences == []
    frames = store.read_trace(run / store.trace_name("restore-000", "mem", 0)).turns[0]["frames"]
    shutil.copy(*(store.frame_path(run, frames[index]["id"]) for index in (2, 3)))
    (difference,) = replay.verify(run, ONE).differences
    assert (difference.turn, difference.field) == (0, "frames[3]")


def test_a_probe_verifies_and_an_edited_answer_is_caught(tmp_path):
    cell = {"families": ["restore"], "cells": 1, "suite": "classic", "sample": 2}
    probe.probe(**cell, arms=["mem"], workers=1, out=tmp_path / "probe")
    checked = replay.verify(tmp_path / "probe")
    assert (checked.episodes, checked.differences, checked.notes) == (1, [], [])
    edits = {
        "right": lambda decisions: decisions[1].update(right=not decisions[1]["right"]),
        "answer.reasoning": lambda decisions: decisions[1]["answer"].update(reasoning="Better."),
        "delay": lambda decisions: decisions[1].update(delay=40),
        "shown[0]": lambda decisions: decisions.pop(1),
    }
    for field, edit in edits.items():
        copy = shutil.copytree(tmp_path / "probe", tmp_path / field)
        with edited(copy) as trace:
            turn = trace.record["decisions"][1]["turn"]
            edit(trace.record["decisions"])
        assert [(d.turn, d.field) for d in replay.verify(copy).differences] == [(turn, field)]


DIARY = """
from execstate.memory import Memory

class Diary(Memory):
    chunks: int = 0

    def write(self, chunk, client):
        self.chunks += 1

    def read(self, query, client):
        return [f"{self.chunks} chunks"]
"""


def test_a_users_arm_is_checked_only_on_request(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "diary.py").write_text(DIARY)
    run = tmp_path / "run"
    experiments.run(families=["restore"], cells=1, arms=["diary:Diary"], workers=1, out=run)
    (tmp_path / "diary.py").unlink()
    assert replay.verify(run, run_code=True).differences == []
    assert "runs the code that is stored" in capsys.readouterr().err
    with edited(run, arm="diary:Diary") as trace:
        trace.turns[1]["memory"]["chunks"] = 7
    unchecked = replay.verify(run)
    assert not unchecked.differences and "needs --run-code" in unchecked.notes[0]
    assert [d.field for d in replay.verify(run, run_code=True).differences] == ["memory.chunks"]


def test_workers_keep_the_order_and_pass_on_a_users_error(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "ITEMS_WORTH_A_WORKER", 1)
    assert parallel.parallel_map(abs, range(-5, 0), "numbers") == [5, 4, 3, 2, 1]
    with pytest.raises(UserError, match="not a run folder"):
        parallel.parallel_map(store.trace_paths, [tmp_path] * 2, "folders")
