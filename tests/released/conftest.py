import sys
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Put a release's archive in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def extract(release, archive="folders"):
        with tarfile.open(Path(__file__).parent / release / f"{archive}.tar.xz") as tar:
            tar.extractall(tmp_path, filter="data")
        return tmp_path

    return extract
