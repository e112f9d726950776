"""Runs a sweep as ordinary runs in one folder, under one cost cap."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from execstate.audit import make_table
from execstate.experiments import plan_run
from execstate.experiments.sweeps.curves import Curves, PointSource, trace_curves
from execstate.experiments.sweeps.settings import FACTORS, SweepSettings
from execstate.memory import parse_arm
from execstate.runs import Estimate, Outcome, estimate, execute, preflight
from execstate.runs.folder import choose_folder
from execstate.runs.manifest import Manifest


@dataclass(frozen=True)
class Sweep:
    """The result of `sweep`: its folder, and how far each run got."""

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
    arms = [arm.name for arm in chosen.parse_arms()[0]]
    work = replace(plan_run(chosen), kind=f"sweep-{chosen.factor}")
    folder = choose_folder(work, chosen, Manifest.of(work, chosen))
    sources = [_source(chosen, folder, arm, level) for level in chosen.levels for arm in arms]
    runs = {source.run: _run_settings(chosen, source, sources) for source in sources}
    if chosen.dry_run:
        return [estimate(plan_run(one), one) for one in runs.values()]

    outcomes = []
    for one in runs.values():
        outcomes.append(execute(plan_run(one), one, within=folder))
        if outcomes[-1].capped:
            break
    tables = {
        outcome.folder: make_table(outcome.folder) for outcome in outcomes if outcome.finished
    }
    return Sweep(folder, outcomes, trace_curves(chosen.factor, sources, tables))


def _source(settings: SweepSettings, folder: Path, arm: str, level: float) -> PointSource:
    if settings.factor != "budget":
        return PointSource(arm, level, folder / f"{settings.factor}-{level:g}", arm)
    # Budgets differ only in the arm, so they share a run, and an arm with no cap is run once.
    parsed = parse_arm(arm)
    cap = getattr(parsed.create(), "cap", None)
    if isinstance(cap, int):
        parsed = replace(parsed, options=parsed.options | {"cap": max(1, round(cap * level))})
    return PointSource(arm, level, folder / "budget", parse_arm(parsed.name).name)


def _run_settings(
    settings: SweepSettings, source: PointSource, sources: list[PointSource]
) -> SweepSettings:
    arms = dict.fromkeys(other.recorded_arm for other in sources if other.run == source.run)
    changes: dict[str, Any] = {"out": source.run, "arms": tuple(arms)}
    if settings.factor != "budget":
        changes[settings.factor] = FACTORS[settings.factor].kind(source.level)
    return settings.model_copy(update=changes)
