"""A program that follows the last release's README, guides and examples still works."""

import ast
import pkgutil
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer

from execstate.cli import app
from execstate.experiments import run
from execstate.oracle_plan import build_suite
from execstate.runs import open_run
from tests.loopback import Loopback

IN_PROSE = {
    "agent": "BasePolicy check_arm doctor",
    "audit": "plan_study mcnemar sign_flip_test ratio_test holm cluster_interval load_metric",
    "envs.houses": "read_houses house_fault",
    "experiments.probe": "probe make_table print_table save_outputs read_results",
    "experiments.recall": "recall make_table print_table save_plot find_misses find_question",
    "experiments.sweeps": "sweep",
    "habitat_lab": "export_scenes export_episodes import_episodes",
    "memory": "Meaning Picture resolve resource",
    "oracle_plan": "Suite Unsuitable load_suite",
    "replay": "serve write_html step_through verify write_sheets write_clip Selection",
    "runs": "Job estimate open_run cost_report",
}
"""The names that the guides give outside of their snippets."""
OTHER_PROGRAMS_FLAGS = {
    *("--array", "--cpus-per-task", "--served-model-name", "--host", "--max-model-len"),
    *("--limit-mm-per-prompt", "--structured-outputs-config", "--mmproj", "--alias"),
    *("--ctx-size", "--parallel", "--inspect-python", "--more", "--sheet", "--tenfold"),
    *("--trials", "--each", "--fixtures", "--no-deps"),
}
SNIPPETS = [
    *("cells 0", "exports 0", "forks 0", "gymnasium 0", "hard-suite 0", "houses 0", "metrics 0"),
    *("own-arms 0", "own-families 0", "own-policies 0", "runs 0", "runs 1", "table 0"),
]
"""By page and number. The rest need another package or are run below; their imports are checked."""
ONE_CELL = {"families": ["restore"], "cells": 1, "workers": 1}
QUITS = """
from execstate.agent import BasePolicy
from execstate.core.record import Action

class Quits(BasePolicy):
    def act(self, situation, model):
        return Action(task_type="done")
"""


@pytest.fixture
def manual(unpack):
    return unpack("0.2.0", "manual")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def all_commands(command):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from all_commands(inner)


def test_every_name_can_be_imported(manual):
    programs = [block for page in manual.rglob("*.md") for block in blocks(page, "python")]
    programs += [path.read_text("utf-8") for path in manual.glob("examples/*.py")]
    names = {
        f"{node.module}:{alias.name}"
        for program in programs
        for node in ast.walk(ast.parse(program))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("execstate")
        for alias in node.names
    }
    assert len(names) > 30
    for name in names | {f"execstate.{m}:{n}" for m in IN_PROSE for n in IN_PROSE[m].split()}:
        pkgutil.resolve_name(name)


def test_every_flag_exists_and_every_command_line_parses(manual):
    root = typer.main.get_command(app)
    known = {"--help"} | {
        flag
        for command in all_commands(root)
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
    }
    text = "\n".join(page.read_text("utf-8") for page in manual.rglob("*.md"))
    assert set(re.findall(r"(?<![\w#-])--[a-z][a-z0-9-]+", text)) - known <= OTHER_PROGRAMS_FLAGS
    scripts = "".join(text.replace("\\\n", "").split("```")[1::2])
    lines = re.findall(r"^(?:\.venv/bin/)?execstate ([^>\n]+)", scripts, re.M)
    assert len(lines) > 60
    for line in lines:
        command, words = root, shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        _, left_over, _ = command.make_parser(typer.Context(command)).parse_args(words)
        assert left_over == [], line


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    arms = ["mem", "rr"]
    return run(**ONE_CELL, arms=arms, out=out).folder


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_a_snippet_runs(snippet, manual, first_run, quick_cli):
    page, number = snippet.split()
    code = blocks(manual / "docs" / f"{page}.md", "python")[int(number)]
    code = re.sub(r"\bcells=\d+", "cells=1", code).replace("range(50)", "range(2)")
    for name in ("runs/a", "first"):
        shutil.copytree(first_run, name)
    if "runs/first" in code:
        Path("quits.py").write_text(QUITS)
        run(**ONE_CELL, arms=["mem"], policy="quits:Quits", out="runs/first")
    if "second" in code or "runs/b" in code:
        run(**ONE_CELL, seeds=[1], arms=["rr"], out="second")
        shutil.copytree("second", "runs/b")
    if "episodes.jsonl" in code:
        Path("episodes.jsonl").write_text(quick_cli("export", "first").stdout)
    with Loopback() as server:
        exec(code.replace("http://localhost:8000/v1", server.url()), {"__name__": "__main__"})


def test_a_stored_view_is_drawn_again(manual, opengl):
    stored = open_run(
        run(
            **ONE_CELL,
            arms=["nomem"],
        ).folder
    )
    frame = stored.trace("restore-000", "nomem", 0).summary["start"]
    [house] = build_suite(["restore"], 1).houses.values()
    item = next(iter(house.objects))
    code = blocks(manual / "docs/world.md", "python")[0].replace("mug_1", getattr(item, "id", item))
    names = {"house": house, "stored_frame": frame}
    exec(code.replace("1280, 960", "64, 48"), names)
    assert names["picture"].shape == (48, 64, 3) and names["caption"]


def test_the_example_programs_run(manual, monkeypatch, capsys, quick_cli):
    program = (manual / "examples/own_policy.py").read_text().replace("cells=10", "cells=1")
    exec(program, {"__name__": "__main__"})
    assert "open loop" in capsys.readouterr().out
    monkeypatch.setattr(sys, "argv", ["convert_log.py", "examples/kitchen_log.json"])
    runpy.run_path("examples/convert_log.py", run_name="__main__")
    Path("episodes.jsonl").write_text(capsys.readouterr().out)
    assert "Success" in quick_cli("table", "episodes.jsonl").stdout


def test_the_example_classes_work_together_in_a_run(manual, quick_cli):
    done = quick_cli(
        *("run", "--cells", 1, "--workers", 1, "--out", "run", "--feedback"),
        *("--family", "examples/own_family.py:Gather"),
        *("--arm", "examples/last_look.py:LastLook:cap=5"),
        *("--policy", "examples/counting_policy.py:Counting"),
        *("--wrapper", "examples/counting_policy.py:Unreliable:chance=0.2"),
    )
    assert done.returncode == 0, done.stderr
    table = quick_cli("table", "run", "--metric", "examples/own_family.py:needless_drives")
    assert "Needless drives" in table.stdout
