"""From a pilot run: how many cells detect a given difference, and what they would cost."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from execstate.audit.scoring import Scored
from execstate.audit.stats import ALPHA, Floats
from execstate.audit.table import Table
from execstate.audit.text import choose
from execstate.core import store
from execstate.core.errors import UserError

MAX_CELLS = 1_000_000
# The cautious size takes the pilot's noise at this one-sided upper confidence limit.
_CAUTION = 0.9


@dataclass(frozen=True)
class StudySize:
    """The cells, at one seed each, that one arm's comparison with the baseline needs.

    ``calls`` and ``cost`` (USD) cover both arms on ``cells`` cells. For bare records ``calls``
    counts the policy's turns only. A figure that the pilot cannot give is None, and ``note``
    says why.
    """

    model: str
    family: str
    arm: str
    metric: str
    difference: float
    power: float
    alpha: float
    pilot_cells: int
    cells: int | None = None
    cells_cautious: int | None = None
    calls: int | None = None
    cost: float | None = None
    note: str = ""


class StudyGoal(NamedTuple):
    """What the study is to detect, and how surely."""

    difference: float
    power: float
    alpha: float
    cost_per_episode: float | None

    def check(self, *, is_rate: bool) -> None:
        if not 0 < self.difference < math.inf or (is_rate and self.difference >= 1):
            raise UserError(
                "the difference must be above 0, and for a rate below 1: 0.1 is 10 points"
            )
        if not 0 < self.alpha < 0.5 <= self.power < 1:
            raise UserError("alpha must be between 0 and 0.5, and power from 0.5 to below 1")
        if self.cost_per_episode is not None and not 0 <= self.cost_per_episode < math.inf:
            raise UserError("the cost per episode must be 0 or more")


class PilotArm(NamedTuple):
    """One side of a comparison: k and n for each paired episode, and what an episode takes."""

    counts: Floats
    calls: float
    cost: float | None


def plan_study(
    pilot: Table,
    metric: str,
    difference: float,
    *,
    power: float = 0.8,
    alpha: float = ALPHA,
    cost_per_episode: float | None = None,
) -> list[StudySize]:
    """Size each comparison of the pilot to detect ``difference`` in the metric's value."""
    key = choose("metric", metric, pilot.metrics)
    goal, kind = StudyGoal(difference, power, alpha, cost_per_episode), pilot.metrics[key].kind
    goal.check(is_rate=kind != "mean")
    compared = [(group, group.pairs) for group in pilot.groups if group.pairs]
    if not compared:
        found = ", ".join(pilot.arms)
        raise UserError(f"a pilot needs a --baseline and another arm in one family; found: {found}")
    sizes = []
    for group, pairs in compared:
        rows = [[pair[side] for pair in pairs.episodes] for side in (0, 1)]
        sides = [
            PilotArm(counts, *mean_usage([(_trace_of(row), row.turns) for row in own]))
            for counts, own in zip(pairs.counts(key), rows, strict=True)
        ]
        names = group.model, group.family, group.arm, key
        sizes.append(size_comparison(names, sides, pairs.cells, goal, kind))
    return sizes


def size_comparison(
    names: tuple[str, str, str, str],
    sides: Sequence[PilotArm],
    pilot_cells: int,
    goal: StudyGoal,
    kind: str,
) -> StudySize:
    """``names`` are the model, family, arm and metric. ``sides`` are the baseline and the arm."""
    identity = *names, goal.difference, goal.power, goal.alpha, pilot_cells
    try:
        cells, cautious = _cells(sides[0].counts, sides[1].counts, pilot_cells, goal, kind)
    except _CannotTell as reason:
        return StudySize(*identity, note=str(reason))
    given = goal.cost_per_episode
    prices = [side.cost if given is None else given for side in sides]
    cost = None if None in prices else cells * sum(filter(None, prices))
    note = "" if cost is not None else "no price in the pilot: give --cost-per-episode"
    calls = round(cells * sum(side.calls for side in sides))
    return StudySize(*identity, cells, cautious, calls, cost, note)


def mcnemar_power(cells: int, discordant: float, difference: float, alpha: float = ALPHA) -> float:
    """The chance that the exact test rejects in the true direction.

    ``discordant`` is the chance that a cell's two arms differ, and ``difference`` the gap between
    their chances of the event.
    """
    # Every dry run comes here, and scipy.stats takes half a second longer to import.
    from scipy.special import bdtr, bdtrik

    reach = 8 * math.sqrt(cells * discordant) + 1
    pairs = np.arange(
        max(0, int(cells * discordant - reach)), min(cells, int(cells * discordant + reach)) + 1
    )
    tail = alpha / 2 * (1 - 1e-9)  # A p-value of exactly alpha does not reject, however rounded.
    pairs = pairs[0.5**pairs < tail]
    most_against = np.round(bdtrik(tail, pairs, 0.5))
    most_against -= bdtr(most_against, pairs, 0.5) >= tail
    rejects = bdtr(most_against, pairs, (1 - difference / discordant) / 2)
    chances = bdtr(pairs, cells, discordant) - bdtr(pairs - 1, cells, discordant)
    return float(chances @ rejects)


def detectable_difference(cells: int, discordant: float, power: float) -> float | None:
    """The smallest difference, in whole points, that so many cells detect; None if there is none.

    Two arms that differ on the share ``discordant`` of the cells cannot be further apart than that.
    """
    gaps = [points / 100 for points in range(1, math.floor(round(100 * discordant, 6)) + 1)]
    first = bisect_left(gaps, True, key=lambda gap: mcnemar_power(cells, discordant, gap) >= power)
    return gaps[first] if first < len(gaps) else None


class _CannotTell(Exception):
    pass


def _cells(
    baseline: Floats, arm: Floats, pilot: int, goal: StudyGoal, kind: str
) -> tuple[int, int | None]:
    if pilot < 2 or not baseline[:, 1].any() or not arm[:, 1].any():
        raise _CannotTell("too few eligible cells that both arms have")
    size = (
        _cells_for_share if kind == "share" else partial(_cells_for_ratio, is_rate=kind != "mean")
    )
    cells, cautious = size(baseline, arm, pilot, goal.difference, goal.power, goal.alpha)
    if cells > MAX_CELLS:
        raise _CannotTell(f"more than {MAX_CELLS:,} cells")
    return cells, cautious if cautious <= MAX_CELLS else None


def _cells_for_share(
    baseline: Floats, arm: Floats, pilot: int, difference: float, power: float, alpha: float
) -> list[int]:
    from scipy.stats import beta

    # The test counts every cell, so a gap among the eligible ones shrinks by their share.
    gap = difference * float(np.mean([baseline[:, 1], arm[:, 1]]))
    share = float(np.mean(baseline[:, 0] != arm[:, 0]))
    upper = 1.0 if share == 1 else float(beta.ppf(_CAUTION, share * pilot + 1, (1 - share) * pilot))

    def needed(discordant: float) -> int:
        def enough(cells: int) -> bool:
            return mcnemar_power(cells, max(discordant, gap), gap, alpha) >= power

        return bisect_left(range(MAX_CELLS + 1), True, lo=1, key=enough)

    return [needed(share), needed(upper)]


def _cells_for_ratio(
    baseline: Floats,
    arm: Floats,
    pilot: int,
    difference: float,
    power: float,
    alpha: float,
    *,
    is_rate: bool,
) -> list[int]:
    from scipy.stats import chi2

    def influence(counts: Floats) -> Floats:
        k, n = counts.T
        return np.asarray((k - n * k.sum() / n.sum()) / n.mean())

    variance = float(np.var(influence(arm) - influence(baseline), ddof=1))
    if variance < 1e-12:
        raise _CannotTell("the pilot shows no variation in this metric")
    if is_rate:  # Two arms near 0% vary little, but one that gained the difference would vary.
        variance = max(variance, difference * (1 - difference) / max(1.0, arm[:, 1].mean()))
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(power)
    fewest = math.ceil(math.log2(2 / alpha))  # with fewer cells no permutation p is below alpha

    def needed(noise: float) -> int:
        # A permutation test's null spread includes the true difference.
        root = z_alpha * math.hypot(math.sqrt(noise), difference) + z_power * math.sqrt(noise)
        return max(fewest, math.ceil(min(root / difference, MAX_CELLS) ** 2))

    return [needed(variance), needed(variance * (pilot - 1) / chi2.ppf(1 - _CAUTION, pilot - 1))]


def _trace_of(row: Scored) -> Path | None:
    return row.origin.file if row.origin.is_trace else None


def mean_usage(episodes: Sequence[tuple[Path | None, int]]) -> tuple[float, float | None]:
    """The mean calls and cost, from each episode's trace or, without one, its number of turns."""
    calls, costs = [], []
    for trace, turns in episodes:
        usage = store.read_lines(trace, 2)[1].get("usage", {}) if trace else {}
        used = [part for part in usage.values() if part["calls"]]
        calls.append(sum(part["calls"] for part in used) if used else turns)
        costs += [part["cost"] for part in used] or [None]
    # The built-in model is free, which says nothing of what a study would cost.
    is_priced = None not in costs and any(costs)
    return fmean(calls or [0]), math.fsum(costs) / len(episodes) if is_priced else None
