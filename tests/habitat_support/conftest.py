from importlib.util import find_spec

import pytest

from execstate.envs import Conditions
from tests.envs.conftest import available


@pytest.fixture(scope="session")
def habitat_sim():
    available(Conditions(sim="habitat"))
    import habitat_sim

    return habitat_sim


@pytest.fixture(scope="session")
def habitat_pixels(habitat_sim):
    available(Conditions(sim="habitat", observe="pixels"))


@pytest.fixture(scope="session")
def habitat_lab(habitat_sim):
    if find_spec("habitat") is None:
        pytest.skip("habitat-lab is not installed")


@pytest.fixture
def without(tmp_path):
    """An environment for the command line in which a package fails to import."""

    def environment(package):
        folder = tmp_path / "hidden"
        folder.mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(f"import sys\nsys.modules[{package!r}] = None\n")
        return {"PYTHONPATH": str(folder)}

    return environment
