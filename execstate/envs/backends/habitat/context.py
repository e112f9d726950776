"""The process's one OpenGL context for Habitat, which all its simulators draw in."""

import ctypes
import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from execstate.envs.backends.habitat.library import habitat_sim, simulator
from execstate.errors import UserError

FIRST_GPU, ANY_DEVICE = 0, -1
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_Binding = tuple[ctypes.c_void_p, ...]


@cache
def device() -> int:
    """Habitat ends the process if it cannot open a device, so each is tried in another process."""
    has_nvidia = Path("/dev/nvidiactl").exists()
    cause = ""
    for number in (FIRST_GPU, ANY_DEVICE) if has_nvidia else (ANY_DEVICE, FIRST_GPU):
        # Importing the whole package takes seconds, and the trial needs only its core.
        trial = subprocess.run(
            [sys.executable, "-P", "-c", _TRIAL, habitat_sim().__path__[0], str(number)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if trial.returncode == 0:
            return number
        cause = cause or (trial.stderr.strip().splitlines() or ["no message"])[-1]
    raise UserError(
        f"Pixels need OpenGL, and Habitat can open none here ({cause}).\n"
        "Install it with `apt install libegl1 libgl1-mesa-dri`, or use --observe captions."
    )


_TRIAL = """
import importlib, os, sys, types
sys.path.append(os.path.dirname(sys.argv[1]))
package = sys.modules["habitat_sim"] = types.ModuleType("habitat_sim")
package.__path__ = [sys.argv[1]]
import magnum
core = importlib.import_module("habitat_sim._ext.habitat_sim_bindings")
config = core.SimulatorConfiguration()
config.scene_id, config.gpu_device_id, config.requires_textures = "NONE", int(sys.argv[2]), False
simulator = core.Simulator(config, None)
os._exit(0)
"""


@contextmanager
def drawing() -> Iterator[None]:
    """Make Habitat's context current, and afterwards whichever was before, such as MuJoCo's."""
    before, collecting = _current(), gc.isenabled()
    # A collected object would free its OpenGL names in whichever context is current.
    gc.disable()
    try:
        _bind(_owner()[1])
        yield
    finally:
        _bind(before)
        if collecting:
            gc.enable()


@cache
def _owner() -> tuple[Any, _Binding]:
    """A context dies with the simulator that made it, so an empty one is kept for good."""
    library = habitat_sim()
    depth = library.CameraSensorSpec()
    depth.sensor_type, depth.resolution = library.SensorType.DEPTH, [8, 8]
    owner = simulator("default", "NONE", [depth], gpu_device_id=device())
    # Closing it at exit, perhaps before the others or in another context, could crash.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))
    return owner, _current()


@cache
def _egl() -> Any:
    try:
        egl = ctypes.CDLL("libEGL.so.1")
    except OSError:
        return None
    for getter in (egl.eglGetCurrentDisplay, egl.eglGetCurrentSurface, egl.eglGetCurrentContext):
        getter.restype = ctypes.c_void_p
    return egl


def _current() -> _Binding:
    """Empty if no EGL context is current."""
    egl = _egl()
    if egl is None or not (context := egl.eglGetCurrentContext()):
        return ()
    surfaces = map(egl.eglGetCurrentSurface, (_EGL_DRAW, _EGL_READ))
    return tuple(map(ctypes.c_void_p, (egl.eglGetCurrentDisplay(), *surfaces, context)))


def _bind(binding: _Binding) -> None:
    if binding and binding[-1].value != _egl().eglGetCurrentContext():
        _egl().eglMakeCurrent(*binding)
