"""Importing MuJoCo with or without OpenGL, and finding one that works once pixels are wanted."""

import importlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from execstate.errors import UserError

HEADLESS = ("egl", "osmesa")


@contextmanager
def _environment(**settings: str) -> Iterator[None]:
    saved = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in saved.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _import_mujoco() -> Any:
    """On import, MuJoCo loads the OpenGL that MUJOCO_GL names, and fails if it is missing."""
    try:
        return importlib.import_module("mujoco")
    except Exception:
        with _environment(MUJOCO_GL="disable"):
            return importlib.import_module("mujoco")


mujoco = _import_mujoco()
_drawing = threading.RLock()


@contextmanager
def opengl() -> Iterator[None]:
    """Borrow the process's one OpenGL context. Any that the caller had is restored afterwards."""
    with _drawing, _context().as_current():
        yield


@cache
def _context() -> Any:
    faults = []
    for name in _candidates():
        try:
            return _create(name)
        except Exception as fault:  # A missing library surfaces as almost any type of error.
            faults.append(f"{name}: {type(fault).__name__}")
            _forget_pyopengl()
    remedy = (
        "Install it with `apt install libegl1 libgl1-mesa-dri` or `apt install libosmesa6`"
        if sys.platform == "linux"
        else "Install your graphics driver and `pip install glfw`"
    )
    raise UserError(
        f"Pixels need OpenGL, and none works here ({'; '.join(faults)}).\n"
        f"{remedy}, or use --observe captions."
    )


def _candidates() -> list[str]:
    """The user's choice is tried first. If it is mistyped or missing, the others still are."""
    usual = {"linux": [*HEADLESS], "darwin": ["cgl", "glfw"]}.get(sys.platform, ["glfw"])
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    return list(dict.fromkeys([chosen, *usual] if chosen in (*usual, "glfw") else usual))


def _create(name: str) -> Any:
    with _environment(**({"PYOPENGL_PLATFORM": name} if name in HEADLESS else {})):
        context = importlib.import_module(f"mujoco.{name}").GLContext(8, 8)
    with context.as_current():
        return context


def _forget_pyopengl() -> None:
    """PyOpenGL binds to one platform when imported, so the next try must import it afresh."""
    for module in [name for name in sys.modules if name.partition(".")[0] == "OpenGL"]:
        del sys.modules[module]
