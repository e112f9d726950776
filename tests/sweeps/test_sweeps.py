import json

import pytest

from execstate.audit import make_table
from execstate.core.completion import find_unfinished
from execstate.core.errors import UserError
from execstate.experiments import run
from execstate.experiments.sweeps import sweep
from execstate.oracle_plan import build_suite, save_suite
from tests.loopback import Loopback, from_builtin

pytestmark = pytest.mark.usefixtures("workers_in_process")

SMALL = {"families": "resume", "cells": 3, "workers": 1}


def test_each_point_is_what_a_plain_run_gives(tmp_path, quick_cli):
    arms = ("--arm", "nomem", "--arm", "mem")
    size = ("--family", "resume", "--cells", 3, "--workers", 1)
    done = quick_cli(
        "sweep", "slip", "--at", 1, "--at", 0, *arms, *size, "--json", "--out", "sweep"
    )
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    found = {(p["arm"], p["level"], p["metric"]): (p["k"], p["n"]) for p in figures["points"]}
    plain = run(arms=["nomem", "mem"], slip=1, out=tmp_path / "plain", **SMALL)
    for group in make_table(plain.folder).groups:
        for metric in ("success", "forgetting", "false_belief"):
            assert found[group.arm, 1, metric] == (group.metrics[metric].k, 3)
    assert found["mem", 1, "success"][0] < found["mem", 0, "success"][0] == 3
    assert "builtin" in figures["caption"]
    assert (tmp_path / "sweep/slip.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((tmp_path / "sweep/slip.json").read_text()) == figures
    again = quick_cli("sweep", "sweep", "--label", "mem=Ours", "--width", "text", "--out", "paper")
    assert (
        "Ours" in again.stdout and r"\begin{figure*}" in (tmp_path / "paper/slip.tex").read_text()
    )


def test_a_budget_scales_each_arms_cap_and_runs_the_others_once(tmp_path):
    arms = ["nomem", "uniform", "rr:now=false"]
    result = sweep(factor="budget", at=[0.25, 1], arms=arms, out=tmp_path, **SMALL)
    ran = set(make_table(result.outcomes[0].folder).arms)
    assert ran == {*arms, "uniform:cap=2", "rr:cap=3,now=false"}
    flat = [p for p in result.curves.points if (p.arm, p.metric) == ("nomem", "success")]
    assert [point.level for point in flat] == [0.25, 1]


def test_one_cap_covers_all_values_and_a_resumed_sweep_pays_for_nothing_twice(tmp_path):
    with Loopback(from_builtin) as server:
        hosted = {"model": "openai/test", "base_url": server.url(), "observe": "captions"}
        prices = {"input_price": 1, "output_price": 1, "max_output_tokens": 100}
        save_suite(build_suite(["resume"], 4), tmp_path / "suite")
        settings = hosted | prices | {"factor": "feedback", "arms": "mem", "workers": 1}
        settings["suite"] = tmp_path / "suite"
        whole = sweep(out=tmp_path / "whole", **settings)
        calls, costs = len(server.calls), [outcome.cost for outcome in whole.outcomes]
        cap = costs[0] + costs[1] / 2
        part = sweep(out=tmp_path / "capped", max_cost=cap, **settings)
        assert part.outcomes[-1].capped
        assert "Unfinished" in part.curves.warnings[0] and not whole.curves.warnings
        assert "as it reached its cap" in str(*find_unfinished([part.outcomes[-1].folder]))
        assert sum(outcome.cost for outcome in part.outcomes) <= cap
        assert len({point.score.n for point in part.curves.points}) == 1
        assert sweep(out=tmp_path / "capped", **settings).curves.points == whole.curves.points
        assert len(server.calls) == 2 * calls


def test_a_cap_counts_what_other_values_spent_before_a_price_was_given(tmp_path):
    with Loopback(from_builtin) as server:
        hosted = {"model": "openai/test", "base_url": server.url(), "observe": "captions"}
        settings = SMALL | hosted | {"factor": "slip", "arms": "nomem", "cells": 1, "out": tmp_path}
        settings |= {"max_output_tokens": 100, "ask_holding": False}
        caption = sweep(at=0, **settings).curves.caption
        assert "ask_holding = False" in caption and "max_output_tokens = 100" in caption
        spent = len(server.calls)
        cap = spent * server.output_tokens / 1e6 + 1e-9
        later = sweep(at=1, input_price=0, output_price=1, max_cost=cap, **settings)
        assert later.outcomes[0].capped and len(server.calls) == spent


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(UserError, match=r"taken.*Not a directory"):
        sweep(factor="slip", out=tmp_path / "taken", **SMALL | {"cells": 1})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factor": "slip", "slip": 0.3}, "give its values with --at"),
        ({"factor": "miss", "at": [2]}, "less than or equal to 1"),
        ({"factor": "miss", "model": "openai/x"}, "--observe captions"),
        ({"factor": "feedback", "at": [0.5]}, "feedback: .* boolean, not 0.5"),
        ({"factor": "budget", "at": [0, 1]}, "above 0"),
        ({"factor": "slips"}, "did you mean 'slip'"),
    ],
)
def test_a_sweep_that_would_show_nothing_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        sweep(**settings)
