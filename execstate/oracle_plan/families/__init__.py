"""The task families. A new one is a file in this folder, listed below."""

from execstate.oracle_plan.families.find import FIND
from execstate.oracle_plan.families.restore import RESTORE
from execstate.oracle_plan.families.resume import RESUME
from execstate.oracle_plan.families.routine import ROUTINE

FAMILIES = {family.name: family for family in (FIND, RESTORE, ROUTINE, RESUME)}
"""The built-in task families, by name."""
