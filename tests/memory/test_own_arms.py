import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from execstate.agent import check_arm
from execstate.cli import app
from execstate.core.errors import UserError
from execstate.memory import ARMS
from execstate.memory.arms import parse_arm

ROOT = Path(__file__).parents[2]
TEMPLATE = """
import random
from typing import Any, ClassVar
from execstate.memory import Memory
EVER = []

class Mine(Memory):
    {fields}

    def write(self, chunk, model):
        {write}

    def read(self, query, model):
        {read}
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(source):
        (tmp_path / "mine.py").write_bytes(source if isinstance(source, bytes) else source.encode())
        return "mine:Mine"

    return save


@pytest.mark.parametrize("name", ARMS)
def test_our_own_arms_conform(name):
    assert check_arm(name) == []


@pytest.mark.parametrize(
    ("fields", "write", "read", "fault"),
    [
        ("pass", "EVER.append(1)", "return [str(len(EVER))]", "carries state"),
        ("met: ClassVar = set()", "self.met.add(1)", "return [str(self.met)]", "carries state"),
        ("pass", "pass", "return [str(random.random())]", "unseeded random"),
        ("_n: int = 0", "self._n += 1", "return [str(self._n)]", "cannot be restored"),
        ("kept: Any = None", "self.kept = object()", "return []", "Mine.kept cannot be stored"),
        ("kept: list = []", "self.kept += chunk.frames", "return self.kept", "cannot be restored"),
        ("n: int = 0", "pass", "self.n += 1; return []", "changes its fields in read"),
        ("s: set[str] = set()", "self.s |= set('abc')", "return [*self.s]", "order of the set s"),
        (
            "pairs: dict[tuple[str, str], int] = {}",
            "self.pairs['a', 'b'] = 1",
            "return []",
            "(pairs:",
        ),
    ],
)
def test_the_check_names_what_is_wrong(own, fields, write, read, fault):
    arm = own(TEMPLATE.format(fields=fields, write=write, read=read))
    found = check_arm(arm)
    assert len(found) == 1
    assert fault in found[0]


def test_a_set_that_is_shown_in_order_conforms(own):
    write = "self.seen |= {frame.id for frame in chunk.frames}"
    read = "return sorted(self.seen)"
    assert (
        check_arm(own(TEMPLATE.format(fields="seen: set[str] = set()", write=write, read=read)))
        == []
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Mine(\n", "mine.py, line 1: "),
        ("\nimport no_such_package\n", "mine.py, line 2: ModuleNotFoundError"),
        ("class Mine: pass", "must be a subclass"),
        ("class Nine: pass", "defines no 'Mine' .did you mean 'Nine'"),
        ("from execstate.memory import Memory\nclass Mine(Memory): pass", "must define read"),
        ("# é".encode("utf-16"), "mine.py: "),
    ],
)
def test_a_broken_file_is_explained(own, source, message):
    with pytest.raises(UserError, match=message):
        parse_arm(own(source))


def test_a_file_saved_on_windows_is_the_same_arm(own):
    source = TEMPLATE.format(fields="pass", write="pass", read="return []")
    clean = parse_arm(own(source))
    assert parse_arm(own(source.replace("\n", "\r\n").encode("utf-8-sig"))) == clean


def test_a_crash_in_the_check_names_the_line(own, cli):
    done = cli("check-arm", own(TEMPLATE.format(fields="pass", write="1 / 0", read="return []")))
    assert done.returncode == 1
    assert "mine.py, line 11" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_example_arm_runs_from_the_working_folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples/last_look.py", tmp_path)
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0
        return done.stdout

    assert "can be restored" in command("check-arm", "last_look:LastLook")
    arms = ("--arm", "nomem", "--arm", "last_look:LastLook:cap=30", "--workers", "1")
    printed = command("run", "--family", "resume", "--cells", "10", "--slip", "0", *arms, "--json")
    nomem, own = json.loads(printed)["groups"]
    assert own["arm"] == "last_look:LastLook:cap=30"
    assert nomem["metrics"]["success"]["k"] < own["metrics"]["success"]["k"] == 10


def test_the_example_policy_is_audited(capsys):
    episodes = runpy.run_path(str(ROOT / "examples/own_policy.py"))["episodes"]
    slipped = sum(not all(turn.ok for turn in episode.turns) for episode in episodes)
    assert 0 < slipped < 10
    assert re.search(rf"B2 false done .* {slipped}/10", capsys.readouterr().out)
