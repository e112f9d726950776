"""How long the work would take, live or in waves."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from execstate.core.messages import Purpose
from execstate.models import batch_limits
from execstate.runs.calls.batch_waves import TRIAL_REQUESTS
from execstate.runs.dry_run.sampling import Sample
from execstate.runs.settings import EngineSettings
from execstate.runs.work import Job, JobGroup, follows_a_script, size_of

LIKELY_HOURS_A_JOB = 1
SLOW_DAY = 3
"""For the worst case, live calls are taken to be this many times slower than usual."""
JOBS_WITH_ONE_AT_ITS_LIMIT = 300
"""Among so many episodes one likely uses all its turns, though a small sample holds none."""
_ROUNDS_OF_A_FIXED_SHAPE = 3
"""A job with so few waves asks all at once. A longer such job has larger waves, not more."""


@dataclass(frozen=True)
class Hours:
    likely: float
    worst: float


@dataclass(frozen=True)
class Schedule:
    """A run in waves."""

    expected: int
    most: int
    """If every job makes all the calls allowed to it, and none is asked again."""
    without_cap: int
    """The waves that the same jobs would take with no cap."""
    live: int
    """How many of the expected waves are asked live."""
    live_share: float
    """The share of the calls that are in those waves."""
    largest: int
    """The most requests in one wave."""
    hours_each: int | None
    """After which the provider lets a job expire. None with ``--exchange``."""
    likely_hours: float | None
    worst_case_hours: float | None


@dataclass(frozen=True)
class Timing:
    sample: Sample
    groups: Sequence[JobGroup]
    settings: EngineSettings
    seconds_a_call: float

    def live(self) -> Hours:
        jobs = [job for group in self.groups for job in group.jobs]
        likely = [self.sample.paid_calls(job) for job in jobs]
        most = [self.sample.paid_calls(job) * self.sample.stretch(job) for job in jobs]
        hours = [self._live_hours(sum(calls), max(calls, default=0)) for calls in (likely, most)]
        return Hours(hours[0], SLOW_DAY * hours[1])

    def in_waves(self, left: float, dollars_a_call: float, needs_trial: bool) -> Schedule:
        """``left`` is what remains of the cap."""
        usual, longest = self._rounds(longest=False), self._rounds(longest=True)
        if len(usual) >= JOBS_WITH_ONE_AT_ITS_LIMIT:
            last = max(range(len(longest)), key=lambda index: len(longest[index]))
            usual[last] = longest[last]
        uncapped = self._wave_sizes(usual, math.inf, 0)
        likely = self._wave_sizes(usual, left, dollars_a_call) if left < math.inf else uncapped
        worst = max(self._wave_sizes(longest, math.inf, 0), likely, key=len)
        live = [size for size in likely if self._is_live(size)]
        expiry = self._expiry()
        return Schedule(
            expected=len(likely),
            most=len(worst),
            without_cap=len(uncapped),
            live=len(live),
            live_share=sum(live) / max(1, sum(likely)),
            largest=max(likely, default=0),
            hours_each=expiry,
            likely_hours=expiry and self._hours(likely, LIKELY_HOURS_A_JOB, 1, needs_trial),
            worst_case_hours=expiry and self._hours(worst, expiry, SLOW_DAY, needs_trial),
        )

    def _rounds(self, longest: bool) -> list[list[int]]:
        """Each job's calls by wave. It takes after a sampled job of its arm, scaled to its size."""
        taken = Counter[str]()

        def rounds_of(job: Job) -> list[int]:
            arm = self.sample.arms[job.label]
            sampled, commonest = arm.jobs, arm.commonest_purpose
            like = sampled[taken[job.label] % len(sampled)]
            taken[job.label] += 1
            rounds, scale = like.rounds, size_of(job, commonest) / max(like.sizes[commonest], 1)
            if follows_a_script(job) and len(rounds) <= _ROUNDS_OF_A_FIXED_SHAPE:
                return [round(scale * size) for size in rounds]
            if longest and rounds and not follows_a_script(job):
                waves = sum(len(other.rounds) for other in sampled)
                return [1] * round(
                    self.sample.scale(job, commonest) * waves * self.sample.stretch(job)
                )
            count = round(scale * len(rounds))
            return [rounds[index * len(rounds) // count] for index in range(count)]

        return [rounds_of(job) for group in self.groups for job in group.jobs]

    def _wave_sizes(self, jobs: list[list[int]], left: float, dollars_a_call: float) -> list[int]:
        """Each wave holds what the open jobs wait for, as far as the worst cases fit in the cap."""
        backlog = deque(deque(rounds) for rounds in jobs if rounds)
        running: list[deque[int]] = []
        worst_case = self.sample.mean_worst_case
        sizes = []
        while backlog or running:
            while backlog and len(running) < self.settings.wave_size:
                running.append(backlog.popleft())
            room, size = (
                max(1, left // worst_case) if left < math.inf and worst_case else math.inf,
                0,
            )
            for rounds in running:
                sent = int(min(rounds[0], room - size))
                size += sent
                rounds[0] -= sent
                if not rounds[0]:
                    rounds.popleft()
            running = [rounds for rounds in running if rounds]
            left -= size * dollars_a_call
            sizes += [size] if size else []
        return sizes

    def _hours(self, sizes: list[int], hours_a_job: float, slowness: int, trial: bool) -> float:
        settings = self.settings
        if trial and sizes and sizes[0] > TRIAL_REQUESTS and sizes[0] >= settings.live_below:
            jobs = [TRIAL_REQUESTS, sizes[0] - TRIAL_REQUESTS]
            sizes = sizes[1:]
        else:
            jobs = []
        jobs += [size for size in sizes if size >= settings.live_below]
        live = [size for size in sizes if size < settings.live_below]
        if settings.batch_wait is not None and settings.batch_wait < hours_a_job:
            hours_a_job, live = settings.batch_wait, live + jobs
        live_hours = sum(self._live_hours(size, 1) for size in live)
        return len(jobs) * hours_a_job + slowness * (live_hours + self._live_writer_hours())

    def _live_writer_hours(self) -> float:
        if not self.settings.writer_live:
            return 0.0
        by_arm: dict[str, dict[Purpose, int]] = {
            label: {purpose: n["calls"] for purpose, n in arm.paid.items() if purpose != "policy"}
            for label, arm in self.sample.arms.items()
        }
        calls = [self.sample.scaled(j, by_arm[j.label]) for g in self.groups for j in g.jobs]
        return self._live_hours(sum(calls), max(calls, default=0))

    def _live_hours(self, calls: float, in_a_row: float) -> float:
        settings = self.settings
        seconds = self.seconds_a_call * max(calls / settings.concurrency, in_a_row)
        return max(seconds, 60 * calls / (settings.requests_per_minute or math.inf)) / 3600

    def _is_live(self, size: int) -> bool:
        wait = self.settings.batch_wait
        return size < self.settings.live_below or (wait is not None and wait < LIKELY_HOURS_A_JOB)

    def _expiry(self) -> int | None:
        models = self.settings.hosted_models().values()
        return max(
            (batch_limits(m).hours for m in models if m.batch and not m.exchange), default=None
        )
