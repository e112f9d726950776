"""The fork server imports this last, so that its forks find the small suite's house worked out."""

from execstate.core.conditions import Conditions
from execstate.envs.simulation import Simulation
from execstate.oracle_plan import build_suite

_suite = build_suite(["find", "restore", "routine", "resume"], 1)
for _cell in _suite.cells:
    _walk = Simulation(_suite.houses[_cell.house], _cell, 0, Conditions())
    while not _walk.world.end:
        _walk.step(_walk.world.oracle_action)
