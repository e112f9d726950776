"""Which groups of jobs may run under a cap, so that the money buys groups that are whole.

`Budget` is what keeps the cap. This only decides where the money goes.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from execstate.models import Pricing
from execstate.runs.calls.budget import MARGIN, Budget
from execstate.runs.calls.models import Models
from execstate.runs.dry_run.billing import REPLIES_TO_MEASURE_BY, price_arm
from execstate.runs.dry_run.sampling import Sample, SampleFailed, take_sample
from execstate.runs.folder.history import History
from execstate.runs.settings import EngineSettings
from execstate.runs.tally import Tally
from execstate.runs.work import Job, JobGroup, Work, follows_a_script

_GROUPS_TO_JUDGE_BY = 3
_LATE_SHARE = 0.25
"""A job that is late is expected to make this share of its calls again."""
_EARLY_SHARE = 0.2
"""Groups may join the waves until this share of the cap is spent. Later ones would add waves."""


class Admission:
    """Opens groups one by one, while each would fit even if all its jobs ran to their limit."""

    def __init__(self, budget: Budget, tally: Tally, history: History, first_guess: float) -> None:
        """``first_guess`` stands in for a call's worst case until a call has been made."""
        self.open: dict[str, JobGroup] = {}
        self._budget = budget
        self._tally = tally
        self._first_guess = first_guess
        self._begun = history.begun
        self._settled_calls = history.settled_calls
        self._settled_cost = history.settled_cost
        self._shares: list[float] = []
        """Of its ``max_calls``, how many each group made that has ended in this start."""

    def admits(self, group: JobGroup) -> bool:
        if self._budget.left == math.inf or self._need([*self.open.values(), group]) <= self._left:
            return True
        # With nothing open, go on if nothing is known of costs, or if the group is partly paid for.
        return not self.open and (not self._settled_calls or self.is_begun(group))

    def is_begun(self, group: JobGroup) -> bool:
        return any(job.name in self._begun for job in group.jobs)

    def close(self, group: JobGroup) -> None:
        del self.open[group.name]
        if calls := self._calls(group):
            self._shares.append(calls / max(group.max_calls, 1))
        self._settled_calls += calls
        self._settled_cost += sum(self._budget.charged_to[job.name] for job in group.jobs)

    def next_wave(self) -> list[JobGroup]:
        """The groups that may join the next wave, with those first that must be finished first."""
        return list(self.open.values())

    @property
    def _worst_call(self) -> float:
        return max(self._first_guess, self._budget.largest_reservation)

    @property
    def _left(self) -> float:
        """The last call, too, goes out only if its worst case fits."""
        return self._budget.left - self._worst_call

    def _calls(self, group: JobGroup) -> int:
        return sum(self._tally.calls_of[job.name] for job in group.jobs)

    def _need(self, groups: Sequence[JobGroup]) -> float:
        per_call, share = self._worst_call, 1.0
        # Earlier starts may have run cheaper arms, so their costs are trusted for one group only.
        if self._settled_calls and (self._shares or len(groups) == 1):
            per_call = MARGIN * self._settled_cost / self._settled_calls
        if len(self._shares) >= _GROUPS_TO_JUDGE_BY:
            share = min(1.0, MARGIN * max(self._shares))
        return per_call * sum(max(share * g.max_calls - self._calls(g), 1) for g in groups)


class ScriptAdmission(Admission):
    """For live jobs that follow a script. Their length is known, so the forecast can be trusted
    as soon as some replies have shown what a call costs.
    """

    def __init__(self, history: History, first_guess: float, forecast: "Forecast") -> None:
        super().__init__(forecast.budget, forecast.tally, history, first_guess)
        self._forecast = forecast

    def _need(self, groups: Sequence[JobGroup]) -> float:
        if self._tally.replies < REPLIES_TO_MEASURE_BY:
            return super()._need(groups)
        return MARGIN * sum(self._forecast.needs(groups).values())


class WaveAdmission(Admission):
    """Chooses up front all the groups that the cap is expected to pay for, to run them together.

    Before each wave it checks that they still fit. If they do not, the last ones wait.
    """

    def __init__(
        self, history: History, groups: Sequence[JobGroup], forecast: "Forecast", early_until: float
    ) -> None:
        """More groups may be chosen for as long as ``early_until`` dollars are left."""
        super().__init__(forecast.budget, forecast.tally, history, 0.0)
        self._groups = {group.name: group for group in groups}
        """Those that have not ended, in the order in which to finish them."""
        self._forecast = forecast
        self._early_until = early_until
        self._chosen = {group.name for group in groups if self.is_begun(group)}
        self._choose(forecast.needs(groups))

    def admits(self, group: JobGroup) -> bool:
        return group.name in self._chosen

    def close(self, group: JobGroup) -> None:
        del self.open[group.name], self._groups[group.name]

    def next_wave(self) -> list[JobGroup]:
        needs = self._forecast.needs(list(self._groups.values()))
        self._choose(needs)
        names = [name for name in self._groups if name in self.open]
        count = count_within((needs[name] for name in names), self._left)
        return [self.open[name] for name in names[: max(count, 1)]]

    def _choose(self, needs: dict[str, float]) -> None:
        count = count_within(needs.values(), self._left / MARGIN)
        if count == len(needs) or self._budget.left >= self._early_until:
            self._chosen.update(list(needs)[:count])


class _JobSize(NamedTuple):
    name: str
    expected_calls: float
    max_calls: int


@dataclass(frozen=True)
class Forecast:
    """What is still to pay: the dry run's estimate, corrected by what the run has shown."""

    sample: Sample
    jobs: Sequence[Job]
    """All of this shard, the finished ones included."""
    settings: EngineSettings
    budget: Budget
    tally: Tally

    def needs(self, groups: Sequence[JobGroup]) -> dict[str, float]:
        """Dollars by group, in the order given."""
        need: dict[str, float] = {}
        for label, jobs in self._jobs_by_arm.items():
            price = self._price(label, [job for job in jobs if job.name in self.budget.charged_to])
            need |= {name: price * calls for name, calls in self._calls_left(jobs).items()}
        return {g.name: sum(need.get(job.name, 0.0) for job in g.jobs) for g in groups}

    @cached_property
    def _jobs_by_arm(self) -> dict[str, list[_JobSize]]:
        sizes: dict[str, list[_JobSize]] = {label: [] for label in self.sample.arms}
        for job in (job for job in self.jobs if job.label in sizes):
            sizes[job.label].append(_JobSize(job.name, self.sample.paid_calls(job), job.max_calls))
        return sizes

    def _price(self, label: str, jobs: Sequence[_JobSize]) -> float:
        """Requests grow as an episode goes on, so the mean so far can only raise the estimate."""
        calls = sum(self.tally.calls_of[job.name] for job in jobs)
        so_far = sum(self.budget.charged_to[job.name] for job in jobs) / calls if calls else 0.0
        arm = self.sample.arms[label]
        bills = price_arm(arm, self.settings, self.tally.models).values()
        return max(so_far, sum(bill.to_pay for bill in bills) / max(arm.paid_calls, 1))

    def _calls_left(self, jobs: Sequence[_JobSize]) -> dict[str, float]:
        """For the jobs of one arm that have not ended."""
        made, ended = self.tally.calls_of, self.tally.ended
        expected = {job.name: max(job.expected_calls, 1) for job in jobs}
        ratios = [made[name] / calls for name, calls in expected.items() if name in ended]
        stretch = max(1, median(ratios or [1]))
        running = [job for job in jobs if job.name not in ended]
        late = sum(made[job.name] >= stretch * expected[job.name] for job in running)
        # Up to half of all jobs are late by chance. Any more are taken to run to their limit.
        to_the_limit = max(0, 2 * late / (late + len(ratios) + 1) - 1)
        left = {}
        for job in running:
            most = max(job.max_calls - made[job.name], 1)
            usual = stretch * expected[job.name] - made[job.name]
            usual = min(most, usual if usual > 0 else max(made[job.name] * _LATE_SHARE, 1))
            left[job.name] = usual + to_the_limit * (most - usual)
        return left


def choose_admission(
    work: Work, mine: Sequence[JobGroup], to_do: Sequence[JobGroup], models: Models
) -> Admission:
    """``mine`` are all of this shard's groups, and ``to_do`` what is left of them."""
    settings, history, budget, tally = models.settings, models.history, models.budget, models.tally
    worst_reply = Pricing(settings).cost(0, settings.max_output_tokens, batch=settings.batch) or 0.0
    jobs = [job for group in mine for job in group.jobs]
    is_capped = settings.is_hosted and budget.left < math.inf
    if is_capped and (settings.in_waves or all(map(follows_a_script, jobs))):
        with suppress(SampleFailed):  # With no forecast, groups are opened one by one.
            sample = take_sample(to_do, work.conditions, settings)
            forecast = Forecast(sample, jobs, settings, budget, tally)
            if not settings.in_waves:
                return ScriptAdmission(history, worst_reply, forecast)
            # Unless waves are under way, what is left of the cap is the whole allowance.
            is_under_way = bool(history.begun - tally.failed_before)
            allowance = budget.left + is_under_way * history.charged[settings.shard]
            return WaveAdmission(history, to_do, forecast, (1 - _EARLY_SHARE) * allowance)
    return Admission(budget, tally, history, worst_reply)


def count_within(costs: Iterable[float], limit: float) -> int:
    """How many of the costs, taken in order, add up to no more than ``limit``."""
    return bisect_right(list(accumulate(costs)), limit)
