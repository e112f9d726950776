"""The reference result, and a user's probe beside it."""

import json
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from execstate.core.benchmark import current_benchmark
from execstate.core.errors import UserError
from execstate.experiments.probe import make_table, probe, read_results
from execstate.replay import Selection, verify
from execstate.runs import find_run
from tests.commands import in_this_process
from tests.deep.packing import ARCHIVE

ROOT = Path(__file__).resolve().parents[2]
FIRST_RESTORE = {"families": ["restore"], "cells": 1, "retained": False, "workers": 1}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A working folder with the reference, and a probe by `builtin` of one of its cells."""
    folder = tmp_path_factory.mktemp("home")
    with chdir(folder):
        probe(from_run="Reference", model="builtin", arms=["mem"], out="mine", **FIRST_RESTORE)
    return folder


@pytest.fixture(autouse=True)
def _at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_it_is_small_and_of_the_current_benchmark():
    assert ARCHIVE.stat().st_size < 5_000_000
    names = {r.fingerprint["benchmark"] for r in read_results(find_run("reference"))}
    assert names == {current_benchmark().name}


def test_the_readme_gives_its_figures():
    table, readme = make_table("reference"), (ROOT / "README.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|.*\| (\d+)% \| (\d+)–(\d+) \| ([\d,]+) \|$", readme, re.M)
    expected = [
        (
            group.arm,
            *(f"{100 * share:.0f}" for share in (entry.value, entry.ci_low, entry.ci_high)),
            f"{round(group.tokens.mean, -2):,.0f}",
        )
        for group in table.groups
        for entry in [group.scores["recalled"]]
    ]
    assert rows == expected
    assert "model-labelled" in table.caption and "one writer wrote" in table.caption


def test_every_arm_of_a_cell_still_sends_the_stored_requests():
    result = verify("reference", Selection(cells=["deep-restore-005"]))
    assert (result.episodes, result.differences) == (5, [])
    assert not any("not checked" in note for note in result.notes)


def test_a_probe_stands_beside_it_on_the_shared_cells():
    table = make_table("mine", beside=["reference"])
    ours, *theirs = table.groups
    assert (ours.arm, theirs[0].arm, table.baseline) == ("mem", *["nomem@reference"] * 2)
    (own,) = read_results("mine")
    stored = {r.arm: r for r in read_results(find_run("reference")) if r.cell == own.cell}
    for group, result in [(ours, own), *((g, stored[g.arm.partition("@")[0]]) for g in theirs)]:
        entry = group.scores["recalled"]
        assert (entry.k, entry.n) == (sum(d.right for d in result.decisions), 8)
    assert "1 of 16 episodes" in table.caption and "1 of 96 cells, partly in" in table.caption


def test_every_output_says_that_the_models_differ(home):
    flags = "--beside", "reference", "--arm", "mem", "--baseline", "mem@reference", "--out", "paper"
    printed = in_this_process("probe", "mine", *flags, cwd=home).stdout
    files = ("probe.tex", "probe-table.tex", "probe-table.md", "probe-table.csv", "probe.json")
    for text in (printed, *(Path("paper", name).read_text() for name in files)):
        assert "The models differ: openai/claude answered" in " ".join(text.split())
    groups = json.loads(Path("paper/probe.json").read_text())["groups"]
    assert {g["arm"]: g["model"] for g in groups} == {
        "mem@reference": "openai/claude",
        "mem": "builtin",
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda run: run["sittings"][0]["versions"].update(prompts="2"), "different versions"),
        (lambda run: run["fixed"].update(slip=0.5), "their --slip differs"),
        (lambda run: run["cells"].update(dict.fromkeys(run["cells"], "x")), "no cell and seed"),
    ],
)
def test_probes_of_other_questions_are_never_paired(change, cause, tmp_path):
    other = Path(shutil.copytree("mine", tmp_path / "other"))
    manifest = json.loads((other / "run.json").read_text())
    change(manifest)
    (other / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=cause):
        make_table("mine", beside=[other])


def test_only_the_folders_that_are_shown_are_warned_of(tmp_path):
    assert not make_table("mine", beside=["reference"], baseline="mem", arms=["mem"]).warnings
    other = Path(shutil.copytree("mine", tmp_path / "other"))
    manifest = json.loads((other / "run.json").read_text())
    manifest["arms"]["mem"]["fingerprint"]["prompts/policy/system.jinja"] = "edited"
    (other / "run.json").write_text(json.dumps(manifest))
    (warning,) = make_table("mine", beside=[other]).warnings
    assert "differ: prompts/policy/system.jinja" in warning


def test_power_takes_a_probe_as_its_pilot(home):
    def sizes(*flags):
        done = in_this_process("power", "reference", "--json", *flags, cwd=home)
        return {size["arm"]: size for size in json.loads(done.stdout)}

    # The reference has 16 cells, in which 40 points are significant and 4 are not.
    wide, narrow = (sizes("--arm", "memer", "--difference", gap)["memer"] for gap in (0.4, 0.04))
    assert wide["cells"] < wide["pilot_cells"] == 16 < narrow["cells"]
    assert 200 < wide["calls"] / wide["cells"] < 230
    assert (
        "Cells in all" in in_this_process("power", "reference", "--family", "all", cwd=home).stdout
    )


def test_a_users_own_folder_of_that_name_comes_first(tmp_path, monkeypatch):
    shutil.copytree("mine", tmp_path / "reference")
    monkeypatch.chdir(tmp_path)
    assert make_table("reference").model == "builtin"
