"""Table 3: every metric for every model, family and arm."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from execstate.audit.contrasts import Contrast, find_contrasts
from execstate.audit.groups import Group
from execstate.audit.merging import Renames, score_sources
from execstate.audit.metrics import METRICS, Metric
from execstate.audit.provenance import Keys, Labels, describe_data, describe_tests
from execstate.audit.reading import Sources
from execstate.audit.scoring import Scored
from execstate.audit.stats import adjust
from execstate.audit.text import arm_label, arm_order, choose, choose_baseline
from execstate.audit.variant import DEFAULT_VARIANT, Variant
from execstate.audit.warnings import find_warnings
from execstate.core.completion import Unfinished, find_unfinished
from execstate.core.errors import UserError
from execstate.core.record import FORMAT_1
from execstate.core.serving import name_servers

POOLED = "all"
"""The name of the groups that pool every family."""


@dataclass(frozen=True)
class Table:
    """``baseline`` is None when no arm is the baseline, and then nothing is tested."""

    groups: tuple[Group, ...]
    arms: tuple[str, ...]
    baseline: str | None
    variant: Variant
    unfinished: tuple[Unfinished, ...] = ()
    across: str | None = None
    """The condition whose levels are compared. Each level gets its own groups, like a model."""
    reference: str = ""
    """The level that the others are tested against."""
    is_common: bool = False
    """Only the cells and seeds that every arm finished are counted."""
    servers: tuple[str, ...] = ()
    """A sentence for each model that was asked at several addresses."""

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics of every group, by key."""
        return {key: entry.metric for key, entry in self.groups[0].metrics.items()}

    @cached_property
    def common(self) -> "Table":
        """This table on the cells and seeds that every arm of a family finished."""
        rows = [row for group in counted_once(self.groups) for row in group.rows]
        metrics, families = list(self.metrics.values()), {group.family for group in self.groups}
        groups = _groups(_finished_by_all(rows), self.arms, self.baseline, metrics, families)
        return replace(self, groups=groups, is_common=True)

    @property
    def comparable(self) -> "Table":
        """`common` if an arm lost episodes to requests that were too long, and else this table."""
        is_biased = not self.is_common and any(group.too_long for group in self.groups)
        return self.common if is_biased else self

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """With ``across``: each arm at each level, tested against itself at the reference."""
        return find_contrasts(self.groups, self.baseline, self.reference) if self.across else []

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(group.model for group in self.groups))

    def families(self, model: str) -> dict[str, list[Group]]:
        """One model's groups, by family."""
        found = defaultdict(list)
        for group in self.groups:
            if group.model == model:
                found[group.family].append(group)
        return dict(found)

    def select(
        self, family: str | None = None, arm: str | None = None, model: str | None = None
    ) -> list[Group]:
        """The groups that match every name given."""
        groups = list(self.groups)
        for field, name in (("model", model), ("family", family), ("arm", arm)):
            if name is not None:
                chosen = choose(field, name, (getattr(group, field) for group in groups))
                groups = [group for group in groups if getattr(group, field) == chosen]
        return groups

    def label(self, arm: str) -> str:
        """The arm's printed name, with its `marks`."""
        return (arm if arm_label(arm) in self.arms else arm_label(arm)) + self.marks(arm)

    def marks(self, arm: str) -> str:
        """‡ if it was shown true state, § if depth or pose, and ! if its requests were too long."""
        own = [group for group in self.groups if group.arm == arm]
        signs = {"‡": "privileged", "§": "needs", "!": "too_long"}
        return "".join(sign for sign, why in signs.items() if any(getattr(g, why) for g in own))

    def warnings(self, model: str | None = None, labels: Labels | None = None) -> list[str]:
        """What is missing or doubtful, in one model's figures or in all."""
        groups = [group for group in self.groups if model in (None, group.model)]
        labels = labels or {arm: self.label(arm) for arm in self.arms}
        return [
            *map(str, self.unfinished),
            *find_warnings(counted_once(groups), labels, self.is_common),
        ]

    def caption(self, model: str, *, tests: bool = True) -> list[str]:
        """The sentences that must go with one model's figures, the `warnings` first."""
        groups = [group for group in self.groups if group.model == model]
        labels = {arm: self.label(arm) for arm in self.arms}
        sentences = [*self.warnings(model), *self.describe(groups, labels)]
        return sentences + describe_tests(groups, labels, self.baseline) if tests else sentences

    def describe(self, groups: Sequence[Group], labels: Labels, keys: Keys = None) -> list[str]:
        """What the groups were made from. With ``keys``, only what bears on those metrics."""
        common = ["Only the cells that every arm finished are counted."]
        is_unsaid = self.is_common and not any(group.too_long for group in groups)
        sentences = describe_data(counted_once(groups), labels, self.variant, keys, self.across)
        if pooled := sorted({row.family for g in groups if g.is_pooled for row in g.rows}):
            sentences.append(f'"{POOLED}" pools {", ".join(pooled)}.')
        return [*sentences, *self.servers, *common * is_unsaid]

    def to_json(self) -> dict[str, Any]:
        """What ``--json`` prints. ``groups`` has an entry for each model, family and arm.

        Each of a group's ``metrics`` has these keys, where they apply:

        - ``k``, ``n``, ``value``, ``ci_low`` and ``ci_high``: the figure and its 95% interval.
        - ``reason``: why the records cannot support the metric.
        - ``episodes_with`` and ``episodes_eligible``: the episodes with k > 0, and with n > 0.
        - ``b``, ``c``, ``p`` and ``p_holm``: the test of the share of episodes.
        - ``n_both``, ``p_both`` and ``disagree``: that test over the cells eligible in both arms.
        - ``p_mean`` and ``p_mean_holm``: the test of a rate or a mean.

        After requests that were too long, ``common_groups`` counts only the cells that every arm
        finished. With ``across``, ``contrasts`` has the tests against the reference level, each
        with its ``interaction``.
        """
        fields = {
            "baseline": self.baseline,
            "variant": asdict(self.variant),
            "captions": {model: " ".join(self.caption(model)) for model in self.models},
            "warnings": self.warnings(),
            "unfinished": [asdict(run) for run in self.unfinished],
            "groups": [group.to_json() for group in self.groups],
        }
        if self.comparable is not self:
            fields["common_groups"] = [group.to_json() for group in self.common.groups]
        if self.across:
            contrasts = [contrast.to_json() for contrast in self.comparable.contrasts]
            fields |= {"across": self.across, "reference": self.reference, "contrasts": contrasts}
        return fields


def counted_once(groups: Sequence[Group]) -> Sequence[Group]:
    """Those that hold each episode once: the pooled ones, if there are any."""
    return [group for group in groups if group.is_pooled] or groups


def make_table(
    sources: Sources,
    variant: Variant = DEFAULT_VARIANT,
    *,
    baseline: str | None = None,
    rename: Renames = (),
    arms: Sequence[str] = (),
    families: Sequence[str] = (),
    metrics: Sequence[Metric] = (),
    across: str | None = None,
    reference: str | None = None,
    common: bool = False,
    pool: bool = False,
) -> Table:
    """Audit run folders, record files, or episodes in memory.

    ``baseline`` defaults to ``nomem`` if that arm is there. ``rename`` maps ``ARM`` or
    ``SOURCE:ARM`` to a column's name. ``arms`` and ``families`` keep only those named, the arms
    in that order; the baseline is always kept. The family ``all`` pools every family.
    ``metrics`` are counted beside the built-in ones.

    ``across`` is ``model``, ``run`` or the name of a condition, whose levels are tested against
    ``reference``, by default the first source's. ``common`` counts only the cells that every arm
    finished. ``pool`` lets a column hold episodes of differing conditions, templates or code.
    """
    if len({metric.key for metric in metrics}) < len(metrics):
        raise UserError("two of the --metric functions have the same name")
    rows = score_sources(sources, variant, rename, metrics, across, pool)
    found = sorted({row.arm for row in rows}, key=arm_order)
    baseline = choose_baseline(baseline, found)
    shown = [choose("arm", arm, found) for arm in arms] or found
    columns = tuple(dict.fromkeys(shown if baseline is None else [baseline, *shown]))
    all_families = sorted({row.family for row in rows})
    wanted = {choose("family", name, [*all_families, POOLED]) for name in families}
    wanted = wanted or set(all_families)
    pools = POOLED in wanted - set(all_families)

    # Under --strict the strict insertions would be the same test twice.
    keys = [key for key in METRICS if not (variant.strict and key == "insertions_strict")]
    if all(row.format == FORMAT_1 for row in rows):  # which cannot say what was right
        keys.remove("steps")
    kept = [row for row in rows if (pools or row.family in wanted) and row.arm in columns]
    if not kept:
        raise UserError("the chosen arms have no episodes in the chosen families")
    if not any(row.counts["recalled"].n for row in kept):
        keys.remove("recalled")
    counted = [*(METRICS[key] for key in keys), *metrics]
    groups = _groups(_finished_by_all(kept) if common else kept, columns, baseline, counted, wanted)
    runs = {row.origin.source for row in rows if row.origin.is_trace}
    unfinished = tuple(find_unfinished(sorted(filter(None, runs))))
    level = _reference(kept, across, reference)
    servers = tuple(name_servers(sorted(filter(None, runs))))
    return Table(groups, columns, baseline, variant, unfinished, across, level, common, servers)


def _groups(
    rows: Sequence[Scored],
    arms: Sequence[str],
    baseline: str | None,
    metrics: Sequence[Metric],
    families: set[str],
) -> tuple[Group, ...]:
    blocks: dict[tuple[str, str], dict[str, list[Scored]]] = defaultdict(lambda: defaultdict(list))
    pools = {POOLED} - {row.family for row in rows}
    for row in rows:
        for family in families & {row.family, *pools}:
            blocks[row.heading, family][row.arm].append(row)
    groups: list[Group] = []
    for (_, family), by_arm in sorted(blocks.items(), key=lambda block: _block_order(*block[0])):
        reference = None if baseline is None else by_arm.get(baseline)
        block = [
            Group(by_arm[arm], None if arm == baseline else reference, metrics, family)
            for arm in arms
            if arm in by_arm
        ]
        # Holm's family is every test of every arm within one model and task family.
        adjust(t for group in block for entry in group.metrics.values() for t in entry.tests)
        groups += block
    return tuple(groups)


def _finished_by_all(rows: Sequence[Scored]) -> list[Scored]:
    """The episodes of the cells and seeds that every arm finished, at every compared level.

    Episodes that ended in error are kept, so that they are reported. An arm that finished no
    episode is ignored, or nothing would be left of the other arms.
    """
    finished: dict[object, dict[object, set[object]]] = defaultdict(lambda: defaultdict(set))

    def block(row: Scored) -> object:
        return row.family, row.model * (not row.level)

    for row in rows:
        if row.end != "error":
            finished[block(row)][row.heading, row.arm].add((row.cell, row.seed))
    shared = {name: set.intersection(*by_arm.values()) for name, by_arm in finished.items()}
    kept = [r for r in rows if r.end == "error" or (r.cell, r.seed) in shared[block(r)]]
    if not kept:
        raise UserError("no cell was finished by every arm")
    return kept


def _reference(rows: Sequence[Scored], across: str | None, name: str | None) -> str:
    if across is None:
        if name is not None:
            raise UserError("--reference names a level of --across, which is not given")
        return ""
    levels = list(dict.fromkeys(row.level for row in sorted(rows, key=lambda row: row.position)))
    if len(levels) < 2:
        seen = {(key, value) for row in rows for key, value in row.conditions.items()}
        varied = {key for key, value in seen if any(r.conditions.get(key) != value for r in rows)}
        choices = ", ".join(["model", "run", *sorted(varied)])
        raise UserError(f"--across {across}: the episodes do not differ in that; try {choices}")
    return levels[0] if name is None else choose(f"level of {across}", name, levels)


def _block_order(model: str, family: str) -> tuple[str, int, str]:
    standard = ("find", "restore", "routine", "resume")
    place = standard.index(family) if family in standard else len(standard) + (family == POOLED)
    return model, place, family
