"""Stores what a release promises: small folders that it made, its examples and its docs' snippets.

At a release, install a checkout of it, run this, and commit the result:

    python -m tests.released.storing CHECKOUT ITS_PYTHON tests/released/VERSION
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from tests.loopback import Loopback
from tests.released.resuming import ADDRESS, answer, answer_wave, seeds

TWO_CELLS = ["--family", "routine", "--family", "resume", "--cells", "1"]
TWO_ARMS = ["--arm", "nomem", "--arm", "mem"]
HOSTED = [
    *("--model", "openai/test", "--concurrency", "1", "--workers", "1"),
    *("--input-price", "1", "--output-price", "1", "--max-output-tokens", "100"),
]
CAPTIONS, PIXELS = ["--observe", "captions"], ["--image-width", "96", "--image-height", "72"]
OWN_POLICY = ["--feedback", "--policy", "counting_policy:Counting"]
OWN_POLICY += ["--wrapper", "counting_policy:Unreliable:chance=0.2"]
OWN_ARMS = ["--arm", "nomem", "--arm", "last_look:LastLook"]
FINISHED = {
    "run-hard": ["run", "--suite", "hard", "--cells", "1"],
    "run": ["run", *TWO_CELLS, "--slip", "0.5"],
    "own-arm": ["run", *TWO_CELLS, *OWN_ARMS],
    "own-policy": ["run", *TWO_CELLS, *OWN_ARMS, *OWN_POLICY],
    "fork": ["fork", "run-hard", "--arm", "memer", "--limit", "1", "--repeats", "1"],
    "probe": ["probe", *TWO_CELLS, *TWO_ARMS],
    "recall": ["recall", "--episodes", "1", *TWO_ARMS],
    "sweep": ["sweep", "slip", *TWO_CELLS, *TWO_ARMS, "--at", "0", "--at", "0.5"],
}
_PAID = ["run", *TWO_CELLS, *TWO_ARMS, *HOSTED]
UNFINISHED = {
    "paid": [*_PAID, *PIXELS, "--base-url", ADDRESS],
    "paid-hard": [*_PAID, *CAPTIONS, "--suite", "hard", "--base-url", ADDRESS],
    "batch": [*_PAID, *CAPTIONS, "--batch", "--base-url", ADDRESS],
    "exchange": [*_PAID, *CAPTIONS, "--exchange", "waves"],
}
REPORTS = [
    *(f"table {name}" for name in ("run-hard", "run", "own-arm", "own-policy", "sweep/slip-0.5")),
    *(f"{name} {name}" for name in ("fork", "probe", "recall")),
    *(f"cost {name}" for name in UNFINISHED),
]


class Release:
    """Runs the release's commands in one folder."""

    def __init__(self, python, folder):
        self.python, self.folder = python, folder

    def start(self, *arguments):
        environment = {"PATH": os.environ["PATH"], "OPENAI_API_KEY": "dummy"}
        command = [self.python, "-m", "execstate", *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE)

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        output, _ = process.communicate()
        assert process.returncode == status, arguments
        return output


def leave_unfinished(release, name):
    """Stop a run part of the way. Return how to resume it, and what the release then asks."""
    command = [*UNFINISHED[name], "--out", name]
    with Loopback(answer) as server:
        here = [word.replace(ADDRESS, server.url()) for word in command]
        if name == "exchange":
            for _ in range(3):
                release.run(*here, status=3)
                answer_wave(release.folder / "waves")
        elif name == "batch":
            kill_in_third_wave(release.start(*here), server)
        else:
            cap = "0.04" if name == "paid" else "0.1"
            release.run(*here, "--max-cost", cap, status=3)
        jobs = [
            {"label": job.label, "bodies": {id: call.body for id, call in job.calls.items()}}
            for job in server.batches.jobs
        ]
        bought = seeds(server.calls)
        with tempfile.TemporaryDirectory() as scratch:
            copy = Release(release.python, shutil.copytree(release.folder, Path(scratch, "copy")))
            server.batches.polls, server.batches.fault = 0, None
            server.calls.clear()
            if name == "exchange":
                copy.run(*here, status=3)
                asked = answer_wave(copy.folder / "waves")
            else:
                copy.run(*here)
                asked = seeds(server.calls)
        assert asked and (bought or name == "exchange")
        replace_in_manifests(release.folder / name, server.url(), ADDRESS)
    return {"command": command, "jobs": jobs, "asked": asked}


def kill_in_third_wave(process, server):
    def hold_the_third_job(step):
        server.batches.polls = 10**6 if len(server.batches.jobs) >= 3 else 0

    server.batches.fault = hold_the_third_job
    while len(server.batches.jobs) < 3 or not server.batches.jobs[-1].polls:
        assert process.poll() is None
        time.sleep(0.1)
    process.kill()
    process.wait()


def replace_in_manifests(folder, old, new):
    for path in folder.rglob("run.json"):
        path.write_text(path.read_text().replace(old, new))


def store_folders(checkout, release):
    own_files = [checkout / "examples" / name for name in ("last_look.py", "counting_policy.py")]
    copies = [shutil.copy(path, release.folder) for path in own_files]
    for name, command in FINISHED.items():
        release.run(*command, "--workers", "1", "--out", name)
    for copy in copies:
        Path(copy).unlink()
    unfinished = {name: leave_unfinished(release, name) for name in UNFINISHED}
    replace_in_manifests(release.folder, str(release.folder), "/study")
    reports = {line: json.loads(release.run(*line.split(), "--json")) for line in REPORTS}
    for name, content in (("reports", reports), ("unfinished", unfinished)):
        text = json.dumps(content).replace(str(release.folder), "/study")
        (release.folder / f"{name}.json").write_text(text)


def user_docs(checkout):
    """The README and the guides, without the pages for those who change execstate itself."""
    pages = [checkout / "README.md", *checkout.glob("docs/*.md")]
    return [page for page in pages if page.name != "architecture.md"]


def pack(out, root, paths):
    def anonymous(member):
        if re.search(r"(^|/)(locks|__pycache__|\.lock)$|\.(pdf|png)$", member.name):
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(out, "w:xz") as tar:
        for path in sorted(paths):
            tar.add(path, path.relative_to(root), filter=anonymous)


def main(checkout, python, out):
    out.mkdir(parents=True, exist_ok=True)
    pack(out / "manual.tar.xz", checkout, [checkout / "examples", *user_docs(checkout)])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store_folders(checkout, Release(python, folder))
        pack(out / "folders.tar.xz", folder, folder.iterdir())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
