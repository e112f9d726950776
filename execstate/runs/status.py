"""The wording of a run's progress, its result and its warnings."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from execstate.core.progress import dollars
from execstate.models import BUILTIN
from execstate.runs.coordinator import Coordinator
from execstate.runs.journal import History
from execstate.runs.settings import EngineSettings
from execstate.runs.work import Outcome


def details(coordinator: Coordinator, settings: EngineSettings) -> list[str]:
    caller = coordinator.caller
    if caller is None:
        return []
    cap = "" if settings.max_cost is None else f" of {dollars(settings.max_cost)}"
    shown = {
        f"{dollars(coordinator.budget.cost)}{cap}": coordinator.budget.cost,
        f"{caller.replies:,} calls": True,
        f"{caller.throttle.in_flight}/{caller.throttle.limit} in flight": True,
        f"{caller.faults:,} faults": caller.faults,
        f"{coordinator.errors:,} errors": coordinator.errors,
    }
    return [text for text, worth_showing in shown.items() if worth_showing]


def summary(outcome: Outcome, unit: str, settings: EngineSettings) -> str:
    text = f"{outcome.finished:,} of {outcome.total:,} {unit} finished"
    if settings.shard != "1/1":
        text += f" in shard {settings.shard}"
    if settings.model != BUILTIN:
        text += f"; {outcome.calls:,} new calls; "
        text += "no price is known" if outcome.cost is None else f"{dollars(outcome.cost)} in all"
    if outcome.unconfirmed_cost:
        text += f", and up to {dollars(outcome.unconfirmed_cost)} more is unconfirmed"
    if outcome.capped:
        text += ".\nMore might not fit in --max-cost: raise it to go on"
    return f"{text}."


def stop_cause(coordinator: Coordinator, settings: EngineSettings) -> str:
    """Why work is left undone, as the clause that reports on the folder will print."""
    if isinstance(coordinator.stopped, KeyboardInterrupt):
        return "it was interrupted"
    if coordinator.capped:
        return f"it reached its cap (--max-cost {settings.max_cost:g})"
    if coordinator.stopped:
        return f"it stopped on a fault ({textwrap.shorten(str(coordinator.stopped), 120)})"
    return ""


def warnings(
    coordinator: Coordinator, history: History, unit: str, settings: EngineSettings
) -> Iterator[str]:
    caller = coordinator.caller
    if coordinator.errors:
        [(cause, _)] = coordinator.error_causes.most_common(1)
        yield (
            f"{coordinator.errors:,} {unit} ended in error and count in no metric; the same "
            f"command tries them again. The commonest cause: {cause}"
        )
    if mixed := several_models(history.served_by + (caller.served_by if caller else Counter())):
        yield mixed
    if coordinator.unusable:
        yield (
            f"{coordinator.unusable:,} replies could not be used. After two running, a turn is "
            "invalid or a memory goes unwritten; `execstate cost` counts them by arm"
        )
    if caller and caller.cut_short:
        yield (
            f"{caller.cut_short:,} replies ran into --max-output-tokens "
            f"{settings.max_output_tokens}, and an unusable reply counts against the policy"
        )
    for label, count in coordinator.diverged.items():
        yield (
            f"{label} made other requests than before in {count:,} resumed {unit}, so some calls "
            "were paid for anew. If you did not change it, it depends on chance or on the clock"
        )
    if coordinator.workers_lost:
        yield f"{coordinator.workers_lost} worker(s) died and were replaced; no call was repeated"


def several_models(calls: Counter[str]) -> str | None:
    if len(calls) < 2:
        return None
    listed = ", ".join(f"{name!r} ({count:,} calls)" for name, count in calls.most_common())
    return f"several model versions served this run: {listed}"
