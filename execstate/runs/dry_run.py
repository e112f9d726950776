"""Estimating a run by rehearsing a sample of it, with ``builtin`` standing in for the model."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from execstate.core.errors import UserError, describe_crash
from execstate.core.messages import Reply, Request
from execstate.core.progress import Meter
from execstate.core.seeding import keyed_random
from execstate.models import BUILTIN, Pricing
from execstate.runs.folder import choose_folder, review, still_to_do
from execstate.runs.manifest import Manifest
from execstate.runs.settings import EngineSettings
from execstate.runs.work import Job, Work

_SAMPLED_JOBS = 32
_CHARACTERS_PER_TOKEN = 4
_LEAST_REPLY_TOKENS = 100
_THINKING_TOKENS = {"none": 0, "minimal": 0, "low": 200, "medium": 500, "high": 1000, None: 500}
_GEMINI_IMAGE_TOKENS = {"low": 280, "medium": 560, "high": 1120, None: 1120}


@dataclass(frozen=True)
class Expected:
    jobs: int
    calls: int
    images: int
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Estimate:
    """What a dry run expects the work to cost."""

    folder: Path
    model: str
    unit: str
    done: int
    """Jobs that the folder holds already. They are left out."""
    arms: dict[str, Expected]
    assumptions: list[str]

    @property
    def total(self) -> Expected:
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


def estimate(work: Work, settings: EngineSettings) -> Estimate:
    """What the work that is still to do would cost. Makes no call, and writes nothing."""
    wanted = Manifest.of(work, settings)
    folder = choose_folder(work, settings, wanted)
    mine = [batch for batch in work.batches if settings.owns(batch.name)]
    jobs: dict[str, list[Job]] = defaultdict(list)
    for batch in still_to_do(folder, mine, frozenset(review(folder, work, wanted))):
        for job in batch.jobs:
            jobs[job.label].append(job)

    # The same key draws the same cells for arms that have the same ones to do.
    samples = {
        label: keyed_random("dry run").sample(all_jobs, min(len(all_jobs), _SAMPLED_JOBS))
        for label, all_jobs in jobs.items()
    }
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    place = {job.name: index for index, batch in enumerate(mine) for job in batch.jobs}
    rehearsals = sorted((j for s in samples.values() for j in s), key=lambda job: place[job.name])
    with Meter(len(rehearsals), 0, f"sample {work.unit}") as meter:
        for count, job in enumerate(rehearsals):
            meter.show(count, [])
            tallies[job.label].update(_rehearse(job, work.conditions.observe == "pixels"))

    per_image = _image_tokens(settings, work.conditions.image_width, work.conditions.image_height)
    thinking = 0 if settings.model == BUILTIN else _THINKING_TOKENS[settings.thinking]
    arms = {}
    for label, tally in tallies.items():
        scale = sum(j.max_calls for j in jobs[label]) / sum(j.max_calls for j in samples[label])
        calls, images = round(scale * tally["calls"]), round(scale * tally["images"])
        tokens_in = round(scale * tally["text"]) + images * per_image
        tokens_out = round(scale * tally["reply"]) + calls * thinking
        tokens_out = min(tokens_out, calls * settings.max_output_tokens)
        # Priced call by call, or the sum would fall into the dearer tier for long prompts.
        each = Pricing(settings).cost(tokens_in // max(calls, 1), tokens_out // max(calls, 1))
        cost = None if each is None else each * calls
        arms[label] = Expected(len(jobs[label]), calls, images, tokens_in, tokens_out, cost)

    assumptions = [
        f"{work.unit} take as many calls as with the builtin model, tried on up to "
        f"{_SAMPLED_JOBS} of each arm",
        f"a token is {_CHARACTERS_PER_TOKEN} characters of text, and an image {per_image:,} tokens",
        f"a reply is at least {_LEAST_REPLY_TOKENS} tokens, after {thinking:,} of thinking",
        _price_assumption(settings),
    ]
    done = sum(len(batch.jobs) for batch in mine) - sum(map(len, jobs.values()))
    ordered = {label: arms[label] for label in jobs}
    return Estimate(folder, settings.model, work.unit, done, ordered, assumptions)


def _rehearse(job: Job, with_pixels: bool) -> Counter[str]:
    from execstate.models.builtin import answer

    requests: list[Request] = []
    replies: list[Reply] = []

    def read_captions(request: Request) -> Reply:
        requests.append(request)
        replies.append(answer(request))
        return replies[-1]

    def repeat_replies(request: Request) -> Reply:
        requests.append(request)
        return replies[min(len(requests), len(replies)) - 1]

    try:
        job.in_captions().run(read_captions)
        if with_pixels and replies:
            # The same replies lead the same way, this time with images, which are never rendered.
            requests.clear()
            job.run(repeat_replies)
    except Exception as error:
        raise UserError(f"{job.label} failed in the dry run: {describe_crash(error)}") from None
    tally = Counter(calls=len(requests))
    for request in requests:
        texts = [part for part in request.parts if isinstance(part, str)]
        tally["images"] += len(request.parts) - len(texts)
        tally["text"] += _tokens("".join([request.system, str(request.schema), *texts]))
    tally["reply"] = sum(max(_tokens(reply.text), _LEAST_REPLY_TOKENS) for reply in replies)
    return tally


def _tokens(text: str) -> int:
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)


def _image_tokens(settings: EngineSettings, width: int, height: int) -> int:
    if settings.provider in ("gemini", "vertex"):
        return _GEMINI_IMAGE_TOKENS[settings.media_resolution]
    if settings.media_resolution == "low":
        return 85
    # Claude's rule of thumb; most other models are within a factor of two of it.
    return math.ceil(width * height / 750)


def _price_assumption(settings: EngineSettings) -> str:
    pricing = Pricing(settings)
    price_in, price_out = pricing.cost(1000, 0), pricing.cost(0, 1000)
    if price_in is None or price_out is None:
        return "no price is known: give --input-price and --output-price to see dollars"
    return (
        f"a million tokens cost ${1000 * price_in:g} in and ${1000 * price_out:g} out, "
        "with no discount for caching"
    )
