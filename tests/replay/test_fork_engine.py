"""Forks through the real engine, on causes that were planted."""

import json
import os
import shutil
from collections import Counter

import pytest

from execstate.agent.loop import run_episode
from execstate.audit import make_table, read_episodes
from execstate.core import store
from execstate.core.cell import Cell
from execstate.core.errors import UserError
from execstate.core.record import Unit
from execstate.experiments import run
from execstate.experiments.forks import fork, fork_report, print_fork_report, stored_memory
from execstate.experiments.forks.choosing import choose_points
from execstate.experiments.forks.settings import ForkSettings
from execstate.oracle_plan import Suite, build_suite, save_suite
from execstate.oracle_plan.planner import make_plan
from execstate.runs import cost_report, open_run
from tests.loopback import Loopback, from_builtin
from tests.scripted import ScriptedPolicy

pytestmark = pytest.mark.usefixtures("workers_in_process")

PLANTED = '''
from execstate.memory import Memory

class Planted(Memory):
    """A faithful log, but for one thing: it writes each press down twice."""
    lines: list[str] = []

    def write(self, chunk, model):
        self.lines.append(f"Done: {chunk.action_in_words}.")
        if chunk.action.task_type == "press":
            self.lines.append(f"Surely: {chunk.action_in_words}.")

    def read(self, query, model):
        return [f"{line}\\n" for line in self.lines]
'''
ARM = "planted:Planted"
CELLS = 12
PRICES = {"input_price": 1, "output_price": 1, "max_output_tokens": 100}
ONE_TURN = {"cell": "press-00", "arm": ARM, "turn": 2}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the planted arm, and cells that press one button twice."""
    folder = tmp_path_factory.mktemp("forks")
    built, cells = build_suite(["find"], 7), []
    for model in (built.cells * 2)[:CELLS]:
        house = built.houses[model.house]
        buttons = [name for name in house.sites if house.fixture_by_id[name].role == "appliance"]
        button = next(name for name in buttons if name != model.start.at)
        units = [Unit(kind="press", fixture=button, count=2)]
        plan = make_plan(house, model.start, units)
        fields = {"id": f"press-{len(cells):02}", "units": units, "plan": plan, "ordered": False}
        cells.append(Cell(**dict(model) | fields))
    save_suite(Suite(built.houses, cells), folder / "suite")
    (folder / "planted.py").write_text(PLANTED)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("no_proxy", "127.0.0.1")
        for name in [name for name in os.environ if name.startswith("OPENAI_")]:
            patch.delenv(name)
        yield folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def planted(home):
    arms = [ARM, "actionlog"]
    return run(suite=home / "suite", arms=arms, slip=0, workers=1, out=home / "planted").folder


@pytest.fixture(scope="module")
def forked(planted):
    before = contents(planted)
    changes = {"blank": True, "truth": True, "told": True, "replace": "Surely:=>Not:"}
    result = fork(planted, workers=1, **changes)
    assert contents(planted) == before
    return result


def never_presses(call):
    """Model `stubborn` says done where any other would press, whatever its memory says."""
    reply = json.loads(from_builtin(call))
    gives_up = call.model == "stubborn" and reply.get("task_type") == "press"
    return reply | {"task_type": "done"} if gives_up else reply


@pytest.fixture(scope="module")
def server(home):
    with Loopback(never_presses) as running:
        yield running


@pytest.fixture(scope="module")
def stubborn(home, server):
    hosted = {"model": "openai/stubborn", "base_url": server.url(), "observe": "captions"}
    settings = {"suite": home / "suite", "arms": "mem", "slip": 0, "temperature": 0.5}
    return run(**hosted, **PRICES, **settings, workers=1, out=home / "stubborn").folder


def test_a_planted_false_belief_is_blamed_on_the_memory(forked):
    report = forked.report
    [arm] = report.arms
    assert (arm.arm, arm.failures, arm.healthy) == (ARM, {"B2": CELLS}, CELLS)
    cured = {entry.intervention: entry.failures.shares["cured"].k for entry in arm.entries}
    assert cured["control"] == cured["told"] == 0
    assert cured["truth"] == cured["Surely:=>Not:"] == 3 * CELLS
    assert 0 < cured["blank"] < 3 * CELLS
    assert report.entry(ARM, "truth").failures.p == 2 / 2**CELLS, "repeats add no evidence"
    assert report.entry(ARM, "truth").healthy.shares["broken"].k == 0
    assert arm.verdict.cause == "memory"
    assert "A blank memory breaks healthy turns" in arm.verdict.text


def test_a_policy_that_errs_whatever_its_memory_says_is_not(stubborn, server):
    server.calls.clear()
    result = fork(stubborn, base_url=server.url(), repeats=1, workers=1)
    [arm] = result.report.arms
    assert [entry.failures.shares["repeated"].k for entry in arm.entries] == [CELLS] * 4
    assert arm.verdict.cause == "policy"
    assert "no evidence about VLMs" not in " ".join(result.report.notes())

    assert len(server.calls) == result.outcomes[0].total == len(store.trace_paths(result.folder))
    assert {(call.model, call.body["temperature"]) for call in server.calls} == {("stubborn", 0.5)}
    costs = cost_report(result.folder)
    assert set(costs.arms) == {f"mem, {entry.intervention}" for entry in arm.entries}
    assert sum(row.total.cost for row in costs.arms.values()) == pytest.approx(costs.paid)

    server.calls.clear()
    fewer = fork(stubborn, base_url=server.url(), repeats=1, truth=True, limit=2)
    assert fewer.folder == result.folder
    assert not server.calls
    assert [entry.failures.turns for entry in fewer.report.entries] == [2, 2]


def test_two_models_share_one_cap_and_one_report(stubborn, server, tmp_path):
    settings = {"model": "openai/better", "base_url": server.url(), "out": tmp_path / "f"}
    settings |= {
        "repeats": 1,
        "workers": 1,
        "limit": 8,
        "concurrency": 1,
        **PRICES,
        "input_price": 2,
    }
    with pytest.raises(UserError, match="give it as --original-base-url"):
        fork(stubborn, **settings)
    settings["original_base_url"] = server.url()
    fork(stubborn, **settings, dry_run=True)
    assert not settings["out"].exists()

    def paid():
        prices = {"stubborn": 1, "better": 2}
        return sum((c.input_tokens * prices[c.model] + 50) / 1e6 for c in server.calls)

    server.calls.clear()
    capped = fork(stubborn, **settings, max_cost=0.06)
    assert capped.outcomes[0].capped
    assert paid() <= 0.06
    assert Counter(call.model for call in server.calls)["better"] >= 2

    report = fork(stubborn, **settings, max_cost=1).report
    assert Counter(call.model for call in server.calls) == {"stubborn": 16, "better": 16}
    control, other = report.entries
    assert (report.model, other.intervention) == (
        "openai/stubborn",
        "model openai/better,max_output_tokens=100",
    )
    assert control.failures.shares["cured"].k == 0
    assert other.failures.shares["cured"].k == 8
    assert "The model matters" in report.arms[0].verdict.text
    assert cost_report(settings["out"]).paid == pytest.approx(
        sum(row.total.cost for row in cost_report(settings["out"]).arms.values())
    )
    assert fork_report(settings["out"]).to_json() == report.to_json()
    stored = ForkSettings(original_base_url="http://127.0.0.1/a-secret-token").to_json()
    assert "secret" not in json.dumps(stored)


def test_the_report_lists_the_traces_behind_each_share(forked, capsys):
    report = json.loads(json.dumps(fork_report(forked.folder).to_json()))
    assert report == json.loads(json.dumps(forked.report.to_json()))
    for entry in report["entries"]:
        for outcome in ("cured", "repeated", "swapped"):
            share = entry["failures"][outcome]
            assert len(share["traces"]) == share["k"]
            for name in share["traces"]:
                fields = store.read_lines(forked.folder / name, 2)[1]["fork"]
                found = fields["intervention"], fields["outcome"], fields["turn"]
                assert found == (entry["intervention"], outcome, 2)
    print_fork_report(forked.report)
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 100
    assert "no evidence about VLMs" in text
    assert f"100% {3 * CELLS}/{3 * CELLS}" in text


def test_forks_make_no_table_even_when_exported(forked):
    for source in (forked.folder, list(read_episodes(forked.folder))):
        with pytest.raises(UserError, match="execstate fork"):
            make_table(source)


def test_healthy_turns_are_alike_and_a_larger_limit_keeps_the_smaller(planted):
    def chosen(**settings):
        points, _ = choose_points(open_run(planted), ForkSettings(**settings))
        return {(point.cell.id, point.turn, point.situation[:2]) for point in points}

    assert {(turn, kind) for _, turn, kind in chosen()} == {
        (turn, ("press is due", "hand empty")) for turn in (1, 2)
    }
    assert {turn for _, turn, _ in chosen(to_end=True)} == {2}, "no episode of it went well"
    assert len(chosen(limit=3)) == 6
    assert chosen(limit=3) < chosen(limit=5)
    assert chosen(limit=3) != chosen(limit=3, limit_seed=1)


def test_one_turn_is_edited_from_the_command_line(planted, quick_cli, tmp_path):
    state = stored_memory(planted, **ONE_TURN)
    assert state["lines"].pop().startswith("Surely: press")
    text = json.dumps(state, indent=2).replace("\n", "\r\n")
    (tmp_path / "[b]mended.json").write_text(text, encoding="utf-8-sig")
    turn = ["--cell", "PRESS-00", "--arm", ARM, "--turn", 2]
    done = quick_cli("fork", planted, *turn, "--edit", "[b]mended.json", "--to-end", "--out", "f")
    assert done.returncode == 0, done.stderr
    assert "control: 3 × done, repeated" in done.stdout
    assert "[b]mended.json (" in done.stdout
    assert "): 3 × press(" in done.stdout
    assert "No cause can be shown from 1 cell" in done.stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"failure": "C1"}, "--failure: 'C1' is not one of A1"),
        ({"failure": "b1"}, r"shows B1; --failure can take B2 \(12\)"),
        ({"arm": "actionlog"}, "no other failure either"),
        ({"cell": "pres-00"}, "did you mean 'press-00'"),
        ({"turn": 1, "cell": "press-00"}, "2 fit: give --arm"),
        (ONE_TURN | {"turn": 3}, "turns 0 to 2, and no turn 3"),
        (ONE_TURN | {"limit": 3}, "takes no --failure, --first-error or --limit"),
        ({"replace": "Surely"}, "is not OLD=>NEW"),
        ({"replace": "absent=>x"}, "would change nothing"),
        ({"option": "now=false"}, "options are none"),
        ({"option": "now"}, "is not NAME=VALUE"),
        ({"edit": '{"line": []}'}, "no field 'line' .did you mean 'lines'"),
        ({"edit": '{"lines": [1]}'}, r"edit.json: not a memory of arm .*lines\[0\]"),
        ({"edit": '{"lines":\n[}'}, "edit.json, line 1: not valid JSON"),
        ({"edit": "{} {}"}, "must hold one JSON object"),
        ({"out": "planted/forks"}, "inside the run"),
        ({"out": "planted"}, "inside the run"),
        ({"thinking": "high"}, "builtin takes no --thinking"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(planted, home, tmp_path, settings, message):
    if "edit" in settings:
        (tmp_path / "edit.json").write_text(settings["edit"])
        settings = {"edit": tmp_path / "edit.json"}
    with pytest.raises(UserError, match=message):
        fork(planted, **{"out": tmp_path / "f"} | settings)
    assert not (tmp_path / "f").exists()
    assert not (planted / "forks").exists()


def test_a_folder_takes_the_forks_of_one_run_and_is_not_forked_itself(planted, forked):
    with pytest.raises(UserError, match="--to-end was false, now true"):
        fork(planted, to_end=True, out=forked.folder)
    with pytest.raises(UserError, match="fork takes a run"):
        fork(forked.folder)
    with pytest.raises(UserError, match="holds no forks"):
        fork_report(planted)


def rewrite(copy, actions):
    """Put a scripted episode in the place of one."""
    cell = next(cell for cell in copy.suite.cells if cell.id == "press-00")
    policy = ScriptedPolicy(*actions(*cell.plan[:2]))
    scene = copy.suite.houses[cell.house], cell, copy.arm(ARM)
    trace = run_episode(*scene, seed=0, model="builtin", conditions=copy.conditions, ask=policy)
    (copy.folder / store.trace_name(cell.id, ARM, 0)).write_bytes(trace.to_bytes())


def test_a_failure_beyond_repair_is_counted_and_not_guessed_at(planted, tmp_path):
    copy = open_run(shutil.copytree(planted, tmp_path / "run"))
    rewrite(copy, lambda go, press: [go, press, press, press, press])

    points, left_out = choose_points(copy, ForkSettings(failure="A3"))
    assert [point.turn for point in points if point.failures] == [3]
    assert [(m.turn, m.beyond_repair) for m in left_out] == [(4, "a button was pressed too often")]
    assert not any(point.erred_before for point in points) and left_out[0].erred_before
    with pytest.raises(UserError, match="beyond repair before turn 5"):
        fork(copy.folder, **ONE_TURN | {"turn": 5})


def test_the_first_error_of_a_failing_episode_can_be_forked(planted, tmp_path):
    copy = open_run(shutil.copytree(planted, tmp_path / "run"))
    rewrite(copy, lambda go, press: [press, go, press])

    def forked_at(**settings):
        points, _ = choose_points(copy, ForkSettings(cell="press-00", **settings))
        return points[0].turn, points[0].failures, points[0].erred_before

    assert forked_at() == (3, ("B2",), True)
    assert forked_at(first_error=True) == (0, ("other",), False)


def test_turns_keep_their_numbers_after_those_that_the_world_took(tmp_path):
    hard = {"suite": "hard", "families": ["restore"], "cells": 1, "workers": 1}
    folder = run(**hard, arms=["truth"], out=tmp_path / "run").folder
    [path] = store.trace_paths(folder)
    turns = store.read_trace(path).record["turns"]
    scripted = [number for number, turn in enumerate(turns) if turn.get("scripted")]
    for turn in (scripted[-1] + 1, len(turns) - 1):
        result = fork(folder, turn=turn, blank=True, repeats=1, workers=1, out=tmp_path / str(turn))
        assert turn in {one.turn for one in result.report.arms[0].turns}
    with pytest.raises(UserError, match=f"the world took turn {scripted[0]}"):
        fork(folder, turn=scripted[0], out=tmp_path / "never")
