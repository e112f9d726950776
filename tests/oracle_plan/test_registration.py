import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from execstate.core.errors import UserError
from execstate.oracle_plan import build_suite

ID = "execstate/House-v0"


def test_importing_the_package_registers_the_environment_and_loads_no_simulator():
    script = (
        "import sys, execstate; assert 'mujoco' not in sys.modules; import gymnasium; "
        f"env = gymnasium.make({ID!r}); env.reset(seed=0); print(env.unwrapped.cell.id)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("restore-000\n", "")


@pytest.mark.parametrize("options", [{}, {"family": "resume", "index": 2, "feedback": True}])
def test_check_env_passes(options):
    check_env(gymnasium.make(ID, **options).unwrapped, skip_render_check=True)


def test_keywords_choose_the_cell_and_the_conditions():
    env = gymnasium.make(ID, family="find", index=np.int64(3), suite_seed=np.int64(2), slip=0)
    cell = env.unwrapped.cell
    assert cell == build_suite(["find"], 4, seed=2).cells[3]
    env.reset(seed=0)
    for step in cell.plan:
        assert env.step(step)[4]["ok"]
    _, reward, terminated, _, _ = env.step(step.model_copy(update={"task_type": "done"}))
    assert (reward, terminated) == (1, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"famly": "find"}, "did you mean 'family'"),
        ({"family": "fnd"}, "did you mean 'find'"),
        ({"index": -1}, "index must be from 0 to 1,999"),
        ({"slip": 2}, "slip: Input should be less than or equal to 1"),
    ],
)
def test_a_bad_keyword_is_named(options, cause):
    with pytest.raises(UserError, match=cause):
        gymnasium.make(ID, **options)
