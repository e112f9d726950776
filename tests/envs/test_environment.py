import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

from execstate.core.errors import UserError
from execstate.core.record import Episode
from execstate.envs import Conditions, HouseEnv
from execstate.envs.world.rules import World
from execstate.oracle_plan import oracle_action
from tests.envs.flat import FLAT, PLAN, action, cell


def check(conditions):
    arguments = {"house": FLAT, "cell": cell(), "conditions": conditions}
    check_env(gymnasium.make(EnvSpec("Flat-v0", HouseEnv, kwargs=arguments)).unwrapped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observe", ["captions", "pixels"])
def test_it_passes_the_checker_without_warnings(drawing_sim, observe):
    size = {"image_width": 96, "image_height": 72}
    check(Conditions(sim=drawing_sim, observe=observe, feedback=observe == "pixels", **size))


def test_a_seeded_rollout_is_that_of_a_run_and_can_be_audited(sim, small_suite):
    for task in small_suite.cells[::3]:
        house = small_suite.houses[task.house]
        env, twin = HouseEnv(house, task, Conditions(sim=sim)), World(house, task, seed=7)
        env.reset(seed=7)
        rewards = []
        while not twin.end:
            outcome = twin.step(oracle_action(twin))
            observation, reward, terminated, truncated, info = env.step(outcome.action)
            assert observation in env.observation_space
            assert (info["ok"], info["state"]) == (outcome.ok, outcome.after.model_dump())
            rewards.append(reward)
        assert (terminated, truncated, sum(rewards), rewards[-1]) == (True, False, 1, 1)
        record = env.record(arm="mine", model="script")
        assert (record.seed, record.end, list(record.turns)) == (7, "done", twin.turns)
        assert Episode.model_validate_json(record.model_dump_json()) == record


def test_indices_name_the_same_skills_as_actions():
    env = HouseEnv(FLAT, cell(held="mug"), Conditions(slip=0))
    env.reset(seed=0)
    indices = {
        "task_type": env.task_types.index("pick_and_place"),
        "object": env.objects.index("mug"),
        "fixture": np.int64(env.fixtures.index("desk")),
    }
    assert env.step(indices)[4]["goal_holds"]
    with pytest.raises(UserError, match="neither an Action"):
        env.step(indices | {"fixture": 99})


def test_the_observation_holds_no_outcome_unless_feedback_is_on():
    for feedback in (False, True):
        env = HouseEnv(FLAT, cell(at="counter"), Conditions(slip=1, feedback=feedback), "ansi")
        start, _ = env.reset(seed=0)
        observation, *_, info = env.step(action("pick mug"))
        assert info["slipped"]
        assert observation["view"] == observation["frames"][-1] == start["view"] == env.render()
        assert set(observation) - {"view", "frames", "times"} == ({"worked"} if feedback else set())


def test_it_is_truncated_by_the_guard_and_then_needs_a_reset():
    env = HouseEnv(FLAT, cell(plan=PLAN))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(action("done"))
    env.reset()
    endings = [env.step(action("invalid"))[2:4] for _ in range(5)]
    assert endings == [(False, False)] * 4 + [(False, True)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(action("done"))


def test_a_cell_from_another_house_is_refused(small_suite):
    with pytest.raises(UserError, match="not 'flat'"):
        HouseEnv(FLAT, small_suite.cells[0])
