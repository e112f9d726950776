"""Whatever a program could do with a release, it still can."""

import importlib
from urllib.request import urlopen

import pytest

from tests.released.snapshot import commands, describe, viewer


def broken_calls(released, current):
    """The ways in which a call that fitted the released parameters no longer fits."""
    old, new = released.split(), current.split()
    name_of = {word: word.partition("=")[0].lstrip("*") for word in (*old, *new)}
    by_name = {name_of[word]: word for word in new}
    for place, word in enumerate(old):
        now = by_name.get(name_of[word])
        if now is None:
            yield f"{word} is gone"
        elif not word.startswith("*") and new[place : place + 1] != [now]:
            yield f"{word} has moved"
        elif not word.startswith("*") and now.startswith("*"):
            yield f"{word} now needs its keyword"
        elif "=" in word and word.partition("=")[2] != now.partition("=")[2]:
            yield f"{word} is now {now}"
    for word in new:
        is_new = name_of[word] not in map(name_of.get, old)
        if is_new and "=" not in word and not word.startswith(("**", "...")):
            yield f"{word} is new and required"


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        ("a b=1 *c=None", []),
        ("a=0 b=1 c=None *d=2", []),
        ("a *c=None", ["b=1 is gone"]),
        ("a x=0 b=1 *c=None", ["b=1 has moved"]),
        ("a *b=1 *c=None", ["b=1 now needs its keyword"]),
        ("a b=2 *c=None", ["b=1 is now b=2"]),
        ("a b=1 *c=None *d", ["*d is new and required"]),
    ],
)
def test_the_guard_tells_a_break_from_an_addition(current, broken):
    assert list(broken_calls("a b=1 *c=None", current)) == broken


def test_every_name_keeps_its_members_and_takes_the_same_calls(interface):
    faults = []
    for path, old in interface["names"].items():
        module, name = path.split(":")
        new = describe(getattr(importlib.import_module(module), name))
        faults += [f"{path}.{gone} is gone" for gone in old["members"].keys() - new["members"]]
        pairs = {path: (old["parameters"], new["parameters"])}
        pairs |= {f"{path}.{m}": (p, new["members"].get(m)) for m, p in old["members"].items()}
        for label, (released, current) in pairs.items():
            if released is not None:
                faults += [f"{label}: {fault}" for fault in broken_calls(released, current or "")]
    assert faults == []


def test_every_command_keeps_its_flags_and_arguments(interface):
    current = commands()
    missing = {
        f"{name} {word}"
        for name, words in interface["commands"].items()
        for word in words.split()
        # What was given once may have become repeatable, and what was required, optional.
        if not {word, f"{word}...", f"{word}?"} & set(current[name].split())
    }
    assert missing == set()


def test_the_viewer_answers_on_every_route(interface, stored):
    with viewer(stored / "run") as address:
        for route in interface["routes"]:
            body = urlopen(address + route).read()
            assert body, route
            assert b'{"fault"' not in body[:100], route
