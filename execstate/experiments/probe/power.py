"""From a pilot probe: how many cells detect a given difference in accuracy."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from execstate.audit.power import PilotArm, StudyGoal, StudySize, mean_usage, size_comparison
from execstate.audit.table import POOLED
from execstate.core import store
from execstate.core.errors import UserError
from execstate.experiments.probe.results import ProbeResult, read_results
from execstate.experiments.probe.rows import rows_of, weight_in
from execstate.experiments.probe.table import ProbeTable


def plan_probe_study(
    folder: Path, pilot: ProbeTable, goal: StudyGoal, families: Sequence[str] = ()
) -> list[StudySize]:
    """Size each arm's comparison with the baseline, in the row that pools the families."""
    goal.check(is_rate=True)
    if pilot.baseline is None or len(pilot.groups) < 2:
        found = ", ".join(group.arm for group in pilot.groups)
        raise UserError(f"a pilot needs a --baseline and another arm; found: {found}")
    row, wanted = pilot.sections[0].whole, {family.casefold() for family in families} - {POOLED}
    finished = {
        (result.arm, result.cell, result.seed): result
        for result in read_results(folder)
        if result.end == "done" and not result.unreadable
        if not wanted or result.family.casefold() in wanted
    }
    sizes = []
    for arm in (group.arm for group in pilot.groups if group.arm != pilot.baseline):
        shared = [key[1:] for key in finished if key[0] == arm]
        shared = [key for key in shared if (pilot.baseline, *key) in finished]
        sides = [
            _pilot_arm(folder, [finished[name, *key] for key in shared], row)
            for name in (pilot.baseline, arm)
        ]
        cells = len({cell for cell, _ in shared})
        sizes.append(size_comparison((pilot.model, POOLED, arm, row), sides, cells, goal, "rate"))
    return sizes


def _pilot_arm(folder: Path, results: Sequence[ProbeResult], row: str) -> PilotArm:
    counts = []
    for result in results:
        asked = [decision for decision in result.decisions if row in rows_of(decision)]
        weights = [weight_in(row, decision) for decision in asked]
        counts.append((np.dot(weights, [decision.right for decision in asked]), sum(weights)))
    traces = [(folder / store.trace_name(r.cell, r.arm, r.seed), len(r.decisions)) for r in results]
    return PilotArm(np.array(counts, float).reshape(-1, 2), *mean_usage(traces))
