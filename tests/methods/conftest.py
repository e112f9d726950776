import os
import sys

import pytest

from tests.loopback import Loopback, from_plan

# `datasets` would otherwise report each load to its hub.
os.environ.setdefault("HF_DATASETS_OFFLINE", "1")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Loopback(from_plan) as running:
        yield running


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write
