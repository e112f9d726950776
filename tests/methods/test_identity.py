"""Runs whose requests were shaped differently never pool unasked."""

import shutil

import pytest

from execstate.audit import make_table, read_episodes
from execstate.core.errors import UserError
from execstate.core.store import read_trace, trace_paths
from execstate.experiments import run
from execstate.prompts import write_prompts
from execstate.replay import verify

SMALL = {"families": "resume", "cells": 2, "arms": ["nomem", "mem"], "workers": 1}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("identity")
    write_prompts(root / "prompts")
    with (root / "prompts/mem/write.jinja").open("a") as template:
        template.write("Be terse.\n")
    plain = run(seeds=0, out=root / "plain", **SMALL).folder
    return plain, run(seeds=1, prompts=root / "prompts", out=root / "terse", **SMALL).folder


def records(folder, **changes):
    return [episode.model_dump(mode="json") | changes for episode in read_episodes(folder)]


def test_a_template_reaches_only_its_own_requests_and_stays_with_the_run(runs):
    for folder, is_terse in zip(runs, (False, True), strict=True):
        for path in trace_paths(folder):
            for call in (call for line in read_trace(path).turns for call in line["calls"]):
                is_write = call["request"]["purpose"] == "write"
                assert ("Be terse." in str(call["request"])) == (is_terse and is_write)
    assert "prompts = mem/write@" in " ".join(make_table(runs[1]).caption("builtin"))
    assert verify(runs[1]).differences == []


def test_other_prompts_are_no_second_seed(runs):
    with pytest.raises(UserError, match=r"conditions.prompts is mem/write@\w+, but not given"):
        make_table(runs)
    assert make_table(runs, arms=["nomem"]).groups[0].episodes == 4
    assert len(make_table(runs, across="run").groups) == 4
    pooled = make_table(runs, pool=True)
    assert pooled.select(arm="mem")[0].episodes == 4
    assert "prompts = MIXED (mem/write@" in " ".join(pooled.caption("builtin"))


@pytest.mark.parametrize("part", ["world version", "prompts/policy/system.jinja", "memory/mem.py"])
def test_exported_records_of_another_world_template_or_arm_do_not_pool(runs, part):
    first, second = records(runs[0]), records(runs[0], seed=5)
    assert make_table(first + second).groups[0].episodes == 4
    for record in second:
        record["fingerprint"] |= {part: "other"} if part in record["fingerprint"] else {}
    with pytest.raises(UserError, match=f"{part} is other, but"):
        make_table(first + second)
    apart = [r for r in first if r["arm"] == "nomem"] + [r for r in second if r["arm"] == "mem"]
    is_said = f"{part} = " in " ".join(make_table(apart).caption("builtin"))
    assert is_said == (part != "memory/mem.py")


def test_folders_whose_records_have_no_fingerprint_are_told_apart_by_their_manifests(
    runs, tmp_path
):
    folders = [shutil.copytree(folder, tmp_path / folder.name) for folder in runs]
    for path in (path for folder in folders for path in trace_paths(folder)):
        trace = read_trace(path)
        del trace.record["fingerprint"]
        trace.record["conditions"].pop("prompts", None)
        path.write_bytes(trace.to_bytes())
    with pytest.raises(UserError, match=r"prompts/mem/write.jinja is \w+, but"):
        make_table(folders)
