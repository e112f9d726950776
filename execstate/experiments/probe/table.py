"""Scores a probe's folder: each arm's accuracy, with intervals and paired tests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean

from execstate.audit.shown import ShownTokens, add_tokens
from execstate.audit.table import POOLED
from execstate.audit.text import arm_label, choose, plural
from execstate.core.benchmark import describe_benchmark
from execstate.core.completion import find_unfinished
from execstate.core.errors import UserError
from execstate.core.serving import who_served
from execstate.experiments.probe import figures, layout
from execstate.experiments.probe.beside import (
    FolderArm,
    describe_differences,
    folders_shown,
    shared_results,
)
from execstate.experiments.probe.reach import find_reach
from execstate.experiments.probe.results import BEST_OF, ProbedDecision, ProbeResult
from execstate.experiments.probe.rows import (
    OTHERS,
    SECTIONS,
    DecisionSet,
    rows_of,
    section_of,
    weight_in,
)
from execstate.experiments.probe.scores import ProbedArm, ProbeScores
from execstate.report import print_results, write_results
from execstate.report.charts import Chart
from execstate.report.results import ResultsView
from execstate.report.scores import (
    Contribution,
    Scores,
    choose_arms,
    score,
    score_arms,
    why_unscored,
)
from execstate.report.tables import Report
from execstate.runs.folder.reference import find_run
from execstate.runs.folder.stored import open_run

print_table, save_outputs = print_results, write_results


class ProbeTable(ProbeScores):
    """Every arm's accuracy on the very same decisions, ready to print and draw."""

    def tables(self, view: ResultsView) -> Report:
        return layout.text_tables(self, view)

    def charts(self, view: ResultsView) -> Mapping[str, Chart]:
        return figures.charts(self, view)


def make_table(
    folder: str | Path,
    *,
    baseline: str | None = None,
    arms: Sequence[str] = (),
    families: Sequence[str] = (),
    beside: Sequence[str | Path] = (),
) -> ProbeTable:
    """Score a probe folder. ``arms`` keeps only those and the baseline, by default ``nomem``.

    The arms of the probes ``beside`` it join the table as ``ARM@FOLDER``, paired on the episodes
    that all the folders have. Any folder can be ``reference``.
    """
    runs = [open_run(find_run(name)) for name in (folder, *beside)]
    found, unshared = shared_results(runs)
    columns = {column.key: column for column in found}
    baseline = baseline or next((key for key in columns if columns[key].arm == "nomem"), None)
    baseline, shown = choose_arms(columns, baseline, arms)
    shown = shown if arms else list(columns)
    present = dict.fromkeys(result.family for own in found.values() for result in own)
    named = [family for family in families if family.casefold() != POOLED]  # It always pools.
    wanted = {choose("family", family, present) for family in named or present}
    results = [
        result.model_copy(update={"arm": arm})
        for arm in shown
        for result in found[columns[arm]]
        if result.family in wanted
    ]
    by_arm = _shared_episodes(folder, results, shown)
    episodes = by_arm[shown[0]]
    asked = [decision for result in episodes for decision in result.decisions]
    if not any(map(section_of, asked)):
        raise UserError(f"{folder}: no decision of known depth was asked in these episodes")
    by_row = defaultdict(list)
    for decision in asked:
        for row in rows_of(decision):
            by_row[row].append(decision)
    sections = [section for section in SECTIONS if any(section_of(d) is section for d in asked)]
    order = [*(row for section in sections for row in section.rows), OTHERS]
    rows = {row: by_row[row] for row in order if row in by_row}
    tallies = {
        arm: [] if why_unscored(own) else _tallies(own, lambda d: d.right)
        for arm, own in by_arm.items()
    }
    scores = score_arms(tallies, list(rows), baseline)
    groups = [
        _arm(columns[arm], own, tallies[arm], scores[arm], sections) for arm, own in by_arm.items()
    ]
    certified = {row: ds for row, ds in rows.items() if all(row in d.best for d in ds)}
    sample = runs[0].manifest.fixed.get("sample")
    runs = folders_shown(runs, [columns[arm] for arm in shown])
    notes = dict.fromkeys(line for run in runs for line in run.manifest.note.splitlines())
    return ProbeTable(
        name="probe",
        model=runs[0].model,
        baseline=baseline,
        groups=groups,
        sections=sections,
        decisions={row: len(decisions) for row, decisions in rows.items()},
        chance={
            row: fmean(1 / (d.choices or 1) for d in decisions)
            for row, decisions in rows.items()
            if all(d.choices for d in decisions)
        },
        best={
            k: {
                row: fmean([d.best[row][k] for d in ds], [weight_in(row, d) for d in ds])
                for row, ds in certified.items()
            }
            for k in (BEST_OF if certified else ())
        },
        size=" ".join([_size(episodes), *notes]),
        benchmark=describe_benchmark(chain(*by_arm.values()), is_sample=bool(sample)),
        method=[
            *layout.describe(sections, groups, bool(certified)),
            _describe_sample(sample, asked),
            unshared,
            *who_served([run.folder for run in runs]),
        ],
        warnings=[
            *describe_differences(runs),
            *map(str, find_unfinished([run.folder for run in runs])),
            *_left_out(results, len(episodes)),
        ],
    )


def _shared_episodes(
    folder: str | Path, results: Sequence[ProbeResult], arms: Sequence[str]
) -> dict[str, list[ProbeResult]]:
    """Each arm's results for the episodes that all finished, in the same order."""
    finished: dict[tuple[str, int], dict[str, ProbeResult]] = defaultdict(dict)
    for result in results:
        if result.end != "error":
            finished[result.cell, result.seed][result.arm] = result
    shared = [finished[key] for key in sorted(finished) if len(finished[key]) == len(arms)]
    if not shared:
        raise UserError(
            f"{folder}: no episode was finished by all of {', '.join(arms)}; "
            "resume the probe, or keep fewer arms with --arm"
        )
    for episode in shared:
        posed = {tuple((d.turn, *rows_of(d)) for d in r.decisions) for r in episode.values()}
        if len(posed) > 1:
            raise UserError(
                f"{folder}: the arms met different decisions in {episode[arms[0]].cell}; "
                "probe them together in another --out"
            )
    return {arm: [episode[arm] for episode in shared] for arm in arms}


def _tallies(
    results: Sequence[ProbeResult], mark: Callable[[ProbedDecision], bool | None]
) -> list[Contribution]:
    tallies = []
    for result in results:
        k, n = defaultdict[str, float](float), defaultdict[str, float](float)
        for decision in result.decisions:
            for row in rows_of(decision):
                k[row] += weight_in(row, decision) * bool(mark(decision))
                n[row] += weight_in(row, decision)
        counts = {row: (round(k[row], 9), round(n[row])) for row in n}
        tallies.append(Contribution(result.house, result.cell, result.seed, counts))
    return tallies


def _arm(
    column: FolderArm,
    own: Sequence[ProbeResult],
    tallies: Sequence[Contribution],
    scores: Scores,
    sections: Sequence[DecisionSet],
) -> ProbedArm:
    asked = [(result.house, decision) for result in own for decision in result.decisions]
    reach = {}
    for section in () if why_unscored(own) else sections:
        depth = section.axes[0].field
        marked = [(h, getattr(d, depth), d.right) for h, d in asked if section_of(d) is section]
        reach[section.whole] = find_reach(*zip(*marked, strict=True))
    # A share of only those steps that could be measured would be no bound on the whole row.
    unmeasured = {row for _, d in asked if d.retained is None for row in rows_of(d)}
    measured = [row for row in scores if row not in unmeasured]
    return ProbedArm(
        arm=column.key,
        label=column.label,
        model=own[0].model,
        scores=scores,
        tallies=tallies,
        privileged=own[0].privileged,
        needs=own[0].needs,
        conditions=own[0].conditions | own[0].model_settings,
        tokens=add_tokens(
            ShownTokens(d.tokens, 1, d.tokens_estimated) for _, d in asked if d.tokens is not None
        ),
        unscored=why_unscored(own),
        retained=score(_tallies(own, lambda d: d.retained), measured),
        reach=reach,
        invalid=sum(decision.answer.task_type == "invalid" for _, decision in asked),
    )


def _size(episodes: Sequence[ProbeResult]) -> str:
    asked = [decision for result in episodes for decision in result.decisions]
    noun = "open step" if all(decision.asks for decision in asked) else "decision"
    cells, houses, seeds = (
        plural(len({getattr(result, part) for result in episodes}), part)
        for part in ("cell", "house", "seed")
    )
    families = ", ".join(sorted({result.family for result in episodes}))
    return f"{plural(len(asked), noun)} an arm, from {cells} ({families}), {houses}, {seeds}."


def _describe_sample(size: int | None, asked: Sequence[ProbedDecision]) -> str:
    effect = (
        "and the pooled rows weigh each band by all its decisions"
        if all(decision.stands_for for decision in asked)
        else "so the pooled rows give rare bands extra weight"  # 0.2.0 stored no weights.
    )
    return f"At most {size} of each band were asked in an episode, {effect}." * bool(size)


def _left_out(results: Sequence[ProbeResult], shared: int) -> list[str]:
    begun = len({(result.cell, result.seed) for result in results})
    errors = Counter(arm_label(result.arm) for result in results if result.end == "error")
    faults = ", ".join(f"{label} {count}" for label, count in errors.items())
    left_out = (
        f"{begun - shared} of {plural(begun, 'episode')} are left out for every arm, as some arm "
        f"has not finished them{f' (errors: {faults})' * bool(errors)}."
    )
    return [left_out] * (shared < begun)
