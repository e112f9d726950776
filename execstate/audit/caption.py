"""The sentences that say what a table or figure was made from."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from execstate.audit.groups import Group
from execstate.audit.text import plural
from execstate.audit.variant import Variant

BUILTIN_NOTICE = "This is a rule-based reader, and its results are no evidence about VLMs."

# A condition at this value goes without saying. Any other is printed.
USUAL_CONDITIONS: dict[str, object] = {
    "sim": "mujoco",
    "image_width": 640,
    "image_height": 480,
    "slip": 0.2,
    "miss": 0.15,
    "feedback": False,
    "ask_holding": True,
    "writer_goal": True,
    "writer_action": True,
}

Labels = Mapping[str, str]


def describe_data(groups: Sequence[Group], labels: Labels, variant: Variant) -> list[str]:
    """Describe the groups of one model."""
    model = groups[0].model
    sentences = [
        f"Model: {model}.",
        BUILTIN_NOTICE if model == "builtin" else "",
        _size(groups),
        _errors(groups, labels),
        f"Flags: {' '.join(variant.flags) or 'none'}.",
        _conditions(groups, labels),
        _holding(groups, labels),
        "‡ Privileged: shown true state." if any(group.privileged for group in groups) else "",
    ]
    return [sentence for sentence in sentences if sentence]


def describe_tests(
    families: Mapping[str, Sequence[Group]], labels: Labels, baseline: str | None
) -> list[str]:
    if baseline is None:
        arms = ", ".join(labels)
        return [f"Nothing is tested, as no arm is named nomem: choose a --baseline from {arms}."]
    sentences = []
    sizes = {
        sum(len(entry.tests) for group in groups for entry in group.metrics.values())
        for groups in families.values()
    } - {0}
    paired = [
        (group.pairs, groups) for groups in families.values() for group in groups if group.pairs
    ]
    if sizes:
        several = any(len(pairs.episodes) > pairs.cells for pairs, _ in paired)
        test = "a sign-flip test on cells, with seeds pooled," if several else "exact McNemar"
        size = min(sizes) if len(sizes) == 1 else f"{min(sizes)} to {max(sizes)}"
        sentences.append(
            f"Tests are two-sided and paired by cell against {labels[baseline]}: {test} for shares "
            "of episodes, a permutation test for rates and means. Holm's adjustment covers all "
            f"arms and metrics within a task family ({size} tests)."
        )
    partial = [
        f"{labels[group.arm]} in {family} ({len(group.pairs.episodes)} pairs)"
        for family, groups in families.items()
        for group in groups
        if group.pairs and len(group.pairs.episodes) < max(group.episodes, groups[0].episodes)
    ]
    if partial:
        listed = ", ".join(partial) if len(partial) <= 4 else f"{len(partial)} comparisons"
        sentences.append(
            f"Episodes without a partner are in the figures but not the tests: {listed}."
        )
    if absent := [family for family, groups in families.items() if groups[0].arm != baseline]:
        sentences.append(
            f"{labels[baseline]} has no episodes in {', '.join(absent)}: no tests there."
        )
    return sentences


def describe_intervals(groups: Sequence[Group]) -> str:
    named = {row.house is not None for group in groups for row in group.rows}
    if named == {True}:
        return "95% intervals resample houses."
    if named == {False}:
        return "95% intervals resample cells, as the records name no house."
    return "95% intervals resample houses, and cells where a record names no house."


def _size(groups: Sequence[Group]) -> str:
    rows = [row for group in groups for row in group.rows]
    cells = plural(len({(row.family, row.cell) for row in rows}), "cell")
    houses = {row.house for row in rows} - {None}
    where = f" in {plural(len(houses), 'house')}" if houses else ""
    episodes = plural(sum(group.episodes for group in groups), "episode")
    return f"{episodes} of {cells}{where}, {plural(len({row.seed for row in rows}), 'seed')}."


def _errors(groups: Sequence[Group], labels: Labels) -> str:
    errors = Counter(labels[group.arm] for group in groups for _ in range(group.errors))
    if not errors:
        return "Errors: 0."
    by_arm = ", ".join(f"{label} {count}" for label, count in errors.items())
    return f"Errors: {errors.total()} ({by_arm}), left out of every metric."


def _by_value(values: Mapping[Group, str], labels: Labels) -> list[tuple[str, str]]:
    """Each distinct value, with `` for`` the arms that have it unless all do."""
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for group, value in values.items():
        whole_arm = all(other == value for g, other in values.items() if g.arm == group.arm)
        holders[value][labels[group.arm] + ("" if whole_arm else f" in {group.family}")] = None
    if len(holders) == 1:
        return [(value, "") for value in holders]
    return [(value, f" for {', '.join(arms)}") for value, arms in holders.items()]


def _conditions(groups: Sequence[Group], labels: Labels) -> str:
    parts = []
    for name in sorted({name for group in groups for name in group.conditions}):
        values = {group: str(group.conditions.get(name, "not given")) for group in groups}
        if set(values.values()) != {str(USUAL_CONDITIONS.get(name))}:
            parts += [f"{name} = {value}{whom}" for value, whom in _by_value(values, labels)]
    return f"Conditions: {'; '.join(parts)}." if parts else ""


def _holding(groups: Sequence[Group], labels: Labels) -> str:
    """Say where B1's claims come from, going by the turns themselves where there are any."""
    sources: dict[Group, str] = {}
    for arm in labels:
        own = [group for group in groups if group.arm == arm]
        sources |= dict.fromkeys(own, _claim_source(own))
    # An arm that never placed anything gives no sign either way.
    known = {group: source for group, source in sources.items() if source}
    if not known:
        return "No turn shows whether the policy was asked what it holds."
    return " ".join(f"{source}{whom}." for source, whom in _by_value(known, labels))


def _claim_source(groups: Sequence[Group]) -> str:
    rows = [row for group in groups for row in group.scored]
    stated = sum(row.claims_stated for row in rows)
    unstated = sum(row.counts["B1"].n for row in rows) - stated
    if stated and unstated:
        return "Holding was asked, but some turns give no answer: there B1 reads the reasoning"
    if stated or (not unstated and any(group.conditions.get("ask_holding") for group in groups)):
        return "Holding was asked: B1 uses the policy's own answer"
    if any(row.claims_in_text for row in rows):
        return "Holding was not asked: B1 reads the reasoning (English only)"
    return "Holding was not asked and there is no reasoning, so B1 cannot occur" if unstated else ""
