"""`--from RUN` needs nothing but the folder."""

import shutil
from pathlib import Path

import pytest

from execstate.core.errors import UserError
from execstate.core.store import read_lines, trace_paths
from execstate.experiments import probe, run
from execstate.prompts import write_prompts
from execstate.runs import open_run
from execstate.runs.settings import RunSettings
from tests.commands import in_this_process
from tests.loopback import Loopback

pytestmark = pytest.mark.usefixtures("workers_in_process")

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.usefixtures("workers_in_process")
ONE_CELL = {"families": ["restore"], "cells": 1, "workers": 1}


def records(folder):
    return [read_lines(path, 1)[0] for path in trace_paths(Path(folder))]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run with every kind of a user's code, whose files are then deleted."""
    root = tmp_path_factory.mktemp("original")
    code = Path(shutil.copytree(EXAMPLES, root / "code"))
    write_prompts(code / "prompts")
    (code / "prompts/mem/read.jinja").write_text("Remember: {{ summary }}")
    run(
        **ONE_CELL,
        suite="hard",
        suite_seed=2,
        seeds=[3],
        slip=0.1,
        feedback=True,
        arms=["mem", f"{code}/last_look.py:LastLook:cap=5"],
        mechanisms=[f"{code}/own_mechanism.py:Draught"],
        wrappers=[f"{code}/counting_policy.py:Unreliable:chance=0.2"],
        prompts=code / "prompts",
        out=root / "run",
    )
    shutil.rmtree(code)
    return root / "run"


def test_a_run_is_repeated_from_its_folder_alone(original, tmp_path):
    done = in_this_process("run", "--from", original, "--out", "new", "--workers", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "runs any code that is stored there" in done.stderr
    assert len(records(original)) == 2 and records(tmp_path / "new") == records(original)


def test_flags_override_and_a_probe_takes_the_same_cells(original, tmp_path, monkeypatch, opengl):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    arm = "last_look:LastLook:cap=2"
    with Loopback() as server:
        model = {"model": "openai/other", "base_url": server.url(), "max_unusable": 1}
        probe.probe(from_run=original, arms=[arm], sample=1, workers=1, out=tmp_path, **model)
    (new,), then = records(tmp_path), records(original)[0]
    assert (new["model"], new["arm"], new["seed"]) == ("openai/other", arm, 3) and server.calls
    # builtin made the original, in captions. A real model is shown pictures.
    assert new["conditions"].items() <= (then["conditions"] | {"observe": "pixels"}).items()
    assert open_run(tmp_path).manifest.fixed["suite_seed"] == 2
    assert open_run(tmp_path).manifest.cells == open_run(original).manifest.cells


def test_no_address_or_cap_is_taken_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with Loopback() as server:
        model = {"model": "openai/mine", "base_url": server.url(), "temperature": 0.5}
        cap = {"max_cost": 50, "input_price": 1, "output_price": 1, "observe": "captions"}
        first = run(**ONE_CELL, **model, **cap, arms=["nomem"], out=tmp_path / "a").folder
        with pytest.raises(UserError, match="takes no address from a folder: give --base-url"):
            run(from_run=first, out=tmp_path / "b")
        run(from_run=first, base_url=server.url(), workers=1, out=tmp_path / "b")
    settings = open_run(tmp_path / "b").settings
    assert (settings["temperature"], settings["max_cost"]) == (0.5, None)
    # The options of one provider's model are not handed to another's.
    run(from_run=first, model="builtin", workers=1, out=tmp_path / "c")
    assert open_run(tmp_path / "c").settings["temperature"] is None


def test_a_writer_of_ones_own_is_never_sent_to_a_provider(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with Loopback() as server:
        models = {"model": "openai/big", "writer_model": "openai/small", "base_url": server.url()}
        first = run(**ONE_CELL, **models, arms=["nomem"], observe="captions", out=tmp_path).folder
    for model, cause in [
        ("OpenAI/big", "give --base-url"),
        ("openai/other", "give --writer-base-url"),
        ("builtin", "give --writer-model too"),
    ]:
        with pytest.raises(UserError, match=cause):
            run(from_run=first, model=model, dry_run=True)


def test_a_folder_is_resumed_from_itself_and_a_renamed_one_keeps_its_repeat(
    original, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(original, "a")
    assert run(from_run="a", out="a").complete
    folder = run(from_run="a", dry_run=True).folder
    Path("a").rename("b")
    assert run(from_run="b", dry_run=True).folder == folder
    assert RunSettings.load(from_run="b", suite="deep").suite_seed == 2


def test_another_cap_of_an_arm_gets_that_arms_templates(tmp_path):
    write_prompts(tmp_path / "prompts")
    (tmp_path / "prompts/mem/read.jinja").write_text("Remember: {{ summary }}")
    run(**ONE_CELL, arms=["nomem"], out=tmp_path / "a")
    run(**ONE_CELL, arms=["mem"], prompts=tmp_path / "prompts", out=tmp_path / "a")
    (arm,), _ = RunSettings.load(from_run=tmp_path / "a", arms=["mem:cap=99"]).parse_arms()
    assert list(arm.prompts) == ["mem/read.jinja"]


def test_a_changed_data_file_is_named(tmp_path, capsys):
    (tmp_path / "hint.txt").write_text("one")
    (tmp_path / "hinted.py").write_text(
        "from pathlib import Path\nfrom execstate.memory import Memory\n\n"
        "class Hinted(Memory):\n    def read(self, query, model):\n"
        "        return [Path(__file__).with_name('hint.txt').read_text()]\n"
    )
    run(**ONE_CELL, arms=[f"{tmp_path}/hinted.py:Hinted"], out=tmp_path / "a")
    (tmp_path / "hint.txt").write_text("two")
    run(from_run=tmp_path / "a", dry_run=True)
    assert "these have changed or gone: hint.txt" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"suite_seed": 1}, "brings its own cells: drop --suite-seed"),
        ({"from_run": "."}, "run.json"),
    ],
)
def test_what_cannot_be_repeated_is_refused(original, given, cause):
    with pytest.raises(UserError, match=cause):
        run(**{"from_run": original, "dry_run": True} | given)
