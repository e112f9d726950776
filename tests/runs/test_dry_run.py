"""The dry run, held against what a server then bills."""

import json
import re
from dataclasses import replace

import pytest

from execstate.experiments.episodes import plan_run, run
from execstate.experiments.probe.experiment import plan_probe
from execstate.experiments.probe.settings import ProbeSettings
from execstate.oracle_plan import load_suite
from execstate.oracle_plan.deep.cells import DEPTHS
from execstate.runs import cost_report, estimate, print_costs, print_estimate
from execstate.runs.settings import RunSettings
from tests.loopback import Call, from_builtin

pytestmark = pytest.mark.usefixtures("workers_in_process")

PRICES = {"input_price": 2, "output_price": 10, "cached_price": 0.2}


@pytest.fixture
def hosted(server, small_suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.answer = from_builtin
    model = {"model": "openai/gpt-5.6", "base_url": server.url()}
    chosen = {"suite": small_suite, "families": "restore", "workers": 1, "observe": "captions"}
    return model | chosen | PRICES | {"thinking": "none"}


@pytest.mark.parametrize("batch", [False, True])
def test_each_saving_is_on_the_servers_bill(server, hosted, tmp_path, monkeypatch, capsys, batch):
    # This server is told to count the schema, and to cache, as the provider does.
    counted = Call.input_tokens.fget
    monkeypatch.setattr(
        Call, "input_tokens", property(lambda c: counted(c) + len(str(c.schema)) // 4)
    )
    server.output_tokens, server.least_cached_tokens = 100, 10**9 if batch else 1024
    foretold = run(**hosted, batch=batch, dry_run=True)
    assert server.calls == [] and list(tmp_path.iterdir()) == []

    report = cost_report(run(**hosted, batch=batch).folder)
    billed = server.bill(*PRICES.values())
    assert report.paid == pytest.approx(billed)
    assert foretold.dollars == pytest.approx(billed, rel=0.06)
    assert (
        foretold.to_json()["calls"]
        == server.replies
        == foretold.total.calls - foretold.shared_calls
    )
    assert {name: arm.total.calls for name, arm in report.arms.items()} == {
        name: arm.calls for name, arm in foretold.arms.items()
    }
    alone = sum(2 * a.total.input_tokens + 10 * a.total.output_tokens for a in report.arms.values())
    once = sum(2 * used.input + 10 * used.output for used in server.billed)
    assert foretold.savings["shared_replies"] == pytest.approx((alone - once) / 1e6, rel=0.06)
    assert sum(foretold.parts.values()) == pytest.approx(foretold.total.cost)
    if batch:
        assert foretold.savings["batch"] == pytest.approx(foretold.dollars)
        assert foretold.waves.expected == len(server.batches.jobs) < foretold.waves.most
        assert foretold.waves.worst_case_hours == 24 * foretold.waves.most
    else:
        assert foretold.savings["cache"] == pytest.approx(once / 1e6 - billed, rel=0.06)
        assert foretold.savings["cache"] > 0
    assert run(**hosted, dry_run=True).total.jobs == 0

    print_estimate(foretold)
    print_costs(report)
    printed = capsys.readouterr().out
    assert "$2 in and $10 out" in printed and "to pay" in printed and "memory writing" in printed


def test_images_are_counted_as_the_model_counts_them(hosted):
    hosted |= {"observe": "pixels", "arms": ["nomem", "uniform"], "thinking": None, "dry_run": True}
    mini = run(**hosted | {"model": "openai/gpt-4o-mini"}).arms
    assert mini["nomem"].images == mini["nomem"].calls
    assert mini["uniform"].images > 2 * mini["uniform"].calls
    assert 14_167 < mini["nomem"].input_tokens / mini["nomem"].calls < 14_167 + 3000


def test_each_option_gives_the_price_of_a_dry_run_with_it(hosted):
    hosted |= {"model": "gemini/m", "observe": "pixels", "thinking": None, "dry_run": True}
    hosted["arms"] = ["nomem", "uniform"]
    options = run(**hosted).options
    cheapest = run(**hosted | {"thinking": "low"}, batch=True, media_resolution="low")
    assert len(options) == 4 and cheapest.options == {}
    flags = "--batch --thinking low --media-resolution low"
    assert options[flags] == pytest.approx(cheapest.dollars)


def test_a_cap_says_what_fits_and_what_that_can_detect(cli, small_suite, hosted):
    hosted |= {"arms": "nomem", "families": (), "seeds": range(3), "dry_run": True}
    whole = run(**hosted, max_cost=1000)
    assert whole.plan.fits and whole.plan.dollars == pytest.approx(whole.dollars)
    flags = ["--model", "openai/m", "--input-price", 2, "--output-price", 10, "--arm", "nomem"]
    done = cli("run", "--suite", small_suite, *flags, "--dry-run", "--json", "--max-cost", 0.001)
    printed = json.loads(done.stdout)
    assert (
        printed["dollars"] > 0 == printed["plan"]["jobs"] and not printed["detects"]["difference"]
    )


def test_the_time_and_the_price_follow_the_settings_for_waves(hosted, capsys):
    hosted |= {"arms": ["nomem", "mem"], "dry_run": True}
    live, batch = run(**hosted), run(**hosted, batch=True)
    waves = batch.waves.expected
    assert batch.hours.likely == waves == live.waves_with_batch
    assert live.hours.likely == pytest.approx(waves * 3 / 3600, rel=0.2), "3 s for each call of mem"
    impatient = run(**hosted, batch=True, batch_wait=2)
    assert 2 * batch.waves.most < impatient.hours.worst < 2.1 * batch.waves.most
    mixed = run(**hosted, batch=True, live_below=2)
    assert 0 < mixed.waves.live < waves and mixed.hours.likely < waves - mixed.waves.live + 0.1
    assert batch.dollars < mixed.dollars < 2 * batch.dollars

    print_estimate(replace(batch, hours=replace(batch.hours, likely=72)))
    printed = " ".join(capsys.readouterr().out.split())
    assert re.search(r"Cost: about \$.* Time: likely 3 days.* Detects: so few cells", printed)
    assert "Live calls suit this better" in printed


def test_the_most_dollars_are_those_of_a_reply_at_every_turn_allowed(hosted):
    hosted |= {"arms": "nomem", "input_price": 0, "cached_price": 0, "dry_run": True}
    [cell] = load_suite(hosted["suite"]).select(["restore"], None).cells
    foretold = run(**hosted)
    assert foretold.dollars < foretold.dollars_at_most == pytest.approx(cell.budget * 100 * 10e-6)


def test_a_dry_run_of_deep_builds_one_cell_of_each_depth_and_counts_them_all():
    asked = {"suite": "deep", "families": "routine", "load": 2, "delay": 4, "arms": "nomem"}
    work = plan_run(RunSettings.load(model="openai/m", dry_run=True, cells=8, **asked))
    ids = [f"deep-routine-{n:03}" for n in range(8)]
    assert [cell.id for cell in work.suite.cells] == ids[:6]
    assert sorted(group.jobs[0].cell.id for group in work.groups) == ids


def test_a_probe_of_deep_is_scaled_by_each_cells_questions_and_chunks(hosted):
    hosted |= {"suite": "deep", "families": "routine", "cells": 6, "arms": "rr", "dry_run": True}
    work = plan_probe(settings := ProbeSettings.load(**hosted | {"writer_model": "builtin"}))
    foretold = estimate(work, settings)
    questions = sum(len(depth.delays) for depth in DEPTHS)
    chunks = sum(group.jobs[0].most_chunks for group in work.groups)
    assert foretold.detects.count == questions
    assert foretold.arms["rr"].calls == pytest.approx(questions + chunks, rel=0.08)
    assert foretold.parts["replies"] == pytest.approx(questions * 100 * 10e-6)
