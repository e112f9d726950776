import os
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def thor_houses(tmp_path_factory):
    """A folder of our own houses in ProcTHOR's format."""
    from tests.houses.thor_export import write_thor_houses

    return write_thor_houses(tmp_path_factory.mktemp("procthor"))


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder, with none of the user's keys."""

    def run(*arguments, env=None, cwd=tmp_path, **options):
        clean = {k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")}
        return subprocess.run(
            [sys.executable, "-m", "execstate", *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd,
            env=clean | (env or {}),
            timeout=300,
            **options,
        )

    return run
