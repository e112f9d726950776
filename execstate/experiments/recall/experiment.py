"""The read phase as work for the engine."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from execstate.core.errors import UserError
from execstate.core.progress import say
from execstate.core.seeding import digest
from execstate.core.store import TRACE_SUFFIX, read_lines
from execstate.experiments.recall.job import RecallJob
from execstate.experiments.recall.scripts import draw_scripts
from execstate.experiments.recall.settings import RecallSettings
from execstate.models import image_tokens
from execstate.oracle_plan.pools import generated_pool, sampled_pool
from execstate.prompts import fingerprints
from execstate.runs import Estimate, JobGroup, RunOutcome, Work, estimate, execute
from execstate.runs.dry_run.sampling import check_templates
from execstate.runs.engine import preflight, require_simulator
from execstate.runs.folder.claiming import choose_folder, review
from execstate.runs.folder.manifest import Manifest


def recall(config: str | Path | None = None, **settings: Any) -> RunOutcome | Estimate:
    """Run the read phase, or resume it. The keywords are the fields of `RecallSettings`.

    The answer to a question has a skill, an object, a room and a surface, or it abstains. Each kind
    of question has a metric of its name, which counts the answers with all four fields right:

    - ``moved`` and ``moved_twice``: "the bowl you moved earlier".
    - ``lookalike``: the same, with a second bowl in the list.
    - ``seen``: "the red mug", which never moved and which a frame showed.
    - ``count``, ``order`` and ``by_other``, on ``hard`` only: "the mug that you moved exactly
      twice", "the mug that you moved first" and "the bowl that someone else moved".

    ``abstain_right`` counts abstentions on objects that were never seen, and ``abstain_wrong`` on
    the others. ``moved_surface`` is the headline figure, because the list of objects gives away the
    room of one that never moved.
    """
    chosen = RecallSettings.load(config, **settings)
    preflight(chosen)
    work = plan_recall(chosen)
    _refuse_other_episodes(work, chosen)
    return estimate(work, chosen) if chosen.dry_run else execute(work, chosen)


def plan_recall(settings: RecallSettings) -> Work:
    """A batch is one episode under all arms."""
    arms, redo = settings.parse_arms("truth")
    conditions, seed, source = settings.conditions, settings.suite_seed, settings.houses
    require_simulator(settings, conditions)
    pool = generated_pool(seed) if source is None else sampled_pool(source, seed)
    dealt, skipped = draw_scripts(pool, settings.episodes, seed, settings.slip, settings.suite)
    for name, reason in skipped.items():
        say(f"Note: skipped {name}: {reason}")
    job = partial(
        RecallJob,
        seed=settings.seed,
        model=settings.model,
        conditions=conditions,
        image_tokens=image_tokens(settings, *conditions.image_size),
    )
    batches = [
        JobGroup(
            script.cell.id,
            [job(house, script.cell, arm, script=script) for arm in arms],
            shared=house,
        )
        for house, script in sorted(dealt, key=lambda pair: pair[0].id)
    ]
    if settings.prompts:
        check_templates(batches)
    fixed = {
        "suite_seed": seed,
        "seed": settings.seed,
        "houses": source and digest([pool.inventory(n).house.digest for n in range(pool.size)]),
        "question_prompts": digest(fingerprints("recall", prompts=arms[0].prompts)),
        "suite": None if settings.suite == "classic" else settings.suite,
    }
    return Work("recall", batches, conditions, fixed, arms=arms, redo=redo)


def _refuse_other_episodes(work: Work, settings: RecallSettings) -> None:
    """Refuse to resume, before any call, if an episode differs from the one in the folder."""
    wanted = Manifest.of(work, settings)
    folder = choose_folder(work, settings, wanted)
    void = set(review(folder, work, wanted))
    for job in (batch.jobs[0] for batch in work.groups):
        assert isinstance(job, RecallJob)
        for path in set((folder / job.name).parent.glob(f"[!.]*{TRACE_SUFFIX}")) - void:
            stored = job.digest
            with suppress(UserError):  # The engine makes a damaged trace anew.
                stored = read_lines(path, 1)[0]["script"]
            if stored != job.digest:
                raise UserError(
                    f"cannot resume {folder}: episode {job.script.cell.id} has changed. "
                    "Use the version of execstate that made it, or choose another --out"
                )
