"""Choosing the turns to fork, and a healthy turn to match each failure.

The match is the correct turn of the same arm and family that is nearest in these traits, in order:
which skill is due, whether the hand is full, the last skill and whether it slipped, how much of the
goal is left, and the house.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from execstate.core.errors import UserError
from execstate.core.seeding import chance
from execstate.experiments.forks.points import (
    ForkPoint,
    OriginalRun,
    OriginalTurn,
    failures_by_turn,
)
from execstate.experiments.forks.settings import DEFAULT_FAILURES, MISSED, ForkSettings
from execstate.runs.folder.stored import StoredRun


def choose_points(
    run: StoredRun, settings: ForkSettings
) -> tuple[list[ForkPoint], list[OriginalTurn]]:
    """The turns to fork, and the failures that are left out as beyond repair."""
    original = OriginalRun(run)
    if settings.turn is None:
        chosen, left_out = _failures(original, settings)
    else:
        chosen, left_out = [_one_turn(original, settings, settings.turn)], []
        if cause := chosen[0].beyond_repair:
            raise UserError(
                f"the goal was beyond repair before turn {settings.turn} ({cause}), so no fork "
                "could cure it: fork an earlier turn"
            )
    matches = _match([moment for moment in chosen if moment.failures], original, settings)
    points = [*map(original.point, chosen)]
    return points + [replace(original.point(match), is_match=True) for match in matches], left_out


def one_point(run: StoredRun, settings: ForkSettings, turn: int) -> ForkPoint:
    original = OriginalRun(run)
    return original.point(_one_turn(original, settings, turn))


def _failures(
    original: OriginalRun, settings: ForkSettings
) -> tuple[list[OriginalTurn], list[OriginalTurn]]:
    wanted = settings.failure or DEFAULT_FAILURES
    found: list[OriginalTurn] = []
    others: Counter[str] = Counter()
    for path, episode in original.select(settings):
        shown = [key for keys in failures_by_turn(episode).values() for key in keys]
        others.update(shown)
        if set(shown).intersection(wanted):
            wrong = [moment for moment in original.moments(path, episode) if moment.failures]
            named = [moment for moment in wrong if set(moment.failures).intersection(wanted)]
            found += wrong[:1] if settings.first_error else named
    if not found:
        if not (settings.failure or any(episode.open_steps for _, episode in original.episodes)):
            wanted = tuple(key for key in wanted if key != MISSED)
        counts = ", ".join(f"{key} ({count})" for key, count in sorted(others.items()))
        raise UserError(
            f"no turn of the chosen episodes of {original.folder} shows {' or '.join(wanted)}; "
            + (f"--failure can take {counts}" if counts else "they show no other failure either")
        )
    if settings.to_end:
        found = list(map(original.with_turns_counted, found))
    left_out = [moment for moment in found if moment.beyond_repair]
    if len(left_out) == len(found):
        raise UserError(
            f"at every such turn the goal was already beyond repair ({left_out[0].beyond_repair}), "
            "so no fork could cure it: try --first-error"
        )
    # A larger limit keeps the turns, and so the matches and the paid calls, of a smaller one.
    found.sort(key=lambda moment: chance("fork", settings.limit_seed, *moment.identity))
    by_arm = defaultdict(list)
    for moment in found:
        if not moment.beyond_repair:
            by_arm[moment.episode.arm].append(moment)
    return [moment for moments in by_arm.values() for moment in moments[: settings.limit]], left_out


def _one_turn(original: OriginalRun, settings: ForkSettings, turn: int) -> OriginalTurn:
    if settings.failure or settings.limit or settings.first_error:
        raise UserError("--turn names one turn, so it takes no --failure, --first-error or --limit")
    episodes = original.select(settings)
    if not episodes:
        raise UserError(f"{original.folder} holds no finished episode")
    for noun in ("cell", "arm", "seed"):
        if len({getattr(episode, noun) for _, episode in episodes}) > 1:
            raise UserError(f"--turn needs one episode, and {len(episodes):,} fit: give --{noun}")
    moments, turns = {m.turn: m for m in original.moments(*episodes[0])}, episodes[0][1].turns
    if turn >= len(turns):
        raise UserError(f"that episode has turns 0 to {len(turns) - 1}, and no turn {turn}")
    if turn not in moments:
        raise UserError(f"the world took turn {turn}, not the policy: fork another")
    return original.with_turns_counted(moments[turn]) if settings.to_end else moments[turn]


def _match(
    failures: Sequence[OriginalTurn], original: OriginalRun, settings: ForkSettings
) -> list[OriginalTurn]:
    """For each failure, the most similar unused healthy turn of its arm and family."""
    groups = {(moment.episode.arm, moment.episode.family) for moment in failures}
    pools: dict[tuple[str, str], dict[tuple[str, ...], list[OriginalTurn]]] = {
        g: {} for g in groups
    }
    for path, episode in original.episodes:
        if (pool := pools.get((episode.arm, episode.family))) is not None:
            for moment in _healthy(list(original.moments(path, episode)), settings.to_end):
                pool.setdefault(moment.situation, []).append(moment)

    def differences(one: tuple[str, ...], other: tuple[str, ...]) -> list[bool]:
        return [a != b for a, b in zip(one, other, strict=True)]

    matches, seed = [], settings.limit_seed
    for failure in failures:
        pool = pools[failure.episode.arm, failure.episode.family]
        gaps = {kind: differences(kind, failure.situation) for kind in pool if pool[kind]}
        if least := min(gaps.values(), default=None):
            nearest = [moment for kind in gaps if gaps[kind] == least for moment in pool[kind]]
            at_home = [m for m in nearest if m.episode.house == failure.episode.house]
            match = min(at_home or nearest, key=lambda m: chance("match", seed, *m.identity))
            pool[match.situation] = [m for m in pool[match.situation] if m is not match]
            matches.append(match)
    return matches


def _healthy(moments: list[OriginalTurn], to_end: bool) -> list[OriginalTurn]:
    """For a fork to the end, a turn is healthy only if all went well from it to a success."""
    if not to_end:
        return [moment for moment in moments if not moment.failures]
    if moments[-1].episode.end != "done":
        return []
    last_failure = max((moment.turn for moment in moments if moment.failures), default=-1)
    return [moment for moment in moments if moment.turn > last_failure]
