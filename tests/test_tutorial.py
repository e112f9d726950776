"""The commands of the README and the tutorial run as they are written, and so do the snippets.

`.ci/run` runs the lines that install. A paid model is played by a loopback server.
"""

import json
import re
import shlex
import webbrowser
from pathlib import Path
from string import Template

import pytest
import typer

from execstate.audit import make_table
from execstate.cli import app
from execstate.replay.viewer.server import _WebApp
from tests.commands import in_this_process
from tests.loopback import Loopback

ROOT = Path(__file__).resolve().parents[1]
COMMAND = typer.main.get_command(app)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def commands(page):
    """Each `execstate` command's arguments, with the shell's variables at that point."""
    variables = {}
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            words = shlex.split(Template(line).safe_substitute(variables), comments=True)
            if words[0] == "execstate":
                yield words[1:], dict(variables)
            elif assigned := re.fullmatch(r"(?:export )?(\w+)=(.*)", " ".join(words)):
                variables[assigned[1]] = assigned[2]


def follow(steps, folder):
    """What each command printed."""
    printed = []
    for words, variables in steps:
        result = in_this_process(*words, cwd=folder, env=variables)
        assert result.returncode == 0, f"{words}: {result.stderr}"
        printed.append(result.stdout)
    return printed


@pytest.fixture(autouse=True)
def _viewer_is_stopped_once_it_serves(monkeypatch):
    def press_ctrl_c(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_WebApp, "render_forever", press_ctrl_c)
    monkeypatch.setattr(webbrowser, "open", print)


def test_the_tutorial(tmp_path, monkeypatch, opengl):
    page = "docs/tutorial.md"
    (arm,), (table,) = blocks(page, "python"), blocks(page, "text")
    (tmp_path / "diary.py").write_text(arm)
    with Loopback() as server:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url("gemini"))
        _, probe, _, viewer, dry_run, _, paid, bill = follow(commands(page), tmp_path)
    assert probe.startswith(table)
    assert (tmp_path / "paper/probe.pdf").exists()
    assert viewer.startswith("http://127.0.0.1:")
    assert "Cost: about $" in dry_run
    assert "gemini-3.6-flash" in paid and "diary:Diary" in bill
    assert sum(bool(call.images) for call in server.calls) > 100


def test_the_readme(tmp_path, monkeypatch, opengl):
    """To save minutes, one episode is verified, and the pilot stands for the whole paid probe."""
    browse, (verify, variables), report, estimate, pilot, _, both = commands("README.md")
    narrowed = [*verify, "--cell", "deep-routine-011", "--arm", "mem"], variables
    with Loopback() as server:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url("gemini"))
        steps = [browse, narrowed, report, estimate, pilot, both]
        viewer, verified, table, dry_run, paid, beside = follow(steps, tmp_path)
    assert viewer.startswith("http://127.0.0.1:")
    assert verified.startswith("Verified 1 episode")
    assert "Recalled" in table
    assert re.search(r"Cost: about \$[\d.]+ for 80 episodes", dry_run)
    assert "gemini-3.6-flash" in paid and "The models differ" in beside


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_manual_parses(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The name `reference` is unpacked when it is read.
    for words, _ in commands(page):
        command = COMMAND
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("execstate", words[: words.index(">")] if ">" in words else words)


@pytest.mark.parametrize("page", ["gymnasium", "runs", "extending"])
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    snippets = blocks(f"docs/{page}.md", "python")
    assert snippets
    for code in snippets:
        exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize(
    ("example", "page"), [("diary", "tutorial"), ("own_mechanism", "extending")]
)
def test_the_manual_shows_an_example_as_it_is(example, page):
    code = (ROOT / f"examples/{example}.py").read_text().partition('"""\n\n')[2]
    assert code in blocks(f"docs/{page}.md", "python")


def test_the_manuals_record_is_a_success():
    (record,) = blocks("docs/outside-logs.md", "json")
    (group,) = make_table([json.loads(record)]).to_json()["groups"]
    assert group["metrics"]["success"]["value"] == 1
