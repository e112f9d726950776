"""Measure how a robot policy's memory changes its execution of a known plan."""

from execstate import compat, startup  # noqa: F401  # isort: skip

import gymnasium

__version__ = "0.1.0"

compat.install()
gymnasium.register("execstate/House-v0", entry_point="execstate.oracle_plan.suite_env:SuiteEnv")
