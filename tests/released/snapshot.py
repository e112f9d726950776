"""Records what a release promises: its public names, its commands, and folders that it stored.

At a release, run `python -m tests.released.snapshot tests/released/COMMIT` and commit the result.
"""

import dataclasses
import enum
import importlib
import inspect
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import typer
from pydantic import BaseModel

import execstate
from execstate.cli import app
from execstate.replay import Selection
from execstate.replay.source import Source
from tests.loopback import Loopback, from_builtin

ROOT = Path(execstate.__file__).parent.parent
PAID = [
    *("--model", "openai/test", "--observe", "captions", "--concurrency", "1"),
    *("--input-price", "1", "--output-price", "1", "--max-output-tokens", "100"),
]
REPORTS = {
    "run": ["table", "run", "--json"],
    "paid": ["cost", "paid", "--json"],
    "own-arm": ["table", "own-arm", "--json"],
    "fork": ["fork", "fork", "--json"],
    "recall": ["recall", "recall", "--json"],
    "sweep": ["table", "sweep/slip-0.5", "--json"],
}
"""For each stored folder, a command that reads it whole."""


def public_names():
    """Every `__all__`, and whatever the docs and examples import, as (module, name)."""
    for found in pkgutil.walk_packages(execstate.__path__, "execstate."):
        source = Path(found.module_finder.find_spec(found.name).origin).read_text()
        if re.search(r"\b__all__ =", source, re.MULTILINE):
            yield from ((found.name, name) for name in importlib.import_module(found.name).__all__)
    for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py")):
        for module, names in re.findall(r"from (execstate\S*) import (.+)", path.read_text()):
            yield from ((module, name.strip()) for name in names.split(","))


def describe(value):
    if inspect.isclass(value):
        members = {
            name: parameters(member)
            if inspect.isfunction(member) or inspect.ismethod(member)
            else None
            for name in _member_names(value)
            for member in [getattr(value, name, None)]
        }
        is_plain = issubclass(value, BaseException | enum.Enum) or "Protocol" in str(
            value.__bases__
        )
        return {"parameters": None if is_plain else parameters(value), "members": members}
    return {"parameters": parameters(value) if inspect.isroutine(value) else None, "members": {}}


def parameters(function):
    """Each as `name`, `name=default`, or with `*` before it if it is keyword-only."""
    described = []
    for one in inspect.signature(function).parameters.values():
        prefix = {one.KEYWORD_ONLY: "*", one.VAR_POSITIONAL: "...", one.VAR_KEYWORD: "**"}
        is_simple = isinstance(one.default, bool | int | float | str | None)
        default = repr(one.default) if is_simple else "?"
        suffix = "" if one.default is one.empty else f"={default}"
        described.append(f"{prefix.get(one.kind, '')}{one.name}{suffix}")
    return " ".join(described)


def _member_names(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("execstate")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    if issubclass(cls, BaseModel):
        names = (names | set(cls.model_fields)) - {"model_config", "model_post_init"}
    return sorted(name for name in names if not name.startswith("_"))


def commands(command=None, name="execstate"):
    """Each command's flags, with `=` after those that take a value, and its arguments."""
    command = command or typer.main.get_command(app)
    words = []
    for one in command.params:
        if one.param_type_name == "argument":
            words.append("ARGUMENT" + "..." * (one.nargs < 0) + "?" * (not one.required))
        else:
            suffix = "" if one.is_flag else "=..." if one.multiple else "="
            words += [flag + suffix for flag in (*one.opts, *one.secondary_opts)]
    found = {name: " ".join(words)}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def store_folders(folder):
    """Make one small folder of each kind, and return what the release reads from each."""

    def command(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "execstate", *arguments], cwd=folder, capture_output=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    shutil.copy(ROOT / "examples" / "last_look.py", folder)
    cells = ["--family", "routine", "--family", "resume", "--cells", "1"]
    two_arms = ["--arm", "nomem", "--arm", "mem"]
    command("run", *cells, "--slip", "0.5", "--out", "run")
    command("run", *cells, "--arm", "nomem", "--arm", "last_look:LastLook", "--out", "own-arm")
    command("fork", "run", "--limit", "1", "--repeats", "1", "--out", "fork")
    command("recall", "--episodes", "1", *two_arms, "--out", "recall")
    command("sweep", "slip", *cells, *two_arms, "--at", "0", "--at", "0.5", "--out", "sweep")
    with Loopback(from_builtin) as server:
        paid = [*PAID, "--base-url", server.url(), "--max-cost", "0.1"]
        command("run", *cells, *two_arms, *paid, "--out", "paid", status=3)
    (folder / "last_look.py").unlink()
    reports = {name: json.loads(command(*arguments)) for name, arguments in REPORTS.items()}
    (folder / "reports.json").write_text(json.dumps(reports))


@contextmanager
def viewer(run):
    """The address of the viewer, serving a folder."""
    command = [sys.executable, "-m", "execstate", "replay", run, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def routes(run):
    """The page, what it links to, and the data and one picture of an episode."""
    with viewer(run) as address:

        def get(route):
            return urlopen(address + route).read().decode()

        linked = re.findall(r'(?:src|href)="([\w.]+)"', get("index.html"))
        key = Source(run).select(Selection())[0].key
        frame = re.search(r"\b[0-9a-f]{24}\b", get(f"data/{key}.js").replace(key, ""))[0]
    return [
        "",
        "index.html",
        *linked,
        "data/index.js",
        f"data/{key}.js",
        f"frames/{frame}.jpg?{key}",
    ]


def _anonymous(member):
    if re.search(r"(^|/)(locks|__pycache__|\.lock)$|\.(pdf|png)$", member.name):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(out):
    out.mkdir(parents=True, exist_ok=True)
    names = {
        f"{module}:{name}": describe(getattr(importlib.import_module(module), name))
        for module, name in sorted(set(public_names()))
    }
    interface = {"names": names, "commands": commands()}
    os.environ["PYTHONPATH"] = str(ROOT)
    with tempfile.TemporaryDirectory() as made, tarfile.open(out / "folders.tar.xz", "w:xz") as tar:
        store_folders(Path(made))
        interface["routes"] = routes(Path(made) / "run")
        for path in sorted(Path(made).iterdir()):
            tar.add(path, path.name, filter=_anonymous)
    (out / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
