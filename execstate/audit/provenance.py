"""The sentences that say what a table or figure was made from."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

from execstate.audit.groups import Group
from execstate.audit.metrics import FALSE_BELIEF, FORGETTING
from execstate.audit.text import DASH, format_share, plural
from execstate.audit.variant import Variant
from execstate.audit.warnings import named_shares
from execstate.core.benchmark import describe_benchmark
from execstate.core.serving import name_served

BUILTIN_NOTICE = "This is a rule-based reader, and its results are no evidence about VLMs."

# A caption prints a condition only if its value differs from the one here.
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
Keys = Collection[str] | None


def describe_data(
    groups: Sequence[Group], labels: Labels, variant: Variant, keys: Keys, across: str | None
) -> list[str]:
    """With ``keys``, leave out what is usual, and what does not bear on those metrics."""
    models = list(dict.fromkeys(group.rows[0].model for group in groups))
    headings = list(dict.fromkeys(group.model for group in groups))
    names = headings if len(headings) == 1 else models
    needs = {
        f"{labels[g.arm].rstrip('‡§!')} uses {' and '.join(g.needs)}": 0 for g in groups if g.needs
    }
    is_whole = keys is None
    sentences = [
        f"{'Model' if len(names) == 1 else 'Models'}: {', '.join(names)}.",
        *name_served(models, (row.origin.served_by for group in groups for row in group.rows)),
        builtin_notice(models),
        _size(groups),
        describe_benchmark(row for group in groups for row in group.rows),
        _errors(groups, labels) * is_whole,
        f"Flags: {' '.join(variant.flags) or 'none'}." * bool(is_whole or variant.flags),
        *describe_conditions(groups, labels, keys, across),
        "‡ Privileged: shown true state." * any(group.privileged for group in groups),
        f"§ Further sensors: {'; '.join(needs)}." * bool(needs),
        *_unsupported(groups, keys),
    ]
    return [sentence for sentence in sentences if sentence]


def builtin_notice(models: Collection[str]) -> str:
    notice = BUILTIN_NOTICE if len(models) == 1 else BUILTIN_NOTICE.replace("This", "builtin", 1)
    return notice * ("builtin" in models)


def name_in_figure(model: str, models: Collection[str]) -> str:
    """The short form of the model's sentence and of `builtin_notice`."""
    which = "builtin is " * (len(models) > 1)
    return f"Model: {model}" + f" ({which}rule-based, no VLM)" * ("builtin" in models)


class _Marked(Protocol):
    @property
    def privileged(self) -> bool: ...
    @property
    def needs(self) -> Sequence[str]: ...


def explain_marks(arms: Sequence[_Marked]) -> list[str]:
    """A short sentence for each of the marks ‡ and § that some arm has."""
    privileged = ["‡ was shown true state."] * any(arm.privileged for arm in arms)
    return privileged + ["§ was given depth or pose."] * any(arm.needs for arm in arms)


def describe_figure(groups: Sequence[Group], model: str, variant: Variant) -> str:
    """A caption of about two lines. The table's notes and the methods have the rest."""
    rows = [row for group in groups for row in group.rows]
    sentences = [
        name_in_figure(model, {row.model for row in rows}) + ".",
        describe_benchmark(rows) or _size(groups),
        f"Flags: {' '.join(variant.flags)}." * bool(variant.flags),
        *explain_marks(groups),
    ]
    return " ".join(filter(None, sentences))


def describe_conditions(
    groups: Sequence[Group], labels: Labels, keys: Keys, across: str | None
) -> list[str]:
    """The part of `describe_data` that a paper gives with its methods."""
    shares = dict(named_shares(groups, labels))
    unusable = ", ".join(f"{name} {format_share(share)}" for name, share in shares.items())
    sentences = [
        f"Unusable replies: {unusable}." * any(shares.values()),
        _conditions(groups, labels, across),
        _holding(groups, labels) * (keys is None or bool({"B1", "false_belief"} & set(keys))),
    ]
    return [sentence for sentence in sentences if sentence]


def describe_tests(
    groups: Sequence[Group], labels: Labels, baseline: str | None, *, brief: bool = False
) -> list[str]:
    """How the groups were tested against the baseline arm."""
    if baseline is None:
        arms = ", ".join(labels)
        advice = f"Nothing is tested, as no arm is named nomem: choose a --baseline from {arms}."
        return [advice] * (len(labels) > 1)
    blocks = defaultdict(list)
    for group in groups:
        blocks[group.model, group.family].append(group)
    sentences = []
    sizes = {
        sum(len(entry.tests) for group in block for entry in group.metrics.values())
        for block in blocks.values()
    } - {0}
    if sizes:
        several = any(g.pairs and len(g.pairs.episodes) > g.pairs.cells for g in groups)
        test = "a sign-flip test on cells, with seeds pooled," if several else "exact McNemar"
        size = min(sizes) if len(sizes) == 1 else f"{min(sizes)} to {max(sizes)}"
        sentences.append(
            f"Tests against {labels[baseline]} are paired by cell "
            f"({'sign-flip' if several else 'McNemar'} or permutation); Holm's adjustment covers "
            f"a family's {size} tests."
            if brief
            else f"Tests are two-sided and paired by cell against {labels[baseline]}: {test} for "
            "shares of episodes, a permutation test for rates and means. Holm's adjustment covers "
            f"all arms and metrics within a task family ({size} tests)."
        )
    partial = [
        f"{labels[group.arm]} in {group.family} ({len(group.pairs.episodes)} pairs)"
        for block in blocks.values()
        for group in block
        if group.pairs and len(group.pairs.episodes) < max(group.episodes, block[0].episodes)
    ]
    if partial:
        listed = (
            ", ".join(partial) if len(partial) <= 4 - 2 * brief else f"{len(partial)} comparisons"
        )
        sentences.append(
            f"Episodes without a partner are in the figures but not the tests: {listed}."
        )
    if absent := {family: 0 for (_, family), block in blocks.items() if block[0].arm != baseline}:
        sentences.append(
            f"{labels[baseline]} has no episodes in {', '.join(absent)}: no tests there."
        )
    return sentences


def _unsupported(groups: Sequence[Group], keys: Keys) -> Iterator[str]:
    """Name the metrics that have no value, and such parts of "any forgetting" and its like."""
    parts = {"forgetting": FORGETTING, "false_belief": FALSE_BELIEF}
    shown = (
        groups[0].metrics if keys is None else {*keys, *(p for k in keys for p in parts.get(k, ()))}
    )
    lacking: dict[tuple[bool, str], dict[str, None]] = defaultdict(dict)
    for group in groups:
        for key, entry in group.metrics.items():
            if entry.reason and key in shown:
                lacking[not entry.is_blank, entry.reason][entry.metric.label] = None
    for is_partial, lead in (
        (False, f"No value ({DASH}) for"),
        (True, "Only some episodes count in"),
    ):
        found = [
            f"{' and '.join(names)} ({why})"
            for (part, why), names in lacking.items()
            if part == is_partial
        ]
        if found:
            yield f"{lead} {'; '.join(found)}."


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
        if all(other == value for g, other in values.items() if g.arm == group.arm):
            holder = labels[group.arm]
        elif all(other == value for g, other in values.items() if g.model == group.model):
            holder = group.model
        else:
            holder = f"{labels[group.arm]} in {group.family}"
        holders[value][holder] = None
    if len(holders) == 1:
        return [(value, "") for value in holders]
    return [(value, f" for {', '.join(arms)}") for value, arms in holders.items()]


def _conditions(groups: Sequence[Group], labels: Labels, across: str | None) -> str:
    parts = []
    for name in sorted({name for group in groups for name in group.conditions} - {across}):
        values = {group: str(group.conditions.get(name, "not given")) for group in groups}
        if set(values.values()) != {str(USUAL_CONDITIONS.get(name))}:
            parts += [f"{name} = {value}{whom}" for value, whom in _by_value(values, labels)]
    return f"Conditions: {'; '.join(parts)}." if parts else ""


def _holding(groups: Sequence[Group], labels: Labels) -> str:
    """Say where B1's claims come from: the key ``holding``, or the reasoning."""
    sources: dict[Group, str] = {}
    for arm in labels:
        own = [group for group in groups if group.arm == arm]
        sources |= dict.fromkeys(own, _claim_source(own))
    # If an arm never placed anything, its turns do not show where its claims come from.
    known = {group: source for group, source in sources.items() if source}
    if not known:
        return "No turn shows whether the policy was asked what it holds."
    return " ".join(f"{source}{whom}." for source, whom in _by_value(known, labels))


def _claim_source(groups: Sequence[Group]) -> str:
    rows = [row for group in groups for row in group.scored if "success" not in row.unsupported]
    stated = sum(row.claims_stated for row in rows)
    unstated = sum(row.counts["B1"].n for row in rows) - stated
    if stated and unstated:
        return "Holding was asked, but some turns give no answer: there B1 reads the reasoning"
    if stated or (not unstated and any(group.conditions.get("ask_holding") for group in groups)):
        return "Holding was asked: B1 uses the policy's own answer"
    if unstated and not all(row.is_silent for row in rows):
        return "Holding was not asked: B1 reads the reasoning (English only)"
    return "Holding was not asked and there is no reasoning, so B1 cannot occur" if unstated else ""
