"""From a pilot probe: how many cells detect a given difference in accuracy."""

from pathlib import Path
from typing import cast

import numpy as np

from execstate.audit.power import PilotArm, StudyGoal, StudySize, mean_usage, size_comparison
from execstate.audit.table import POOLED
from execstate.core import store
from execstate.core.errors import UserError
from execstate.experiments.probe.scores import ProbedArm
from execstate.experiments.probe.table import ProbeTable


def plan_probe_study(folder: Path, pilot: ProbeTable, goal: StudyGoal) -> list[StudySize]:
    """Size each arm's comparison with the baseline, in the row that pools the families."""
    goal.check(is_rate=True)
    if pilot.baseline is None or len(pilot.groups) < 2:
        found = ", ".join(group.arm for group in pilot.groups)
        raise UserError(f"a pilot needs a --baseline and another arm; found: {found}")
    row, arms = pilot.sections[0].whole, {group.arm: group for group in pilot.groups}
    baseline = arms.pop(pilot.baseline)
    against = _pilot_arm(folder, baseline, row)
    sizes = []
    for arm in arms.values():
        cells = len({t.cell for t in arm.tallies} & {t.cell for t in baseline.tallies})
        sides = against, _pilot_arm(folder, arm, row)
        names = pilot.model, POOLED, arm.arm, row
        sizes.append(size_comparison(names, sides, cells, goal, "rate"))
    return sizes


def _pilot_arm(folder: Path, arm: ProbedArm, row: str) -> PilotArm:
    counts = [tally.counts.get(row, (0, 0)) for tally in arm.tallies]
    traces = [
        (folder / store.trace_name(tally.cell, arm.arm, cast(int, tally.trial)), n)
        for tally, (_, n) in zip(arm.tallies, counts, strict=True)
    ]
    return PilotArm(np.array(counts, float).reshape(-1, 2), *mean_usage(traces))
