"""Drive the environment with a policy of your own, and audit what it did.

This one never looks: it issues the plan's steps in order, and then says that it is done.
"""

from execstate.audit import make_table
from execstate.core.record import Action
from execstate.envs import HouseEnv
from execstate.oracle_plan import build_suite
from execstate.report import print_table


def open_loop(plan):
    steps = iter(plan)
    return lambda observation: next(steps, Action(task_type="done"))


suite = build_suite(families=["restore"], cells=10)
episodes = []
for cell in suite.cells:
    env = HouseEnv(suite.houses[cell.house], cell)
    policy = open_loop(cell.plan)
    observation, info = env.reset(seed=0)
    while not info["end"]:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
    episodes.append(env.record(arm="open loop", model="my policy"))

print_table(make_table(episodes), full=True)
