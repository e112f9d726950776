"""Several probes in one table: the episodes that they share, and how they differ."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from execstate.audit.text import arm_label, arm_order, listed, plural
from execstate.core.benchmark import BENCHMARK
from execstate.core.errors import UserError
from execstate.core.seeding import changed_files
from execstate.core.settings import flag
from execstate.experiments.probe.results import ProbeResult
from execstate.runs.folder.manifest import shown_setting
from execstate.runs.folder.stored import StoredRun

_CHOOSE_QUESTIONS = ("slip", "sample", "all_decisions")
"""Probes that differ in one of these settings ask other questions."""


class FolderArm(NamedTuple):
    """An arm of one of the folders."""

    arm: str
    folder: str
    """Empty for the first folder."""

    @property
    def key(self) -> str:
        """As it is typed, such as ``mem@reference``."""
        return f"{self.arm}@{self.folder}" if self.folder else self.arm

    @property
    def label(self) -> str:
        return arm_label(self.arm) + f" ({self.folder})" * bool(self.folder)


def shared_results(runs: Sequence[StoredRun]) -> tuple[dict[FolderArm, list[ProbeResult]], str]:
    """The episodes of the very same cells and seeds, and a sentence on any that were left out."""
    found = [run.results("probe", ProbeResult) for run in runs]
    _refuse_unlike(runs, found)
    keys = [[_identity(run, r) for r in own] for run, own in zip(runs, found, strict=True)]
    shared = set(keys[0]).intersection(*keys)
    if not shared:
        raise UserError(
            f"{listed([str(run.folder) for run in runs])} have no cell and seed in common; "
            f"`execstate probe --from {runs[-1].folder}` asks the same ones"
        )
    kept: dict[FolderArm, list[ProbeResult]] = {}
    for folder, results, own in zip(["", *map(_name, runs[1:])], found, keys, strict=True):
        inside = [result for result, key in zip(results, own, strict=True) if key in shared]
        for result in sorted(inside, key=lambda result: arm_order(result.arm)):
            kept.setdefault(FolderArm(result.arm, folder), []).append(result)
    every = plural(len(set().union(*keys)), "episode")
    note = f"Only the episodes that every folder has are counted: {len(shared):,} of {every}."
    return kept, note * any(set(own) != shared for own in keys)


def folders_shown(runs: Sequence[StoredRun], arms: Sequence[FolderArm]) -> list[StoredRun]:
    """The folders that these arms come from."""
    shown = {arm.folder for arm in arms}
    return [run for index, run in enumerate(runs) if (_name(run) if index else "") in shown]


def describe_differences(runs: Sequence[StoredRun]) -> Iterator[str]:
    """Warnings on all else than the memory that may part two folders' columns."""
    first, *others = runs
    for run in others:
        whose = f"the arms marked ({_name(run)})"
        if run.model != first.model:
            yield (
                f"The models differ: {run.model} answered for {whose}, and {first.model} for "
                "the others. A gap may come from the model, and not the memory."
            )
        ours, theirs = first.manifest.fixed, run.manifest.fixed
        names = sorted((ours.keys() | theirs.keys()) - {"model", "suite_seed"})
        if changed := [
            f"{flag(name)} {shown_setting(theirs.get(name))} "
            f"against {shown_setting(ours.get(name))}"
            for name in names
            if ours.get(name) != theirs.get(name)
        ]:
            yield f"The settings of {whose} differ: {'; '.join(changed)}."
        if files := changed_files(_common_prompts(first), _common_prompts(run)):
            yield f"The prompts or code of {whose} differ: {', '.join(files)}."


def _common_prompts(run: StoredRun) -> dict[str, str]:
    arms = run.manifest.arms.values()
    return {file: value for arm in arms for file, value in arm.common_prompts.items()}


def _refuse_unlike(runs: Sequence[StoredRun], found: Sequence[Sequence[ProbeResult]]) -> None:
    first, *others = runs
    names = [*map(_name, others)]
    if len(set(names)) < len(names) or any(r.folder.samefile(first.folder) for r in others):
        raise UserError("--beside: give each folder once, and no two with the same name")
    benchmarks = {result.fingerprint.get(BENCHMARK) for results in found for result in results}
    for run in others:
        if run.manifest.other_versions(first.manifest) or len(benchmarks - {None}) > 1:
            raise UserError(
                f"{first.folder} and {run.folder} are of different versions of the benchmark, the "
                "world or the prompts, and two versions never share a table"
            )
        for name in _CHOOSE_QUESTIONS:
            if run.manifest.fixed.get(name) != first.manifest.fixed.get(name):
                raise UserError(
                    f"{first.folder} and {run.folder} were asked other questions, as their "
                    f"{flag(name)} differs; `execstate probe --from {run.folder}` asks the same"
                )


def _identity(run: StoredRun, result: ProbeResult) -> tuple[object, ...]:
    """With the digests, as cells of another suite seed or other dials have the same ids."""
    cells, houses = run.manifest.cells, run.manifest.houses
    return result.cell, result.seed, cells.get(result.cell), houses.get(result.house)


def _name(run: StoredRun) -> str:
    return run.folder.resolve().name
