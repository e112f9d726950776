"""The two ways in which a test runs the `execstate` command."""

import io
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock


def without_keys(extra=None):
    return {k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")} | (extra or {})


def in_new_process(*arguments, cwd, env=None, **options):
    """As a user starts it. Its imports take a second or two."""
    return subprocess.run(
        [sys.executable, "-m", "execstate", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=without_keys(env),
        timeout=300,
        **options,
    )


def in_this_process(*arguments, cwd, env=None):
    """The same `main`, with the same result, but for what its workers print."""
    from execstate.cli import main

    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    status = 0
    with (
        chdir(cwd),
        mock.patch.dict(os.environ, without_keys(env), clear=True),
        mock.patch.multiple(sys, argv=["execstate", *map(str, arguments)], path=[*sys.path]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    printed = (stream.buffer.getvalue().decode() for stream in (out, err))
    return subprocess.CompletedProcess(arguments, status, *printed)
