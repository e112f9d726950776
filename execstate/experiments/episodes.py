"""The main experiment: every cell, under every arm and seed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

from execstate.audit.shown import add_tokens, tokens_of_turn
from execstate.core.cell import Cell, check_patterns_show
from execstate.core.conditions import Conditions
from execstate.core.house import House
from execstate.core.mechanisms import DEEP
from execstate.core.messages import Ask, Purpose
from execstate.core.progress import say
from execstate.core.store import Json, Trace, trace_name
from execstate.mechanisms.registry import mechanisms_of
from execstate.memory import Arm
from execstate.models import BUILTIN, image_tokens
from execstate.oracle_plan import Suite
from execstate.runs.dry_run.estimating import Estimate, estimate
from execstate.runs.dry_run.sampling import check_templates
from execstate.runs.engine import execute, preflight, require_simulator
from execstate.runs.folder.stored import open_run
from execstate.runs.repeating import describe_what_is_not_stored, require_its_servers
from execstate.runs.settings import FACTORS, RunSettings
from execstate.runs.work import CALLS_PER_TURN, JobGroup, RunOutcome, Work

_HARD_CELLS_TO_BUILD = 12
CLASSIC_WARNING = (
    "Note: only 1 in 4 classic cells needs any memory, nearly all of them just to count presses; "
    "--suite hard is built to need it."
)


@dataclass(frozen=True)
class EpisodeJob:
    """One cell under one arm and seed, as a job for the engine."""

    house: House
    cell: Cell
    arm: Arm
    seed: int
    model: str
    conditions: Conditions
    model_settings: Json = field(default_factory=dict)
    image_tokens: int = 0
    """About what the model counts for one image, in case a provider gives no count."""

    @property
    def name(self) -> str:
        return trace_name(self.cell.id, self.arm.name, self.seed)

    @property
    def label(self) -> str:
        return self.arm.name

    @property
    def max_calls(self) -> int:
        return CALLS_PER_TURN * self.cell.budget

    @property
    def most_chunks(self) -> int:
        """The most chunks that its memory can be given."""
        return self.cell.budget + self._turns_of_the_world

    @cached_property
    def call_sizes(self) -> dict[Purpose, float]:
        """About how many turns have such a call. The world's own turns are only written."""
        steps = (len(self.cell.plan) + 1) * (1 + self.conditions.slip)
        return {"policy": steps, "read": steps, "write": steps + self._turns_of_the_world}

    @property
    def _turns_of_the_world(self) -> int:
        return sum(one.most_turns for one in mechanisms_of(self.cell))

    def run(self, ask: Ask, drive: Callable[[Any], None] | None = None) -> Trace:
        from execstate.agent.loop import run_episode

        trace = run_episode(
            self.house,
            self.cell,
            self.arm,
            seed=self.seed,
            model=self.model,
            conditions=self.conditions,
            ask=ask,
            drive=drive,
        )
        if self.model_settings:
            trace.record["model_settings"] = self.model_settings
        shown = add_tokens(tokens_of_turn(line["calls"], self.image_tokens) for line in trace.turns)
        trace.summary["tokens_shown"] = list(shown)
        return trace

    def in_captions(self) -> "EpisodeJob":
        # A wrapper that was written for pictures could do nothing with their captions.
        arm = replace(self.arm, wrappers=()) if self.conditions.observe == "pixels" else self.arm
        return replace(self, arm=arm, conditions=self.conditions.observing("captions"))


def run(config: str | Path | None = None, **settings: Any) -> RunOutcome | Estimate:
    """Run the experiment, or resume it. With ``dry_run=True``, only estimate it.

    The keywords are the fields of `RunSettings`, and override the TOML file ``config``::

        outcome = run(model="gemini/gemini-3.6-flash", arms=["nomem", "mem"], cells=5, max_cost=3)
        print_table(make_table(outcome.folder))
    """
    chosen = RunSettings.load(config, **settings)
    if chosen.from_run and open_run(chosen.from_run).manifest.kind == "probe":
        say(f"Warning: {chosen.from_run} is a probe. To ask its questions, use `probe --from`.")
    preflight(chosen)
    work = plan_run(chosen)
    return estimate(work, chosen) if chosen.dry_run else execute(work, chosen)


def plan_run(settings: RunSettings) -> Work:
    """The episodes that the settings ask for. A group is one cell and seed, under all arms."""
    source = settings.saved_suite or settings.houses
    origin = source.resolve().name if source else ""
    if repeated := settings.from_run and open_run(settings.from_run):
        require_its_servers(repeated, settings)
        say(f"Note: this repeats {repeated.folder}, and runs any code that is stored there.")
        origin = f"{origin} of {repeated.manifest.invocations[0].started}"  # It may be renamed.
    arms, redo = settings.parse_arms()
    for difference in describe_what_is_not_stored(repeated, arms) if repeated else ():
        say(f"Warning: {difference}.")
    conditions = settings.conditions
    require_simulator(settings, conditions)
    suite, cells = _cells(settings)
    for cell in suite.cells:
        check_patterns_show(cell, conditions)
    for note in suite.notes:
        say(f"Note: {note}")
    if settings.model != BUILTIN and not settings.saved_suite and not suite.cells[0].mechanisms:
        say(CLASSIC_WARNING)
    place = {name: index for index, name in enumerate(suite.houses)}
    per_image = image_tokens(settings, *conditions.image_size)
    model_settings = settings.model_dump(include=FACTORS - {"model"}, exclude_defaults=True)
    groups = []
    for seed in settings.seeds:
        for cell in sorted(cells, key=lambda cell: place[cell.house]):
            house = suite.houses[cell.house]
            jobs = [
                EpisodeJob(
                    house, cell, arm, seed, settings.model, conditions, model_settings, per_image
                )
                for arm in arms
            ]
            groups.append(JobGroup(f"cell {cell.id}, seed {seed}", jobs, shared=house))
    if settings.prompts:
        check_templates(groups)
    return Work(
        "run",
        groups,
        conditions,
        fixed={**_named_code(arms[0]), "suite_seed": settings.suite_seed},
        suite=suite,
        arms=arms,
        redo=redo,
        origin=origin,
    )


def _cells(settings: RunSettings) -> tuple[Suite, list[Cell]]:
    """Building a suite can take longer than a dry run may, so that builds a few and copies them."""
    from execstate.oracle_plan.deep.cells import CELLS, DEPTHS
    from execstate.oracle_plan.hard.cells import LEVELS

    sizes = {DEEP: (CELLS, len(DEPTHS)), "hard": (LEVELS["hard"].cells, _HARD_CELLS_TO_BUILD)}
    is_sampled = settings.dry_run and settings.is_hosted and settings.houses is None
    if not (is_sampled and settings.suite_name in sizes):
        suite = settings.make_suite()
        return suite, list(suite.cells)
    count, to_build = sizes[str(settings.suite_name)]
    count = settings.cells or count
    suite = settings.model_copy(update={"cells": min(count, to_build)}).make_suite()
    cells = [
        cell.model_copy(update={"id": f"{cell.id.rpartition('-')[0]}-{index:03}"})
        for family in suite.families
        for index, cell in zip(range(count), cycle(c for c in suite.cells if c.family == family))
    ]
    return suite, cells


def _named_code(arm: Arm) -> dict[str, str]:
    """Names only. An edit to their files counts as a change of each arm, which --redo mends."""
    names = {"policy": arm.policy.name if arm.policy else ""}
    names["wrappers"] = " + ".join(wrapper.name for wrapper in arm.wrappers)
    return {setting: name for setting, name in names.items() if name}
