import os

import google.auth
import pytest

from tests.loopback import Loopback
from tests.models.asking import KEY


@pytest.fixture
def server(monkeypatch):
    """A loopback server, and no account but a dummy one."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.setattr(
        google.auth, "default", lambda *_, **__: pytest.fail("looked for an account")
    )
    with Loopback() as running:
        yield running
