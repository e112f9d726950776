"""The dry run: the dollars, the time, and what the results could show."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from execstate.core.errors import UserError
from execstate.core.messages import Purpose
from execstate.core.settings import flag
from execstate.core.store import Json
from execstate.models import Pricing, batch_limits, image_tokens
from execstate.runs.admission import count_within
from execstate.runs.calls.budget import MARGIN, shard_allowance
from execstate.runs.dry_run.billing import Bill, measured_output, price_arm, thinking_tokens, total
from execstate.runs.dry_run.sampling import (
    CHARACTERS_PER_TOKEN,
    LEAST_REPLY_TOKENS,
    Sample,
    take_sample,
)
from execstate.runs.dry_run.timing import LIKELY_HOURS_A_JOB, SLOW_DAY, Hours, Schedule, Timing
from execstate.runs.folder.claiming import choose_folder, review, still_to_do
from execstate.runs.folder.history import History, read_history
from execstate.runs.folder.manifest import Manifest
from execstate.runs.request_sizes import check_request_sizes
from execstate.runs.settings import EngineSettings, Role
from execstate.runs.tally import ModelTally
from execstate.runs.work import Job, JobGroup, Work, cell_of, follows_a_script

DISCORDANT = 0.3
"""The share of cells, or of questions, on which two arms are assumed to differ."""
POWER = 0.8
_SECONDS_TO_FIRST_TOKEN, _TOKENS_A_SECOND = 2, 100
_CHEAPER_LEVELS = {"thinking": ["low"], "media_resolution": ["medium", "low"]}


@dataclass(frozen=True)
class Expected:
    """What an arm takes by itself, at the full price."""

    jobs: int
    calls: int
    images: int
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True)
class WithinCap:
    """What the rest of ``--max-cost`` buys."""

    allowance: float
    jobs: int
    dollars: float
    fits: bool
    """All of the work does."""


@dataclass(frozen=True)
class Detectable:
    """The smallest difference between two arms that the results can show. None if there is none."""

    unit: str
    """``cells`` for the success of a run, or ``questions`` for those that each arm is asked."""
    count: int
    difference: float | None
    cells_per_family: int | None = None
    difference_per_family: float | None = None


@dataclass(frozen=True)
class Estimate:
    """What a dry run found. `dollars` is the bill to expect."""

    folder: Path
    model: str
    unit: str
    done: int
    """Jobs that the folder holds already. They are left out."""
    arms: dict[str, Expected]
    assumptions: list[str]
    prices: list[str] = field(default_factory=list)
    """For each model: its price, the day on which that holds, and any change that is announced."""
    savings: dict[str, float] = field(default_factory=dict)
    """Dollars off the full price, each after those before it. A cache's writes count against it."""
    parts: dict[str, float] = field(default_factory=dict)
    """The full price, split into text, images, replies and thinking."""
    shared_calls: int = 0
    """Calls that are not made, since another arm has made them."""
    options: dict[str, float] = field(default_factory=dict)
    """What `dollars` would be with further flags, each line adding to those above it. All but
    ``--batch`` change how the model reads or answers, though not what it is sent."""
    dollars_at_most: float | None = None
    """If every episode uses all its turns, whatever the cap."""
    hours: Hours | None = None
    """For what fits in the cap. None for ``builtin``, and with ``--exchange``."""
    live_hours: Hours | None = None
    """For the same calls, if all were made live."""
    waves: Schedule | None = None
    waves_with_batch: int | None = None
    """For a live run: how many waves ``--batch`` would take."""
    plan: WithinCap | None = None
    detects: Detectable | None = None

    @property
    def total(self) -> Expected:
        """All arms added up, before any saving."""
        rows = self.arms.values()
        costs = [row.cost for row in rows if row.cost is not None]
        return Expected(
            sum(row.jobs for row in rows),
            sum(row.calls for row in rows),
            sum(row.images for row in rows),
            sum(row.input_tokens for row in rows),
            sum(row.output_tokens for row in rows),
            sum(costs) if len(costs) == len(rows) else None,
        )

    @property
    def dollars(self) -> float | None:
        """After all savings, whatever the cap. None if a model has no price."""
        full = self.total.cost
        return None if full is None else full - sum(self.savings.values())

    def to_json(self) -> Json:
        """As ``--dry-run --json`` prints it.

        ``dollars`` and ``calls`` are what to expect after all ``savings``, whatever the cap, and
        ``dollars_at_most`` holds if every episode uses all its turns. ``hours`` has the likely and
        the worst time, ``detects`` the difference that the run can show, and ``plan`` what fits in
        the cap.
        """
        total = self.total
        figures = {"dollars": self.dollars, "full_price": total.cost}
        figures |= {"calls": total.calls - self.shared_calls}
        return figures | asdict(self) | {"folder": str(self.folder), "total": asdict(total)}


def estimate(work: Work, settings: EngineSettings) -> Estimate:
    """What the work that is still to do would cost. Makes no call, and writes nothing."""
    check_request_sizes(work, settings)
    wanted = Manifest.of(work, settings)
    folder = choose_folder(work, settings, wanted)
    mine = [group for group in work.groups if settings.owns(group.name)]
    groups = still_to_do(folder, mine, frozenset(review(folder, work, wanted)))
    done = sum(len(group.jobs) for group in mine) - sum(len(group.jobs) for group in groups)
    history = read_history(folder, settings)
    costing = _Costing(take_sample(groups, work.conditions, settings), groups, history.models)
    result = Estimate(
        folder,
        settings.model,
        work.unit,
        done,
        costing.by_arm(settings),
        _assumptions(work, settings, costing),
        prices=[text for m in settings.hosted_models().values() if (text := Pricing(m).dated)],
        shared_calls=round(costing.shared_calls),
    )
    if settings.is_priced:
        bill = asdict(costing.bill(settings))
        result = replace(
            result,
            savings={name: bill[name] for name in ("shared_replies", "cache", "batch")},
            parts={name: bill[name] for name in ("text", "images", "replies", "thinking")},
            options=_options(settings, costing),
        )
    bought: Sequence[JobGroup] = groups
    if settings.is_hosted and groups:
        result, bought = _with_cap_and_time(result, settings, costing, history)
    return replace(
        result,
        dollars_at_most=result.dollars and result.dollars * costing.growth(settings),
        detects=_detectable(work, costing.sample, groups, bought),
    )


@dataclass(frozen=True)
class _Costing:
    """Scales the sample up to the groups that are still to do."""

    sample: Sample
    groups: Sequence[JobGroup]
    measured: Mapping[Role, ModelTally]

    @property
    def jobs(self) -> list[Job]:
        return [job for group in self.groups for job in group.jobs]

    @cached_property
    def scales(self) -> dict[str, dict[Purpose, float]]:
        """By arm, for each purpose that it has calls of."""
        scales: dict[str, dict[Purpose, float]] = defaultdict(lambda: defaultdict(float))
        for job in self.jobs:
            own = scales[job.label]
            for purpose in self.sample.arms[job.label].made:
                own[purpose] += self.sample.scale(job, purpose)
        return scales

    @property
    def shared_calls(self) -> float:
        return sum(self.sample.scaled(job, self.sample.arms[job.label].shared) for job in self.jobs)

    def bill_of(self, label: str, settings: EngineSettings) -> Bill:
        bills = price_arm(self.sample.arms[label], settings, self.measured)
        return total(bills[purpose].times(scale) for purpose, scale in self.scales[label].items())

    def bill(self, settings: EngineSettings) -> Bill:
        return total(self.bill_of(label, settings) for label in self.scales)

    def by_job(self, settings: EngineSettings) -> dict[str, float]:
        """The dollars to pay, by the job's name."""
        to_pay = {
            label: {p: bill.to_pay for p, bill in price_arm(arm, settings, self.measured).items()}
            for label, arm in self.sample.arms.items()
        }
        return {job.name: self.sample.scaled(job, to_pay[job.label]) for job in self.jobs}

    def by_group(self, settings: EngineSettings) -> list[float]:
        to_pay = self.by_job(settings)
        return [sum(to_pay[job.name] for job in group.jobs) for group in self.groups]

    def growth(self, settings: EngineSettings) -> float:
        """How many times the expected bill it takes if every episode uses all its turns."""
        to_pay = self.by_job(settings)
        most = sum(to_pay[job.name] * self.sample.stretch(job) for job in self.jobs)
        return most / usual if (usual := sum(to_pay.values())) else 1.0

    def by_arm(self, settings: EngineSettings) -> dict[str, Expected]:
        jobs, rows = Counter(job.label for job in self.jobs), {}
        for label, scales in self.scales.items():
            made, bill = self.sample.arms[label].made, self.bill_of(label, settings)
            calls, images = (
                round(sum(scale * made[purpose][count] for purpose, scale in scales.items()))
                for count in ("calls", "images")
            )
            tokens = round(bill.input_tokens), round(bill.output_tokens)
            cost = bill.full_price if settings.is_priced else None
            rows[label] = Expected(jobs[label], calls, images, *tokens, cost)
        return rows

    def seconds_a_call(self, settings: EngineSettings) -> float:
        if live := sum(model.live for model in self.measured.values()):
            return sum(model.seconds for model in self.measured.values()) / live
        calls = sum(row.calls for row in self.by_arm(settings).values())
        tokens = self.bill(settings).output_tokens / max(calls, 1)
        return _SECONDS_TO_FIRST_TOKEN + tokens / _TOKENS_A_SECOND


def _with_cap_and_time(
    result: Estimate, settings: EngineSettings, costing: _Costing, history: History
) -> tuple[Estimate, Sequence[JobGroup]]:
    """Also returns the groups that fit in the cap."""
    bought, left = costing.groups, math.inf
    costs = costing.by_group(settings)
    per_call = sum(costs) / max(sum(map(costing.sample.paid_calls, costing.jobs)), 1)
    if settings.max_cost is not None and settings.is_priced:
        left = shard_allowance(settings.max_cost, settings.shard, history.charged)
        bought = bought[: _count_within_cap(bought, costs, per_call, left, settings)]
    timing = Timing(costing.sample, bought, settings, costing.seconds_a_call(settings))
    needs_trial = not any(model.from_batches for model in history.models.values())
    waves = timing.in_waves(left if settings.in_waves else math.inf, per_call, needs_trial)
    result = replace(result, live_hours=timing.live())
    if not settings.in_waves:
        result = replace(result, hours=result.live_hours, waves_with_batch=waves.expected)
    elif waves.likely_hours is None or waves.worst_case_hours is None:
        result = replace(result, waves=waves)
    else:
        result = replace(
            result, waves=waves, hours=Hours(waves.likely_hours, waves.worst_case_hours)
        )
    if settings.batch and result.savings:
        saved = result.savings["batch"] * (1 - waves.live_share)
        result = replace(result, savings=result.savings | {"batch": saved})
    if left < math.inf:
        share = sum(costs[: len(bought)]) / sum(costs) if sum(costs) else 1
        jobs, fits = sum(len(group.jobs) for group in bought), len(bought) == len(costs)
        result = replace(result, plan=WithinCap(left, jobs, share * (result.dollars or 0), fits))
    return result, bought


def _count_within_cap(
    groups: Sequence[JobGroup],
    costs: list[float],
    per_call: float,
    left: float,
    settings: EngineSettings,
) -> int:
    """As the kinds of `Admission` would decide."""
    if settings.in_waves:
        return count_within(costs, left / MARGIN)
    for index, (group, cost) in enumerate(zip(groups, costs, strict=True)):
        most = cost if follows_a_script(group.jobs[0]) else per_call * group.max_calls
        if MARGIN * most > left:
            return index
        left -= cost
    return len(groups)


def _detectable(
    work: Work, sample: Sample, to_do: Sequence[JobGroup], bought: Sequence[JobGroup]
) -> Detectable | None:
    """What the folder holds already counts too."""
    from execstate.audit.power import detectable_difference

    def difference(count: int) -> float | None:
        return detectable_difference(count, DISCORDANT, POWER) if count else None

    left_out = {group.name for group in to_do[len(bought) :]}
    groups = [group for group in work.groups if group.name not in left_out]
    if work.kind == "run" and work.suite:
        cells = _count_cells(groups)
        each = cells // len({cell.family for cell in work.suite.cells})
        return Detectable("cells", cells, difference(cells), each, difference(each))
    label, arm = max(sample.arms.items(), key=lambda pair: pair[1].questions, default=("", None))
    if arm is None or not arm.questions:
        return None
    jobs = (job for group in groups for job in group.jobs if job.label == label)
    questions = round(sum(arm.questions * sample.scale(job, "policy") for job in jobs))
    return Detectable("questions", questions, difference(questions))


def _count_cells(groups: Sequence[JobGroup]) -> int:
    """A second seed adds no cells."""
    return len({cell_of(job.name) for group in groups for job in group.jobs})


def _options(settings: EngineSettings, costing: _Costing) -> dict[str, float]:
    found: dict[str, float] = {}
    flags: list[str] = []
    if not (bill := costing.bill(settings).to_pay):
        return found
    if not settings.in_waves and _has_batch_api(settings):
        flags, settings = ["--batch"], settings.model_copy(update={"batch": True})
        found["--batch"] = bill = costing.bill(settings).to_pay
    if settings.writer_model:
        return found
    for name, levels in _CHEAPER_LEVELS.items():
        lower = []
        for level in (x for x in levels if x in settings.hosted().choices.get(name, levels)):
            changed = settings.model_copy(update={name: level})
            # The folder's replies say nothing about another level of thinking.
            other = replace(costing, measured={}) if name == "thinking" else costing
            if (cost := other.bill(changed).to_pay) < min(bill, other.bill(settings).to_pay):
                lower, bill, settings, costing = [f"{flag(name)} {level}"], cost, changed, other
                found[" ".join(flags + lower)] = cost
        flags += lower
    return found


def _has_batch_api(settings: EngineSettings) -> bool:
    try:
        return all(map(batch_limits, settings.hosted_models().values()))
    except UserError:
        return False


def _assumptions(work: Work, settings: EngineSettings, costing: _Costing) -> list[str]:
    played = max((len(arm.jobs) for arm in costing.sample.arms.values()), default=0)
    found = [f"{work.unit} take as many calls as with builtin, which played {played} of each arm"]
    if work.suite and len(work.suite.cells) < _count_cells(work.groups):
        found.append(f"the other cells are like the {len(work.suite.cells)} that were built")
    if made_up := costing.sample.made_up:
        found.append(f"made-up replies can stand in for {made_up:,} that builtin could not give")
    models = settings.hosted_models()
    if not models:
        return [*found, "builtin is free, and has no price: name a --model to see dollars"]
    for role, model in models.items():
        whose = f"{model.model}: " if len(models) > 1 else ""
        image = image_tokens(model, *work.conditions.image_size)
        output = measured_output(costing.measured.get(role))
        found += [
            f"{whose}a token is {CHARACTERS_PER_TOKEN} characters, and an image {image:,} tokens",
            f"{whose}a reply is at least {LEAST_REPLY_TOKENS} tokens, after "
            f"{thinking_tokens(model):,} of thinking"
            if output is None
            else f"{whose}a reply is {output:,.0f} tokens with its thinking, as in the folder",
        ]
    if settings.batch:
        found.append("the provider's cache does not last long enough to serve a wave")
    else:
        found.append("the provider's cache serves a request's fixed beginning, if that is long")
    if settings.batch and not settings.exchange:
        found.append(
            f"a batch job likely takes {LIKELY_HOURS_A_JOB} hour, and a wave fits in your "
            "account's queue; if it does not, its jobs follow one another"
        )
    if not settings.exchange:
        found.append(
            f"a live call takes {costing.seconds_a_call(settings):.1f} s, with "
            f"{settings.concurrency} at once, and your rate limit allows that"
        )
        found.append(
            f"at worst, every turn is used and live calls are {SLOW_DAY} times slower"
            + ", and each job takes as long as it may" * settings.batch
        )
    return found
