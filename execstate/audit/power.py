"""From a pilot run: how many cells detect a given difference, and what they would cost."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from execstate.audit.compare import Pairs
from execstate.audit.metrics import Metric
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
    if not 0 < difference < math.inf or (pilot.metrics[key].kind != "mean" and difference >= 1):
        raise UserError("the difference must be above 0, and for a rate below 1: 0.1 is 10 points")
    if not 0 < alpha < 0.5 <= power < 1:
        raise UserError("alpha must be between 0 and 0.5, and power from 0.5 to below 1")
    if cost_per_episode is not None and not 0 <= cost_per_episode < math.inf:
        raise UserError("the cost per episode must be 0 or more")
    compared = [(group, group.pairs) for group in pilot.groups if group.pairs]
    if not compared:
        found = ", ".join(pilot.arms)
        raise UserError(f"a pilot needs a --baseline and another arm in one family; found: {found}")
    sizes = []
    for group, pairs in compared:
        identity = group.model, group.family, group.arm, key, difference, power, alpha, pairs.cells
        try:
            cells, cautious = _cells(pairs, pilot.metrics[key], difference, power, alpha)
        except _CannotTell as reason:
            sizes.append(StudySize(*identity, note=str(reason)))
            continue
        usage = [_usage(arm) for arm in zip(*pairs.episodes, strict=True)]
        prices = [price if cost_per_episode is None else cost_per_episode for _, price in usage]
        known = [price for price in prices if price is not None]
        cost = cells * sum(known) if len(known) == len(prices) else None
        note = "" if cost is not None else "no price in the pilot: give --cost-per-episode"
        calls = round(cells * sum(calls for calls, _ in usage))
        sizes.append(StudySize(*identity, cells, cautious, calls, cost, note))
    return sizes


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
    pairs: Pairs, metric: Metric, difference: float, power: float, alpha: float
) -> tuple[int, int | None]:
    baseline, arm = pairs.counts(metric.key)
    if pairs.cells < 2 or not baseline[:, 1].any() or not arm[:, 1].any():
        raise _CannotTell("too few eligible cells that both arms have")
    size = _cells_for_share if metric.kind == "share" else _cells_for_ratio
    cells, cautious = size(baseline, arm, pairs.cells, difference, power, alpha)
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
    baseline: Floats, arm: Floats, pilot: int, difference: float, power: float, alpha: float
) -> list[int]:
    from scipy.stats import chi2

    def influence(counts: Floats) -> Floats:
        k, n = counts.T
        return np.asarray((k - n * k.sum() / n.sum()) / n.mean())

    variance = float(np.var(influence(arm) - influence(baseline), ddof=1))
    if variance < 1e-12:
        raise _CannotTell("the pilot shows no variation in this metric")
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(power)
    fewest = math.ceil(math.log2(2 / alpha))  # with fewer cells no permutation p is below alpha

    def needed(noise: float) -> int:
        # A permutation test's null spread includes the true difference.
        root = z_alpha * math.hypot(math.sqrt(noise), difference) + z_power * math.sqrt(noise)
        return max(fewest, math.ceil(min(root / difference, MAX_CELLS) ** 2))

    return [needed(variance), needed(variance * (pilot - 1) / chi2.ppf(1 - _CAUTION, pilot - 1))]


def _usage(rows: Sequence[Scored]) -> tuple[float, float | None]:
    """An arm's mean calls and cost per episode."""
    calls, costs = [], []
    for row in rows:
        trace = row.origin.file if row.origin.is_trace else None
        usage = store.read_lines(trace, 2)[1].get("usage", {}) if trace else {}
        used = [part for part in usage.values() if part["calls"]]
        calls.append(sum(part["calls"] for part in used) if used else row.turns)
        costs += [part["cost"] for part in used] or [None]
    # The built-in model is free, which says nothing of what a study would cost.
    is_priced = None not in costs and any(costs)
    return fmean(calls), math.fsum(costs) / len(rows) if is_priced else None
