"""The wording of a run's progress, its result and its warnings."""

import textwrap
from collections.abc import Iterator

from execstate.core.progress import dollars
from execstate.runs.calls.budget import CapReached
from execstate.runs.calls.file_waves import AnswersPending, FileWaves
from execstate.runs.calls.models import Models
from execstate.runs.settings import EngineSettings
from execstate.runs.tally import several_models
from execstate.runs.work import RunOutcome


def progress(models: Models, calls_before: int) -> list[str]:
    settings, tally, cost = models.settings, models.tally, models.budget.cost
    if not models.callers:
        return []
    cap = "" if settings.max_cost is None else f" of {dollars(settings.max_cost)}"
    limit = sum(caller.throttle.limit for caller in models.callers.values())
    errors = sum(list(tally.errors.values()))  # Copied first: another thread adds to it.
    shown = {
        f"{dollars(cost)}{cap}": cost,
        f"{tally.replies - calls_before:,} calls": True,
        f"wave {tally.waves}": tally.waves,
        f"{models.pending:,} pending": models.pending,
        f"{models.in_flight}/{limit} in flight": models.in_flight or not settings.in_waves,
        f"{tally.faults:,} faults": tally.faults,
        f"{errors:,} errors": errors,
    }
    return [text for text, worth_showing in shown.items() if worth_showing]


def summary(outcome: RunOutcome, unit: str, settings: EngineSettings) -> str:
    text = f"{outcome.finished:,} of {outcome.total:,} {unit} finished"
    if settings.shard != "1/1":
        text += f" in shard {settings.shard}"
    if settings.is_hosted:
        text += f"; {outcome.calls:,} new calls; "
        text += "no price is known" if outcome.cost is None else f"{dollars(outcome.cost)} in all"
    if outcome.unconfirmed_cost:
        text += f", and up to {dollars(outcome.unconfirmed_cost)} more is unconfirmed"
    if outcome.capped:
        text += ".\nMore might not fit in --max-cost: raise it to go on"
    return f"{text}."


def stop_cause(stopped: BaseException, settings: EngineSettings) -> str:
    """Why work is left undone, as the clause that reports on the folder will print."""
    if isinstance(stopped, AnswersPending):
        return f"its requests wait for their answers in {settings.exchange}"
    if isinstance(stopped, KeyboardInterrupt):
        return "it was interrupted"
    if isinstance(stopped, CapReached):
        return f"it reached its cap (--max-cost {settings.max_cost:g})"
    return f"it stopped on a fault ({textwrap.shorten(str(stopped), 120)})"


def warnings(models: Models, unit: str) -> Iterator[str]:
    tally, budget = models.tally, models.budget
    if tally.errors:
        [(cause, _)] = tally.errors.most_common(1)
        yield (
            f"{tally.errors.total():,} {unit} ended in error and count in no metric; the same "
            f"command tries them again. The commonest cause: {cause}"
        )
    for model in tally.models.values():
        if mixed := several_models(model.served_by):
            yield mixed
    if tally.unusable.count:
        yield (
            f"{tally.unusable.count:,} replies could not be used ({tally.unusable.by_arm}). After "
            "two in a row, a turn is invalid or a memory is not written"
        )
    if tally.cut_off:
        yield (
            f"{tally.cut_off:,} replies ran into --max-output-tokens "
            f"{models.settings.max_output_tokens}, and an unusable reply counts against the policy"
        )
    if tally.estimated and budget.cost + budget.unconfirmed:
        yield f"{tally.estimated:,} replies had no usable token count: their worst case is charged"
    for label, count in (+tally.diverged).items():
        yield (
            f"{label} made other requests than before in {count:,} resumed {unit}, so some calls "
            "were paid for anew. If you did not change it, it depends on chance or on the clock"
        )
    if tally.workers_lost:
        yield f"{tally.workers_lost} worker(s) died and were replaced; no call was repeated"


def how_to_answer(waves: FileWaves) -> str:
    if waves.settings.exchange_wait:
        return f"{len(waves.pending):,} requests are pending in {waves.folder}."
    answers = str(waves.file).removesuffix("requests.jsonl") + "answers.jsonl"
    return (
        f"{len(waves.pending):,} requests are pending in {waves.file}. "
        f"Put their answers in {answers}, and repeat this command."
    )
