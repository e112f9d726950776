"""Keeps apart episodes whose requests were shaped by other templates, code or worlds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import orjson

from execstate.audit.reading import Origin
from execstate.audit.scoring import Scored
from execstate.core import migrations, store
from execstate.core.benchmark import BENCHMARK
from execstate.core.errors import UserError
from execstate.core.record import Episode

USERS_CONDITIONS = ("prompts", "policy", "wrappers")
"""The conditions that name a user's own templates, policy and wrappers."""

_NAMED_BY = {f"{name}/": name for name in USERS_CONDITIONS}


class Fingerprints:
    """Finds each episode's fingerprint. Release 0.1.0 kept them only in the run's manifest.

    Equal fingerprints are returned as one object, which `tell_apart` relies on.
    """

    def __init__(self) -> None:
        self._runs: dict[Path, dict[str, dict[str, str]]] = {}
        self._distinct: dict[tuple[tuple[str, str], ...], Mapping[str, str]] = {}

    def of(self, origin: Origin, episode: Episode) -> Mapping[str, str]:
        if episode.fingerprint or not (origin.is_trace and origin.source):
            return self._distinct.setdefault((*episode.fingerprint.items(),), episode.fingerprint)
        if origin.source not in self._runs:
            self._runs[origin.source] = _from_manifest(origin.source)
        return self._runs[origin.source].get(episode.arm, {})


def tell_apart(rows: Sequence[Scored], *, pool: bool = False) -> None:
    """Add each part of the fingerprints that differs between episodes to their conditions.

    A column refuses episodes with different conditions, so they are never pooled by accident.
    With ``pool`` it accepts them, and each condition that differs is shown as MIXED.
    """
    values: dict[str, set[str]] = defaultdict(set)
    for fingerprint in {id(row.fingerprint): row.fingerprint for row in rows}.values():
        for name, value in fingerprint.items():
            values[name].add(value)
    differing = {name for name, seen in values.items() if len(seen) > 1}
    if BENCHMARK in differing:
        raise UserError(
            f"these episodes are of the benchmarks {' and '.join(sorted(values[BENCHMARK]))}, and "
            "two versions never share a table: report each by itself"
        )
    if "prompts version" in differing:  # One version covers all built-in templates and arms.
        by_version = _differing_within(rows, "prompts version")
        differing -= {n for n in differing if n.startswith(("prompts/", "memory/"))} - by_version
    for start, condition in _NAMED_BY.items():
        if any(name.startswith(start) for name in differing):
            unnamed = _differing_within(rows, condition)
            differing -= {name for name in differing if name.startswith(start)} - unnamed
    for row in rows if differing else ():
        own = {name: value for name, value in row.fingerprint.items() if name in differing}
        row.conditions = {**row.conditions, **own}
    if pool:
        _pool(rows)


def describe_users_parts(by_arm: Mapping[str, Mapping[str, object]]) -> str:
    """For a caption: the user's templates, policy and wrappers among each arm's conditions."""
    holders: dict[str, list[str]] = defaultdict(list)
    for arm, conditions in by_arm.items():
        for name in filter(conditions.get, (*USERS_CONDITIONS, "needs")):
            holders[f"{name} = {conditions[name]}"].append(arm)
    parts = [
        part if len(arms) == len(by_arm) else f"{part} for {', '.join(arms)}"
        for part, arms in holders.items()
    ]
    return f"Run with {'; '.join(parts)}." if parts else ""


def _differing_within(rows: Sequence[Scored], name: str) -> set[str]:
    """The files that differ even between episodes which agree on this condition or version."""
    first: dict[tuple[object, str], str] = {}
    return {
        file
        for row in rows
        for level in [row.fingerprint.get(name, row.conditions.get(name))]
        for file, value in row.fingerprint.items()
        if first.setdefault((level, file), value) != value
    }


def _pool(rows: Sequence[Scored]) -> None:
    columns: dict[object, list[Scored]] = defaultdict(list)
    for row in rows:
        columns[row.heading, row.arm].append(row)
    for column in columns.values():
        pooled = {}
        for name in {name for row in column for name in row.conditions}:
            seen = list({row.conditions.get(name, "not given"): None for row in column})
            mixed = f"MIXED ({', '.join(sorted(map(str, seen)))})"
            pooled[name] = seen[0] if len(seen) == 1 else mixed
        for row in column:
            row.conditions = pooled


def _from_manifest(run: Path) -> dict[str, dict[str, str]]:
    try:
        manifest = orjson.loads((run / store.MANIFEST).read_text("utf-8-sig"))
        return migrations.fingerprints_by_arm(manifest)
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}  # Records need no manifest to be audited.
