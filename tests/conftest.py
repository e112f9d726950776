import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    # The name is a common one, so a folder that merely has it is not enough.
    if not (folder / "audit-cases").is_dir():
        pytest.skip("the outside test data is not beside the checkout")
    return folder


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
