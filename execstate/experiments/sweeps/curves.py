"""A sweep's results: each arm's rates at each value, over all families together."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from execstate.audit import Table, make_table
from execstate.audit.metrics import METRICS
from execstate.audit.scoring import Scored
from execstate.audit.shown import ShownTokens, add_tokens
from execstate.audit.stats import TestedRatio
from execstate.audit.text import plural
from execstate.core.benchmark import describe_benchmark
from execstate.core.serving import who_served
from execstate.core.store import Json
from execstate.experiments.sweeps.folder import PointSource, SweepPlan, read_plan
from execstate.report.charts import Chart, Panel
from execstate.report.results import ArmScores, Results, ResultsView
from execstate.report.scores import Contribution, choose_arms, score_arms
from execstate.report.tables import Report, Row, TextTable

_PLOTTED = ("recalled", "success", "forgetting", "false_belief")
_Episodes = Mapping[tuple[str, str, int], Scored]
"""By family, cell and seed."""


class CurvePoint(NamedTuple):
    """One arm's value of one metric, at one level of the swept factor."""

    arm: str
    level: float
    metric: str
    score: TestedRatio


@dataclass(frozen=True, kw_only=True)
class Curves(Results[ArmScores]):
    """Every point of a sweep. It has no groups until some cell has finished at every value."""

    plan: SweepPlan
    levels: Sequence[float] = ()
    """The values that have results."""
    metrics: Sequence[str] = ()
    tokens: Mapping[tuple[str, float], ShownTokens]
    """The tokens shown, by arm and level."""

    @property
    def points(self) -> list[CurvePoint]:
        return [
            CurvePoint(group.arm, level, metric, group.scores[_key(metric, level)])
            for level in self.levels
            for group in self.groups
            for metric in self.metrics
        ]

    def row_names(self) -> Iterable[str]:
        return [self.name, *self.metrics]

    def tables(self, view: ResultsView) -> Report:
        factor = view.label(self.name, self.plan.label)
        headings = [self.name.replace("_", " ").capitalize(), *view.arms.values()]
        tokens = [
            [self.plan.name_of(level), *(str(self.tokens[arm, level]) for arm in view.arms)]
            for level in self.levels
        ]
        tables = [
            TextTable(
                headings,
                list(self._rows(view, metric)),
                f"{view.label(metric, METRICS[metric].label)}. {view.title(factor)}",
            )
            for metric in self.metrics
        ]
        if any(group.tokens.decisions for group in self.groups):
            tables.append(TextTable(headings, tokens, f"Tokens shown. {view.title(factor)}"))
        return tables

    def charts(self, view: ResultsView) -> Mapping[str, Chart]:
        factor = view.label(self.name, self.plan.label)
        # Levels that grow by multiples, as budgets and delays do, stand evenly spaced.
        is_even = self.name == "budget" or self.levels[-1] > 1
        x = {level: float(i) if is_even else level for i, level in enumerate(self.levels)}
        ticks = {x[level]: self.plan.name_of(level) for level in x}
        panels = [
            Panel(
                view.label(metric, METRICS[metric].label),
                factor,
                ticks,
                {g.arm: {x[at]: g.scores[_key(metric, at)] for at in x} for g in self.groups},
            )
            for metric in self.metrics
        ]
        return {"": Chart(view.title(factor), "Share", panels)}

    def to_json(self) -> Json:
        return super().to_json() | {"factor": self.name, "points": list(self.records())}

    def records(self) -> Iterator[Json]:
        for arm, level, metric, score in self.points:
            place = {"arm": arm, "level": level, "metric": metric}
            yield place | asdict(score) | self.tokens[arm, level].to_json()

    def _rows(self, view: ResultsView, metric: str) -> Iterator[Row]:
        for level in self.levels:
            entries = [group.scores[_key(metric, level)] for group in self.groups]
            yield [self.plan.name_of(level), *(view.share(e, counts=True) for e in entries)]
            if view.full:
                yield from view.details(entries)


def read_curves(
    folder: str | Path, *, baseline: str | None = None, arms: Sequence[str] = ()
) -> Curves:
    """Score a sweep's folder. ``arms`` keeps only those and the baseline, by default ``nomem``.

    Only the cells and seeds that every point has are counted, so that points can be compared.
    """
    folder, plan = Path(folder), read_plan(Path(folder))
    baseline, shown = choose_arms((source.arm for source in plan.points), baseline, arms)
    sources = [source for source in plan.points if source.arm in shown]
    tables = {run: make_table(folder / run) for run in plan.reached}
    episodes = {s: _episodes(tables[s.run], s.recorded_arm) for s in sources if s.run in tables}
    shared = sorted(set.intersection(*map(set, episodes.values()))) if episodes else []
    said = (replace(table, is_common=True).warnings() for table in tables.values())
    warnings = list(dict.fromkeys(text for texts in said for text in texts))
    if absent := sorted({source.level for source in sources if source.run not in tables}):
        values = ", ".join(f"{level:g}" for level in absent)
        warnings.insert(
            0, f"Unfinished sweep: no episode has finished at {plan.factor} = {values}."
        )
    size = "No cell has finished at every value."
    curves = Curves(
        name=plan.factor,
        model=plan.model,
        plan=plan,
        groups=[],
        size=size,
        warnings=warnings,
        tokens={},
    )
    if not shared:
        return curves
    rows = {source: [own[key] for key in shared] for source, own in episodes.items()}
    levels = sorted({source.level for source in rows})
    metrics = [key for key in _PLOTTED if all(key in table.metrics for table in tables.values())]
    by_arm = {arm: {s: own for s, own in rows.items() if s.arm == arm} for arm in shown}
    keys = [_key(metric, level) for metric in metrics for level in levels]
    reasons = {
        s.arm: why
        for s, own in rows.items()
        for row in own
        if (why := row.unsupported.get("success"))
    }
    tallies = {arm: [] if arm in reasons else _tallies(by_arm[arm], metrics) for arm in shown}
    scores = score_arms(tallies, keys, baseline)
    first = {arm: next(iter(own.values()))[0] for arm, own in by_arm.items()}
    groups = [
        ArmScores(
            arm=arm,
            scores=scores[arm],
            privileged=row.privileged,
            needs=row.needs,
            unscored=reasons.get(arm, ""),
            conditions=_held_fixed(row.conditions, plan.factor),
            tokens=add_tokens(one.origin.tokens for own in by_arm[arm].values() for one in own),
        )
        for arm, row in first.items()
    ]
    families = ", ".join(sorted({family for family, _, _ in shared}))
    return replace(
        curves,
        baseline=baseline,
        groups=groups,
        levels=levels,
        metrics=metrics,
        tokens={
            (s.arm, s.level): add_tokens(row.origin.tokens for row in own)
            for s, own in rows.items()
        },
        size=f"Each point is {plural(len(shared), 'episode')}, of {families} together.",
        benchmark=describe_benchmark(row for own in rows.values() for row in own),
        method=[
            "Only the cells and seeds that finished at every point are counted.",
            "Recalled counts an open step that was never reached as a miss."
            * ("recalled" in metrics),
            *who_served([folder / run for run in tables]),
        ],
    )


def _held_fixed(conditions: Mapping[str, Any], factor: str) -> dict[str, Any]:
    """One point's conditions without the factor, which a user's mechanism has inside its label."""
    turned = re.compile(rf"(?<=[:,]){re.escape(factor)}=[^,@]*")
    return {
        name: turned.sub(f"{factor}=swept", value) if isinstance(value, str) else value
        for name, value in conditions.items()
        if name != factor
    }


def _key(metric: str, level: float) -> str:
    return f"{metric} at {level}"


def _episodes(table: Table, arm: str) -> _Episodes:
    own = (row for group in table.groups if group.arm == arm for row in group.scored)
    return {(row.family, row.cell, row.seed): row for row in own}


def _tallies(
    rows: Mapping[PointSource, Sequence[Scored]], metrics: Sequence[str]
) -> list[Contribution]:
    return [
        Contribution(
            row.house or "",
            row.cell,
            (source.level, row.seed),
            {_key(metric, source.level): row.counts[metric][:2] for metric in metrics},
        )
        for source, own in rows.items()
        for row in own
    ]
