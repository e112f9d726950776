"""Runs a sweep as ordinary runs in one folder, under one cost cap."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from execstate.audit import make_table
from execstate.core.errors import UserError
from execstate.core.progress import dollars, say
from execstate.core.store import MANIFEST
from execstate.experiments import plan_run
from execstate.experiments.sweeps.curves import Curves, Source, trace_curves
from execstate.experiments.sweeps.settings import SweepSettings
from execstate.memory import DEFAULT_ARMS, parse_arm
from execstate.models import Pricing
from execstate.runs import Estimate, Outcome, estimate, execute, preflight
from execstate.runs.folder import choose_folder
from execstate.runs.journal import read_history
from execstate.runs.manifest import Manifest


@dataclass(frozen=True)
class Sweep:
    folder: Path
    outcomes: list[Outcome]
    """One for each run that was reached. The last may have been stopped by the cap."""
    curves: Curves


def sweep(config: str | Path | None = None, **settings: Any) -> Sweep | list[Estimate]:
    """Run a sweep, or resume it. With ``dry_run=True``, only estimate each of its runs.

    The keywords are the fields of `SweepSettings`, such as ``factor="slip", at=[0, 0.3]``.
    """
    chosen = SweepSettings.load(config, **settings)
    preflight(chosen)
    arms = list(dict.fromkeys(parse_arm(text).name for text in chosen.arms or DEFAULT_ARMS))
    work = replace(plan_run(chosen), kind=f"sweep-{chosen.factor}")
    folder = choose_folder(work, chosen, Manifest.of(work, chosen))
    sources = [_source(chosen, folder, arm, level) for level in chosen.levels for arm in arms]
    runs = {source.run: _run_settings(chosen, source, sources) for source in sources}
    if chosen.dry_run:
        return [estimate(plan_run(one), one) for one in runs.values()]

    outcomes = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes at different values would each think the rest of the cap was theirs.
        with FileLock(folder / ".lock", blocking=False):
            for run, one in runs.items():
                if chosen.max_cost is not None:
                    left = max(0.0, chosen.max_cost - _spent_beside(run, Pricing(chosen)))
                    say(f"The other values leave {dollars(left)} of --max-cost for {run.name}.")
                    one = one.model_copy(update={"max_cost": left})
                outcomes.append(execute(plan_run(one), one))
                if outcomes[-1].capped:
                    break
    except Timeout:
        raise UserError(f"{folder} is in use by another execstate process") from None
    except OSError as error:
        raise UserError(f"cannot write to the folder {folder}: {error.strerror}") from error
    tables = {
        outcome.folder: make_table(outcome.folder) for outcome in outcomes if outcome.finished
    }
    return Sweep(folder, outcomes, trace_curves(chosen.factor, sources, tables))


def _source(settings: SweepSettings, folder: Path, arm: str, level: float) -> Source:
    if settings.factor != "budget":
        return Source(arm, level, folder / f"{settings.factor}-{level:g}", arm)
    # Budgets differ only in the arm, so they share a run, and an arm with no cap is run once.
    parsed = parse_arm(arm)
    cap = getattr(parsed.create(), "cap", None)
    if isinstance(cap, int):
        parsed = replace(parsed, options=parsed.options | {"cap": max(1, round(cap * level))})
    return Source(arm, level, folder / "budget", parse_arm(parsed.name).name)


def _run_settings(settings: SweepSettings, source: Source, sources: list[Source]) -> SweepSettings:
    arms = dict.fromkeys(other.recorded_arm for other in sources if other.run == source.run)
    changes: dict[str, Any] = {"out": source.run, "arms": tuple(arms)}
    if settings.factor != "budget":
        kind = bool if settings.factor == "feedback" else float
        changes[settings.factor] = kind(source.level)
    return settings.model_copy(update=changes)


def _spent_beside(run: Path, pricing: Pricing) -> float:
    """What the sweep's other runs may have cost, those of values no longer asked for included."""
    others = (path.parent for path in run.parent.glob(f"*/{MANIFEST}") if path.parent != run)
    return sum(sum(read_history(other, (), pricing).charged.values()) for other in others)
