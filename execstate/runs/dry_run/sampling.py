"""Playing a few jobs for free with ``builtin``, and counting what a real model would be sent."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import get_args

import orjson

from execstate.agent import ahead
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError, describe_crash
from execstate.core.messages import Purpose, Reply, Request
from execstate.core.seeding import digest
from execstate.core.store import Json
from execstate.models import Pricing
from execstate.prompts import TemplateFault
from execstate.runs.calls.waves import prefix_of
from execstate.runs.settings import ROLES, EngineSettings, Role
from execstate.runs.work import CALLS_PER_TURN, Job, JobGroup, cell_of, follows_a_script, size_of

CHARACTERS_PER_TOKEN = 4
LEAST_REPLY_TOKENS = 100
_STEPS_TO_PLAY = 1900
"""Calls and turns, about four seconds' worth. Unlike a time, a count gives the same estimate."""
_STEPS_OF_A_NEW_TURN = 4
"""A cell's first job works out the routes and views that its other jobs then share."""
_GROUPS_FOR_TEMPLATES = 3
_CALLS_PER_WORST_CASE = 10
"""Looking up a list price is slow, so only every tenth call's worst case is taken."""


class SampleFailed(UserError):
    """A job could not be played with ``builtin``. It may still work with a real model."""


@dataclass(frozen=True)
class SampledJob:
    sizes: dict[Purpose, float]
    rounds: list[int]
    """How many calls it would put into each wave."""


@dataclass
class ArmSample:
    """The sampled jobs of one label. The counters hold calls, images and kinds of token."""

    image_size: tuple[int, int]
    jobs: list[SampledJob] = field(default_factory=list)
    made: dict[Purpose, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    paid: dict[Purpose, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Without the calls that ``builtin`` answers, or that another arm has made."""
    shared: Counter[Purpose] = field(default_factory=Counter)
    """The calls that another arm has made."""
    questions: int = 0
    """The policy's calls on whose reply no later request depends."""
    worst_cases: list[float] = field(default_factory=list)

    @property
    def commonest_purpose(self) -> Purpose:
        made = self.made
        return max(made, key=lambda purpose: made[purpose]["calls"]) if made else "policy"

    @property
    def paid_calls(self) -> int:
        return sum(counts["calls"] for counts in self.paid.values())


@dataclass(frozen=True)
class Sample:
    arms: dict[str, ArmSample]
    made_up: int
    """The requests that ``builtin`` could not read, and that got a reply of the right shape."""

    def scale(self, job: Job, purpose: Purpose) -> float:
        """What the counts of its arm's sample must be multiplied by, to stand for this job."""
        sampled = sum(other.sizes[purpose] for other in self.arms[job.label].jobs)
        return size_of(job, purpose) / max(sampled, 1)

    def scaled(self, job: Job, amounts: Mapping[Purpose, float]) -> float:
        """The job's own total, given the amounts in its arm's sample."""
        return sum(self.scale(job, purpose) * amount for purpose, amount in amounts.items())

    def paid_calls(self, job: Job) -> float:
        return self.scaled(job, {p: n["calls"] for p, n in self.arms[job.label].paid.items()})

    def stretch(self, job: Job) -> float:
        """How many times its expected calls the job makes if it uses every turn."""
        arm = self.arms[job.label]
        if follows_a_script(job) or "policy" not in arm.made:
            return 1.0
        decisions = self.scale(job, "policy") * arm.made["policy"]["calls"]
        return max(1.0, job.max_calls / CALLS_PER_TURN / decisions)

    @property
    def mean_worst_case(self) -> float:
        return fmean([cost for arm in self.arms.values() for cost in arm.worst_cases] or [0])


def take_sample(
    groups: Sequence[JobGroup], conditions: Conditions, settings: EngineSettings
) -> Sample:
    """Play whole groups, so that shared requests show, and at least one job of every label."""
    player = _Player(conditions, settings)
    played = 0
    for group in _spread(groups):
        has_room = player.steps * (played + 1) <= _STEPS_TO_PLAY * played
        if has_room or any(job.label not in player.arms for job in group.jobs):
            player.play(group)
            played += 1
    return Sample(dict(player.arms), player.made_up)


def check_templates(groups: Sequence[JobGroup]) -> None:
    """Fill a user's templates in a few free episodes, so that a fault in one costs nothing.

    Raises `TemplateFault` for what reading a template cannot find, such as ``query.txet``.
    """
    from execstate.models.builtin import answer

    for job in (job for group in groups[:_GROUPS_FOR_TEMPLATES] for job in group.jobs):
        # Empty replies reach the retry, and the branches for pictures, which builtin cannot read.
        for trial, ask in ((job.in_captions(), answer), (job, lambda _: Reply("", "nobody"))):
            try:
                trial.run(ask)
            except TemplateFault:
                raise
            except Exception:
                continue  # The made-up replies may be the cause.


def _spread(groups: Sequence[JobGroup]) -> Iterator[JobGroup]:
    """The groups in an order of which any beginning has small, middling and large ones."""
    by_size = sorted(groups, key=lambda group: group.max_calls)
    share = 0.5
    while by_size:
        yield by_size.pop(int(share * len(by_size)))
        share = (share + (math.sqrt(5) - 1) / 2) % 1


@dataclass(frozen=True)
class _Call:
    request: Request
    reply: Reply
    is_question: bool
    """No later request depends on its reply."""


class _Player:
    def __init__(self, conditions: Conditions, settings: EngineSettings) -> None:
        self.arms: dict[str, ArmSample] = defaultdict(lambda: ArmSample(conditions.image_size))
        self.steps = 0
        self.made_up = 0
        self._with_pixels = conditions.observe == "pixels"
        self._settings = settings
        self._hosted = settings.hosted_models()
        self._pricings = {role: Pricing(settings.for_role(role)) for role in ROLES}
        self._cells: set[str] = set()
        self._writes_ahead: dict[str, bool] = {}

    def play(self, group: JobGroup) -> None:
        asked: set[str] = set()
        cached: set[tuple[Role, int]] = set()
        for job in group.jobs:
            try:
                calls = self._calls(job)
                if job.label not in self._writes_ahead:
                    writes = any(call.request.purpose == "write" for call in calls)
                    self._writes_ahead[job.label] = writes and _sends_writes_ahead(job)
            except Exception as error:
                cause = describe_crash(error)
                raise SampleFailed(f"{job.label} failed in the dry run: {cause}") from None
            own: set[str] = set()
            is_paid = []
            for call in calls:
                question = digest(call.request.to_json())
                is_shared = self._settings.share_replies and question in asked
                is_shared &= question not in own
                own.add(question)
                is_paid.append(self._count(self.arms[job.label], call, is_shared, cached))
            asked |= own
            rounds = self._rounds(calls, is_paid, self._writes_ahead[job.label])
            sizes = {purpose: size_of(job, purpose) for purpose in get_args(Purpose)}
            self.arms[job.label].jobs.append(SampledJob(sizes, rounds))
            self.steps += len(calls)

    def _calls(self, job: Job) -> list[_Call]:
        calls: list[_Call] = []
        replies: list[Reply] = []

        def record(request: Request, reply: Reply) -> Reply:
            calls.append(_Call(request, reply, ahead.may_postpone(request.purpose)))
            return reply

        with ahead.playing(ahead.Pass.QUESTIONS):
            trace = job.in_captions().run(lambda r: record(r, self._answer(job, r)))
            is_first = cell_of(job.name) not in self._cells
            self._cells.add(cell_of(job.name))
            self.steps += len(trace.turns) * (_STEPS_OF_A_NEW_TURN if is_first else 1)
            if self._with_pixels and calls:
                # The same replies lead the same way, this time with images, which are never drawn.
                replies += (call.reply for call in calls)
                calls.clear()
                job.run(lambda request: record(request, replies[min(len(calls), len(replies) - 1)]))
        return calls

    def _answer(self, job: Job, request: Request) -> Reply:
        from execstate.models.builtin import answer

        try:
            return answer(request)
        except UserError:
            # Made-up actions would end an episode at once, and so make it seem cheap.
            if "task_type" in request.schema.get("properties", ()) and not follows_a_script(job):
                raise
            self.made_up += 1
            return Reply(orjson.dumps(_made_up(request.schema)).decode(), "nobody")

    def _count(
        self, arm: ArmSample, call: _Call, is_shared: bool, cached: set[tuple[Role, int]]
    ) -> bool:
        """Add a call to its arm's counts. Returns whether it would be paid for."""
        request, role = call.request, self._settings.role_for(call.request.purpose)
        texts = [part for part in request.parts if isinstance(part, str)]
        counts = {
            "calls": 1,
            "images": len(request.parts) - len(texts),
            "text": _tokens("".join([request.system, str(request.schema), *texts])),
            "reply": max(_tokens(call.reply.text), LEAST_REPLY_TOKENS),
        }
        arm.made[request.purpose].update(counts)
        arm.shared[request.purpose] += is_shared
        arm.questions += call.is_question and request.purpose == "policy"
        if is_shared or role not in self._hosted:
            return False
        pricing, prefix = self._pricings[role], (role, prefix_of(request))
        use = "prefix_again" if prefix in cached else "prefix_first"
        cached.add(prefix)
        if arm.paid_calls % _CALLS_PER_WORST_CASE == 0:
            arm.worst_cases.append(pricing.worst_case(request, self._hosted[role].batch) or 0.0)
        arm.paid[request.purpose].update(counts | {use: pricing.cached_prefix_tokens(request)})
        return True

    def _rounds(self, calls: list[_Call], is_paid: list[bool], writes_ahead: bool) -> list[int]:
        """Which wave each call would join, counted from the job's first."""
        sizes: dict[int, int] = defaultdict(int)
        writer = self._settings.role_for("write")
        is_live = {"writer": self._settings.writer_live, "model": False}
        in_waves = [role for role in self._hosted if not is_live[role]]
        wave = int(writes_ahead and writer in in_waves)
        for call, paid in zip(calls, is_paid, strict=True):
            if self._settings.role_for(call.request.purpose) not in in_waves:
                continue
            if writes_ahead and call.request.purpose == "write":
                sizes[0] += paid
            else:
                sizes[wave] += paid
                wave += not call.is_question
        return [sizes[index] for index in range(max(sizes, default=-1) + 1)]


def _sends_writes_ahead(job: Job) -> bool:
    """Whether its arm has a writer that never looks at the memory."""
    sent: list[Request] = []

    def ask(request: Request) -> Reply:
        if ahead.may_postpone(request.purpose):
            sent.append(request)
        raise ahead.PassOver

    if follows_a_script(job):
        with ahead.playing(ahead.Pass.WRITES):
            job.in_captions().run(ask)
    return bool(sent)


def _made_up(schema: Json) -> object:
    if "properties" in schema:
        return {name: _made_up(inner) for name, inner in schema["properties"].items()}
    by_type = {"string": "a few words", "integer": 1, "number": 1, "boolean": False, "array": []}
    return schema["enum"][0] if "enum" in schema else by_type.get(str(schema.get("type")))


def _tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)
