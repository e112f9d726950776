"""The probe asks every arm the same decisions, and its figures can be recounted from its traces."""

import json
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from execstate.cli import app
from execstate.core.errors import UserError
from execstate.core.messages import ProviderFault, Reply
from execstate.core.store import trace_name
from execstate.envs.certificate import certify
from execstate.experiments.probe import make_table, probe, read_results
from execstate.experiments.probe.decisions import best_accuracy
from execstate.experiments.probe.experiment import plan_probe
from execstate.experiments.probe.results import ProbedDecision
from execstate.experiments.probe.rows import rows_of
from execstate.experiments.probe.settings import ProbeSettings
from execstate.memory.arms import parse_arm
from execstate.models import builtin
from tests.loopback import Loopback, from_builtin
from tests.scripted import text_of

pytestmark = pytest.mark.usefixtures("workers_in_process")

SMALL = {"families": ["restore", "resume"], "cells": 1, "workers": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("probe") / "run"
    return probe(**SMALL, arms=["nomem", "window:k=60", "truth"], out=out).folder


@pytest.fixture(scope="module")
def job():
    return plan_probe(ProbeSettings(**SMALL, arms=["mem"])).groups[0].jobs[0]


def is_in(row, depth):
    low, _, high = row.replace("all", "0+").replace("+", "–999").partition("–")
    return int(low) <= depth <= int(high or low)


def band_of(decision):
    return rows_of(ProbedDecision(**decision))[0]


def test_the_table_recounts_from_the_decisions(folder):
    table = make_table(folder)
    for group in table.groups:
        asked = [d for r in read_results(folder) if r.arm == group.arm for d in r.decisions]
        for row, entry in group.scores.items():
            marks = [d.right for d in asked if is_in(row, d.delay)]
            assert (
                (entry.k, entry.n) == (sum(marks), table.decisions[row]) == (sum(marks), len(marks))
            )
            assert (entry.p is None) == (group.arm == "nomem")
    overall = {group.arm: group.scores["all"].value for group in table.groups}
    assert overall["nomem"] < overall["window:k=60"] == overall["truth"] == 1


def test_the_best_reader_gains_with_each_chunk_that_it_sees(folder):
    best = make_table(folder).best
    decisions = [d for result in read_results(folder) for d in result.decisions]
    assert best[0]["0"] == 1 and all(d.look_back == 0 for d in decisions if d.delay == 0)
    # A window's chunks also hold the idle ones of a call, which the delay does not count.
    assert (
        best[0]["1"] < best[1]["1"] < 1 and max(d.look_back for d in decisions if d.delay == 1) > 1
    )
    assert all(best[0][row] <= best[1][row] <= best[4][row] for row in best[0])


@pytest.mark.parametrize("chunks", [0, 1, 4])
def test_no_rule_beats_the_best_reader(job, chunks):
    certificate = certify(job.house, job.cell, job.conditions)
    points, groups = certificate.points, defaultdict(Counter)
    for point in points:
        groups[certificate.key(point, chunks)][certificate.answer(point)] += 1
    most = sum(max(answers.values()) for answers in groups.values())
    assert best_accuracy(certificate, points, chunks) == most / len(points)


@pytest.mark.parametrize("text", ['{"task_type": "done"}', "nonsense"])
def test_answers_are_marked_and_never_carried_out(job, text):
    trace = job.run(lambda r: Reply(text, "x") if r.purpose == "policy" else builtin.answer(r))
    turns, decisions = trace.summary["episode"]["turns"], trace.record["decisions"]
    assert [d["turn"] for d in decisions] == [n for n, t in enumerate(turns) if "right" in t]
    assert [d["delay"] for d in decisions] == [t["delay"] for t in turns if "right" in t]
    assert len(decisions) < len(turns) and all(turn.get("right", True) for turn in turns)
    assert [d["right"] for d in decisions] == [False] * (len(decisions) - 1) + ["done" in text]


def test_a_request_holds_nothing_of_the_oracle(job):
    """With no memory, some decisions with different right actions are asked in the same words."""
    texts = []

    def ask(request):
        texts.append(text_of(request))
        return Reply('{"task_type": "done"}', "x")

    decisions = replace(job, arm=parse_arm("nomem")).run(ask).record["decisions"]
    answers = defaultdict(set)
    for text, decision in zip(texts, decisions, strict=True):
        answers[text].add(json.dumps(decision["oracle"]))
    assert max(map(len, answers.values())) > 1


def test_a_sample_takes_from_every_band_and_writes_no_further(job):
    whole = job.run(builtin.answer).record["decisions"]
    trace = replace(job, sample=1).run(builtin.answer)
    sampled = trace.record["decisions"]
    bands = {band_of(decision) for decision in whole}
    assert sorted(band_of(decision) for decision in sampled) == sorted(bands)
    answers = {decision["turn"]: decision["answer"] for decision in whole}
    assert all(decision["answer"] == answers[decision["turn"]] for decision in sampled)
    assert len(trace.turns) == sampled[-1]["turn"] + 1


def test_a_samples_pooled_rows_weigh_each_band_as_the_whole_does(folder, tmp_path):
    sampled = make_table(probe(**SMALL, arms=["truth"], sample=1, out=tmp_path).folder)
    whole = make_table(folder, arms=["truth"])
    assert sampled.decisions["all"] < whole.decisions["all"] / 2
    for row in ("1+", "all"):
        assert sampled.groups[-1].scores[row].n == whole.decisions[row]
        assert sampled.best[0][row] == pytest.approx(whole.best[0][row], abs=0.05)


def test_a_sample_gives_a_policy_with_state_the_same_marks():
    policy = f"{Path(__file__).parents[2]}/examples/counting_policy.py:Counting"
    chosen = SMALL | {"suite": "classic", "arms": ["nomem"], "policy": policy, "feedback": True}
    job = plan_probe(ProbeSettings(**chosen)).groups[0].jobs[0]
    whole, sampled = (
        {d["turn"]: d["right"] for d in replace(job, sample=n).run(None).record["decisions"]}
        for n in (None, 2)
    )
    assert len(sampled) < len(whole) and sampled.items() <= whole.items() and all(sampled.values())


def test_a_fault_is_an_error_and_not_a_wrong_answer(job):
    def fail(request):
        raise ProviderFault("planted")

    record = job.run(fail).record
    assert (record["end"], record["error"], record["decisions"]) == ("error", "planted", [])


def test_arms_are_compared_on_shared_episodes_only_and_every_output_says_so(folder, tmp_path):
    shutil.copytree(folder, copy := tmp_path / "run")
    (copy / trace_name("hard-resume-000", "truth", 0)).unlink()
    done = CliRunner().invoke(app, ["probe", str(copy), "--json"])
    report = json.loads(done.stdout)
    [left] = [r for r in read_results(copy) if r.arm == "truth"]
    assert {group["accuracy"]["all"]["n"] for group in report["groups"]} == {len(left.decisions)}
    assert "Unfinished" in report["warnings"][0] and "1 of 2" in report["warnings"][1]
    for name in ("probe.tex", "probe-table.md", "probe-table.tex", "probe-table.csv"):
        assert "Unfinished" in (copy / name).read_text(encoding="utf-8")
    assert (copy / "probe.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(UserError, match="no episode was finished by all"):
        make_table(copy, families=["resume"])


def test_a_folder_takes_one_sample_size(folder):
    with pytest.raises(UserError, match="--sample"):
        probe(**SMALL, arms=["nomem"], sample=2, out=folder)


def test_a_paid_probe_gives_the_same_marks_and_pays_for_nothing_twice(folder, tmp_path):
    hosted = {"model": "openai/m", "observe": "captions", "input_price": 1, "output_price": 1}
    settings = SMALL | hosted | {"families": ["restore"], "arms": ["nomem"], "out": tmp_path / "r"}
    with Loopback(from_builtin) as server:
        for _ in range(2):
            probe(**settings, base_url=server.url(), max_cost=5)
    [paid] = read_results(tmp_path / "r")
    [free] = [r for r in read_results(folder) if (r.cell, r.arm) == (paid.cell, paid.arm)]
    assert [d.answer for d in paid.decisions] == [d.answer for d in free.decisions]
    assert len(server.calls) == len(paid.decisions)
    assert sorted(d.tokens for d in paid.decisions) == sorted(c.input_tokens for c in server.calls)
    assert not any(d.tokens_estimated for d in paid.decisions)
    assert all(d.tokens > 100 and d.tokens_estimated for d in free.decisions)
