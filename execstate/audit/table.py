"""Table 3: every metric for every model, family and arm."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from execstate.audit.caption import describe_data, describe_tests
from execstate.audit.groups import Group
from execstate.audit.metrics import METRICS
from execstate.audit.reading import Sources
from execstate.audit.scoring import Renames, Scored, score_sources
from execstate.audit.stats import adjust
from execstate.audit.text import arm_label, arm_order, choose
from execstate.audit.variant import DEFAULT_VARIANT, Variant
from execstate.core.errors import UserError
from execstate.core.record import FORMAT_1

DEFAULT_BASELINE = "nomem"


@dataclass(frozen=True)
class Table:
    """``baseline`` is None when no arm is the baseline, and then nothing is tested."""

    groups: tuple[Group, ...]
    arms: tuple[str, ...]
    baseline: str | None
    variant: Variant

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
        """The arm's printed name, with ‡ if it was shown true state."""
        taken = arm_label(arm) in self.arms
        privileged = any(group.privileged for group in self.groups if group.arm == arm)
        return (arm if taken else arm_label(arm)) + "‡" * privileged

    def caption(self, model: str, *, tests: bool = True) -> list[str]:
        """The sentences that must go with one model's figures."""
        families = self.families(model)
        groups = [group for family in families.values() for group in family]
        labels = {arm: self.label(arm) for arm in self.arms}
        sentences = describe_data(groups, labels, self.variant)
        return sentences + describe_tests(families, labels, self.baseline) if tests else sentences

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "variant": asdict(self.variant),
            "captions": {model: " ".join(self.caption(model)) for model in self.models},
            "groups": [group.to_json() for group in self.groups],
        }


def make_table(
    sources: Sources,
    variant: Variant = DEFAULT_VARIANT,
    *,
    baseline: str | None = None,
    rename: Renames = (),
    arms: Sequence[str] = (),
    families: Sequence[str] = (),
) -> Table:
    """Audit run folders, record files, or episodes in memory.

    ``baseline`` defaults to ``nomem`` if that arm is there. ``rename`` maps ``ARM`` or
    ``SOURCE:ARM`` to a column's name. ``arms`` and ``families`` keep only those named, the arms
    in that order; the baseline is always kept.
    """
    rows = score_sources(sources, variant, rename)
    found = sorted({row.arm for row in rows}, key=arm_order)
    if baseline is not None:
        baseline = choose("baseline arm", baseline, found)
    else:
        baseline = next((arm for arm in found if arm.casefold() == DEFAULT_BASELINE), None)
    shown = [choose("arm", arm, found) for arm in arms] or found
    columns = tuple(dict.fromkeys(shown if baseline is None else [baseline, *shown]))
    all_families = sorted({row.family for row in rows})
    wanted = {choose("family", name, all_families) for name in families} or set(all_families)

    blocks: dict[tuple[str, str], dict[str, list[Scored]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.family in wanted:
            blocks[row.model, row.family][row.arm].append(row)
    # Under --strict the strict insertions would be the same test twice.
    keys = [key for key in METRICS if not (variant.strict and key == "insertions_strict")]
    if all(row.format == FORMAT_1 for row in rows):  # which cannot say what was right
        keys.remove("steps")
    groups: list[Group] = []
    for _, by_arm in sorted(blocks.items(), key=lambda block: _block_order(*block[0])):
        reference = None if baseline is None else by_arm.get(baseline)
        block = [
            Group(by_arm[arm], None if arm == baseline else reference, keys)
            for arm in columns
            if arm in by_arm
        ]
        # Holm's family is every test of every arm within one model and task family.
        adjust(t for group in block for entry in group.metrics.values() for t in entry.tests)
        groups += block
    if not groups:
        raise UserError("the chosen arms have no episodes in the chosen families")
    return Table(tuple(groups), columns, baseline, variant)


def _block_order(model: str, family: str) -> tuple[str, int, str]:
    standard = ("find", "restore", "routine", "resume")
    return model, standard.index(family) if family in standard else len(standard), family
