"""Each case needs a process of its own, since OpenGL is chosen once."""

import ctypes.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from execstate.envs.backends import Body, Layout, load_backend
from execstate.envs.shapes import Material, Part
from tests.envs.flat import FLAT

HIDE_OPENGL = """
import ctypes
load = ctypes.CDLL.__init__
def load_unless_opengl(self, name, *args, **options):
    if any(word in str(name) for word in ("libEGL", "OSMesa", "libGL", "libOpenGL", "glfw")):
        raise OSError(f"{name}: cannot open shared object file")
    load(self, name, *args, **options)
ctypes.CDLL.__init__ = load_unless_opengl
"""

SCRIPT = """
import sys
from execstate.envs import Conditions
from execstate.envs.simulation import require_backend
from execstate.core.errors import UserError
from tests.envs.flat import simulation
assert "mujoco" not in sys.modules
require_backend(Conditions())
episode = simulation(at="desk")
print(episode.current.caption)
try:
    require_backend(Conditions(observe="pixels"))
    print("drew", "book" in episode.stage.segment(episode.current.view, (160, 120)).shown())
except UserError as error:
    print(error)
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="EGL and OSMesa are Linux's")


def run(**environment):
    inherited = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "PYOPENGL_PLATFORM")}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=inherited | environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    assert "blue book on the walnut desk" in result.stdout
    return result.stdout


@linux_only
def test_with_no_opengl_captions_work_and_pixels_name_the_package(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDE_OPENGL)
    printed = run(MUJOCO_GL="egl", PYTHONPATH=str(tmp_path))
    assert "apt install libegl1" in printed and "--observe captions" in printed


@linux_only
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="OSMesa is not installed")
def test_a_mistyped_setting_and_an_egl_with_no_driver_fall_back_to_osmesa():
    assert "drew True" in run(MUJOCO_GL="eggl", __EGL_VENDOR_LIBRARY_FILENAMES="none.json")


def test_meshes_that_mujoco_would_refuse_are_accepted():
    def body(*corners):
        points = np.array(corners, dtype=np.float32)
        face = np.array([(0, 1, 2)], dtype=np.int32)
        return Body("", (Part(points, points, points[:, :2], face, Material((1, 1, 1))),))

    triangle, line = body((2, -1, -1), (2, 0, 1), (2, 1, -1)), body((1, 0, 1), (1, 0, 2), (1, 0, 3))
    both = Layout(np.arange(2), np.zeros((2, 3)), np.array([np.eye(3)] * 2))
    hits = load_backend("mujoco", FLAT, [triangle, line]).cast(both, np.zeros(3), np.eye(3)[:1])
    assert hits.distances == pytest.approx([2])
