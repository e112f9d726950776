"""A release's unfinished run either goes on with no call bought again, or is refused whole."""

import json
from pathlib import Path

import openai
import pytest

from tests.loopback import Loopback
from tests.released.resuming import ADDRESS, answer, answer_wave, seeds
from tests.released.storing import CAPTIONS, HOSTED, TWO_ARMS, TWO_CELLS, UNFINISHED

REFUSED = set(UNFINISHED)
"""The runs of the last release whose requests have since changed on purpose. The world and the
prompts have both changed since 0.2.0. Empty this set when you store a new release."""


@pytest.fixture
def server():
    with Loopback(answer) as running:
        yield running


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*") if path.is_file()}


def check_refused(quick_cli, command, server, release):
    before = contents(command[-1])
    done = quick_cli(*command)
    assert done.returncode == 1 and server.calls == []
    assert f"install the execstate that began it (version {release}, code " in done.stderr
    assert contents(command[-1]) == before


def submit_again(jobs, server):
    """Give the new server the jobs that the old one had. Only the last is still running."""
    with openai.OpenAI(base_url=server.url(), api_key="dummy") as client:
        for job in jobs:
            route = {"method": "POST", "url": "/v1/chat/completions"}
            lines = (
                json.dumps(route | {"custom_id": i, "body": b}) for i, b in job["bodies"].items()
            )
            file = client.files.create(file="\n".join(lines).encode(), purpose="batch")
            client.batches.create(
                input_file_id=file.id,
                endpoint=route["url"],
                completion_window="24h",
                metadata=job["label"],
            )
    for job in server.batches.jobs[:-1]:
        server.batches.finish(job)
    server.calls.clear()


def stored_run(folder, name, server):
    """The run's command and what the release asked next, moved to this server's address."""
    stored = json.loads((folder / "unfinished.json").read_text())[name]
    manifest = folder / name / "run.json"
    manifest.write_text(manifest.read_text().replace(ADDRESS, server.url()))
    submit_again(stored["jobs"], server)
    return [word.replace(ADDRESS, server.url()) for word in stored["command"]], stored["asked"]


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_run_of_0_2_goes_on_as_it_would_have_or_is_refused(
    name, unpack, quick_cli, server, request
):
    folder = unpack("0.2.0")
    command, asked = stored_run(folder, name, server)
    if name in REFUSED:
        return check_refused(quick_cli, command, server, "0.2.0")
    if name == "paid":
        request.getfixturevalue("opengl")
    done = quick_cli(*command)
    assert done.returncode == (3 if name == "exchange" else 0), done.stderr
    assert (answer_wave(folder / "waves") if name == "exchange" else seeds(server.calls)) == asked


def test_a_run_of_0_1_is_told_the_way_to_finish(unpack, quick_cli, server):
    unpack("0.1.0")
    command = ["run", *TWO_CELLS, *TWO_ARMS, *HOSTED, *CAPTIONS, "--base-url", server.url()]
    check_refused(quick_cli, [*command, "--out", "paid"], server, "0.1.0")
