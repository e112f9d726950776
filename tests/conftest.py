import gc
import sys
import tempfile
from functools import partial

import pytest
from hypothesis import configuration, settings

from tests.commands import in_new_process, in_this_process

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # With every SDK imported, each collection has much to search.


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    configuration.set_hypothesis_home_dir(folder.name)


@pytest.fixture(scope="session", autouse=True)
def _bytecode_outside_the_checkout(tmp_path_factory, worker_id):
    """Where Python may write no bytecode, hundreds of processes would each compile the package."""
    session = tmp_path_factory.getbasetemp()
    shared = session if worker_id == "master" else session.parent
    with pytest.MonkeyPatch.context() as patch:
        if sys.dont_write_bytecode:
            patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
            patch.setenv("PYTHONPYCACHEPREFIX", str(shared / "bytecode"))
        yield


@pytest.fixture(scope="module")
def workers_in_process():
    from tests.in_process import InProcessPool

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("execstate.runs.engine.LocalPool", InProcessPool)
        yield


@pytest.fixture
def real_workers(monkeypatch):
    """For a test in a module whose others have `workers_in_process`."""
    from execstate.runs.workers.processes import LocalPool

    monkeypatch.setattr("execstate.runs.engine.LocalPool", LocalPool)


@pytest.fixture(scope="session")
def thor_houses(tmp_path_factory):
    """A folder of our own houses in ProcTHOR's format."""
    from tests.houses.thor_export import write_thor_houses

    return write_thor_houses(tmp_path_factory.mktemp("procthor"))


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder, with none of the user's keys."""
    return partial(in_new_process, cwd=tmp_path)


@pytest.fixture
def quick_cli(tmp_path):
    """The same in this process, which saves a second or two of imports."""
    return partial(in_this_process, cwd=tmp_path)


@pytest.fixture(scope="session")
def opengl():
    from execstate.core.conditions import Conditions
    from execstate.replay.pictures import rendering_fault

    if fault := rendering_fault(Conditions()):
        pytest.skip(fault)
