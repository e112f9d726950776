"""Folders that a release stored open whole, with the figures that it read from them."""

import json

import pytest

from execstate import replay, runs
from execstate.core.completion import find_unfinished
from tests.released.storing import REPORTS

FIRST_REPORTS = {
    "run": "table run",
    "paid": "cost paid",
    "own-arm": "table own-arm",
    "fork": "fork fork",
    "recall": "recall recall",
    "sweep": "table sweep/slip-0.5",
}
IN_BOTH = ["run", "own-arm", "fork", "sweep/slip-0.5"]
EPISODES = [("0.1.0", name) for name in (*IN_BOTH, "paid")]
EPISODES += [("0.2.0", name) for name in (*IN_BOTH, "run-hard", "own-policy", "probe")]


def figures(value, path=""):
    """Every number, flag and name in a report by its path. Sentences and folders may differ."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from figures(inner, f"{path}/{key}")
    elif not (isinstance(value, str) and (" " in value or value.startswith("/"))):
        yield path, value


@pytest.mark.parametrize(
    ("release", "name", "command"),
    [("0.1.0", *pair) for pair in FIRST_REPORTS.items()] + [("0.2.0", x, x) for x in REPORTS],
)
def test_a_folder_gives_the_figures_that_the_release_gave(
    release, name, command, unpack, quick_cli
):
    released = dict(figures(json.loads((unpack(release) / "reports.json").read_text())[name]))
    done = quick_cli(*command.split(), "--json")
    assert done.returncode == 0, done.stderr
    current = dict(figures(json.loads(done.stdout)))
    assert {path: current.get(path, "gone") for path in released} == pytest.approx(released)


@pytest.mark.parametrize(("release", "name"), EPISODES)
def test_every_episode_verifies_and_opens_in_the_viewer(release, name, unpack):
    folder = unpack(release) / name
    held = len(runs.open_run(folder).trace_paths())
    result = replay.verify(folder)
    assert (result.differences, result.episodes) == ([], held)
    assert release != "0.1.0" or any("version 1 of the world" in n for n in result.notes)
    site = replay.write_html(folder, "site", pixels=False).parent
    pages = [path.read_text("utf-8") for path in site.glob("data/*.js") if path.stem != "index"]
    assert len(pages) == held > 0
    assert all('"turns":[{' in page and '{"fault"' not in page[:100] for page in pages)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_users_arm_is_rebuilt_from_the_folder(release, unpack):
    run = runs.open_run(unpack(release) / "own-arm")
    arm = run.arm("last_look:LastLook")
    state = run.trace("resume-000", arm.name, 0).turns[-1]["memory"]
    assert arm.memory_class.model_validate(state).diary


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_only_the_run_that_its_cap_stopped_is_called_unfinished(release, unpack):
    stored = unpack(release)
    [found] = find_unfinished(stored / n for n in ("run", "paid", "own-arm", "sweep/slip-0.5"))
    held = len(runs.open_run(stored / "paid").trace_paths())
    assert str(found).startswith(f"Unfinished run: {4 - held} of 4 episodes are missing from paid")
    assert "--max-cost" in found.cause
