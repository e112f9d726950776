"""Habitat's one OpenGL context, and the thread that it lives on.

A context is current on one thread. On a thread of its own, Habitat's never meets MuJoCo's, and
serves callers on any thread.
"""

import ctypes
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from execstate.core.errors import UserError
from execstate.envs.backends.habitat.installed import habitat_sim, simulator

T = TypeVar("T")

FIRST_GPU, ANY_DEVICE = 0, -1

_thread = ThreadPoolExecutor(1, "habitat-opengl")
_open: dict[int, Any] = {}
_abandoned: list[int] = []
# At exit the thread has gone, and closing a simulator without its context would crash.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_open))


def with_opengl(work: Callable[..., T], *arguments: Any) -> T:
    return _thread.submit(work, *arguments).result()


def drawing_simulator(user: object, dataset: Path, scene: Path, sensors: Sequence[Any]) -> Any:
    """Call it through ``with_opengl``. It is closed some time after its user has gone."""
    if not _open:
        # A context dies with the simulator that made it, so an empty one is kept for good.
        depth = habitat_sim().CameraSensorSpec()
        depth.sensor_type = habitat_sim().SensorType.DEPTH
        _open[0] = simulator("default", "NONE", [depth], gpu_device_id=device())
    while _abandoned:
        _open.pop(_abandoned.pop()).close()
    opened = simulator(dataset, scene, sensors, gpu_device_id=device(), enable_physics=False)
    _open[id(opened)] = opened
    weakref.finalize(user, _abandoned.append, id(opened))
    return opened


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
