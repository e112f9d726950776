"""Cells and their oracle plans: the task families, the planner, and suites on disk."""

from execstate.oracle_plan.build import MAX_CELLS, build_suite
from execstate.oracle_plan.check import check_cell
from execstate.oracle_plan.draft import Draft, Family, Unsuitable
from execstate.oracle_plan.families import FAMILIES
from execstate.oracle_plan.files import load_suite, save_suite
from execstate.oracle_plan.house_files import load_house
from execstate.oracle_plan.overview import describe_house, describe_suite
from execstate.oracle_plan.planner import make_plan, oracle_action
from execstate.oracle_plan.suite import Suite

__all__ = [
    "FAMILIES",
    "MAX_CELLS",
    "Draft",
    "Family",
    "Suite",
    "Unsuitable",
    "build_suite",
    "check_cell",
    "describe_house",
    "describe_suite",
    "load_house",
    "load_suite",
    "make_plan",
    "oracle_action",
    "save_suite",
]
