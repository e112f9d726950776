"""The probe, a sweep and forks on real cells with open steps."""

from dataclasses import replace
from functools import cache

import pytest

from execstate.agent.loop import Rollout
from execstate.agent.policy import Decision
from execstate.core.errors import UserError
from execstate.core.messages import Reply
from execstate.experiments import run
from execstate.experiments.forks import fork
from execstate.experiments.probe import make_table, probe
from execstate.experiments.probe.experiment import plan_probe
from execstate.experiments.probe.settings import ProbeSettings
from execstate.experiments.recall import make_table as recall_table, recall
from execstate.experiments.sweeps import sweep
from execstate.memory.arms import parse_arm
from execstate.models import builtin
from execstate.report import print_results

pytestmark = pytest.mark.usefixtures("workers_in_process")

TINY = {"suite": "deep", "families": "restore", "cells": 1, "load": 2, "delay": 4, "workers": 1}


@cache
def job_of(**settings):
    return plan_probe(ProbeSettings(**TINY | settings)).groups[0].jobs[0]


def says_done(request):
    is_policy = request.purpose == "policy"
    return Reply('{"task_type": "done"}', "x") if is_policy else builtin.answer(request)


def played(job, turn, facts):
    """The policy's whole request at a turn, and the twins there, with no shortcut."""
    requests = []
    settings = {"seed": job.seed, "model": job.model, "conditions": job.conditions, "facts": facts}
    ask = lambda request: requests.append(request) or says_done(request)  # noqa: E731
    rollout = Rollout(job.house, job.cell, job.arm, ask=ask, **settings)
    rollout.play(lambda: Decision(rollout.world.oracle_action), turn)
    rollout.write()
    rollout.ask_policy()
    return requests[-1].parts, rollout.house_env.twins()


@pytest.mark.parametrize(
    ("arm", "expected"),
    [
        ("nomem", False),
        ("window:k=2", False),
        ("window:k=60", True),
        ("truth", True),
        ("mem", None),
    ],
)
def test_retained_is_what_whole_twin_episodes_give(arm, expected):
    job = replace(job_of(), arm=parse_arm(arm))
    decisions = job.run(says_done).record["decisions"]
    assert decisions and all(d["asks"] and d["choices"] >= 4 and d["delay"] for d in decisions)
    assert expected is None or {d["retained"] for d in decisions} == {expected}
    request, twins = played(job, turn := decisions[0]["turn"], None)
    assert len(twins) == 3
    assert decisions[0]["retained"] == all(
        played(job, turn, facts)[0] != request for facts in twins
    )


def test_a_cue_that_is_still_in_view_counts_as_retained():
    decisions = job_of(arms="nomem", delay=0, load=1).run(says_done).record["decisions"]
    assert {(d["delay"], d["retained"]) for d in decisions} == {(0, True)}


def test_retained_costs_no_call_and_is_left_out_where_it_would():
    def calls_and_retained(job):
        calls = []
        hosted = lambda r: calls.append(r) or replace(says_done(r), served_by="hosted")  # noqa: E731
        decisions = job.run(hosted).record["decisions"]
        return len(calls), {decision["retained"] for decision in decisions}

    job = replace(job_of(), model="openai/hosted")
    for arm, expected in (("window:k=60", True), ("mem", None)):
        own = replace(job, arm=parse_arm(arm))
        calls, _ = calls_and_retained(replace(own, retained=False))
        assert calls_and_retained(own) == (calls, {expected})


def test_other_decisions_are_asked_on_request_and_stay_out_of_recalled(tmp_path):
    table = make_table(
        probe(**TINY, arms=["truth"], all_decisions=True, retained=False, out=tmp_path).folder
    )
    questions = len(job_of().cell.mechanisms.questions)
    assert table.decisions["recalled"] == questions < table.decisions["others"]
    assert table.groups[0].scores["recalled"].value == 1 and table.chance["recalled"] == 0.25


def test_a_sweep_of_a_deep_dial_plots_recalled(tmp_path):
    settings = {name: value for name, value in TINY.items() if name != "delay"} | {"load": 1}
    curves = sweep(factor="delay", at=[0], arms=["truth"], out=tmp_path, **settings).curves
    assert [p.score.value for p in curves.points if p.metric == "recalled"] == [1]


FUMBLING = """
import gymnasium

class Fumbling(gymnasium.ActionWrapper):
    def action(self, action):
        env = self.unwrapped
        return {"task_type": "invalid"} if env.twins() else env.simulation.world.oracle_action
"""


def test_a_missed_open_step_is_forked_by_default(tmp_path):
    """The wrapper acts as the oracle does, but wastes the first try at each open step."""
    (tmp_path / "fumbling.py").write_text(FUMBLING)
    wrapper = f"{tmp_path}/fumbling.py:Fumbling"
    folder = run(**TINY, arms=["nomem"], wrappers=[wrapper], out=tmp_path / "run").folder
    forked = fork(folder, truth=True, repeats=1, limit=2, workers=1, out=tmp_path / "fork")
    failures = [turn for turn in forked.report.arms[0].turns if turn.failure]
    assert [(turn.failure, turn.outcome) for turn in failures] == [("missed", "repeated")] * 2
    assert {turn.situation[0] for turn in failures} == {"an open step is due"}


TRIPLES = """
from execstate.memory import Memory

class Triples(Memory):
    seen: list[str] = []

    def write(self, chunk, model):
        caption = chunk.frames[-1].caption.encode().hex()
        self.seen.append(f"({chunk.action.object_id}, on, {chunk.action.surface_id}) {caption}")

    def read(self, query, model):
        return ["\\n".join(self.seen)]
"""


def test_an_arm_that_builtin_cannot_read_gets_a_dash_the_reason_and_retained(tmp_path, capsys):
    (tmp_path / "triples.py").write_text(TRIPLES)
    own = {"arms": ["nomem", f"{tmp_path}/triples.py:Triples"], "workers": 1}
    classic = own | {"families": "find", "cells": 1}
    reports = [
        make_table(probe(**TINY | own, out=tmp_path / "probe").folder),
        recall_table(recall(**own, episodes=1, writer_action=True, out=tmp_path / "recall").folder),
        sweep(factor="slip", at=[0], **classic, out=tmp_path / "sweep").curves,
    ]
    for report in reports:
        nomem, triples = report.groups
        assert not nomem.unscored and any(entry.n for entry in nomem.scores.values())
        assert {entry.ci_low for entry in triples.scores.values()} == {None}
        print_results(report)
        assert "No score for triples:Triples: " in " ".join(capsys.readouterr().out.split())
    assert reports[0].groups[1].retained["recalled"].value > 0.5
    with pytest.raises(UserError, match="Triples is not forked"):
        fork(tmp_path / "sweep/slip-0", arms=["triples:Triples"], out=tmp_path / "fork")


def test_a_dry_run_in_pixels_needs_no_twins_and_counts_the_open_steps():
    small = {"suite": "deep", "family": "restore", "cells": 2, "load": 2, "delay": 4}
    estimate = probe(**small, model="gemini/gemini-3.6-flash", arms=["mem"], dry_run=True)
    assert estimate.dollars > 0
    assert estimate.detects.count == 8 + 5
