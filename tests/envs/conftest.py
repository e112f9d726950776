import pytest

from execstate.core.errors import UserError
from execstate.envs import Conditions
from execstate.envs.backends import require_backend
from execstate.oracle_plan import build_suite

BACKENDS = ["mujoco", "habitat"]


def available(conditions):
    try:
        require_backend(conditions)
    except UserError as error:
        pytest.skip(str(error).splitlines()[0])
    return conditions.sim


@pytest.fixture(scope="session", params=BACKENDS)
def sim(request):
    """Each back end in turn. The tests that take this, or `drawing_sim`, are the contract."""
    return available(Conditions(sim=request.param))


@pytest.fixture(scope="session")
def drawing_sim(sim):
    return available(Conditions(sim=sim, observe="pixels"))


@pytest.fixture
def opengl():
    available(Conditions(observe="pixels"))


@pytest.fixture(scope="session")
def small_suite():
    return build_suite(cells=3)
