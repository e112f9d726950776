"""The decisions that the oracle meets in an episode, and the best that a short memory can do."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.house import House
from execstate.core.record import ActionKey
from execstate.core.seeding import chance
from execstate.envs.certificate import SEEDS, Certificate, DecisionPoint, certify, decision_points
from execstate.envs.simulation import Simulation
from execstate.experiments.probe.results import BEST_OF, band_of


@dataclass(frozen=True)
class PosedDecision:
    look_back: int
    best: dict[int, float]


def pose_decisions(
    house: House, cell: Cell, seed: int, conditions: Conditions, sample: int | None
) -> dict[int, PosedDecision]:
    """Those to ask, by turn. The arm plays no part, so all arms are asked the same."""
    walk = Simulation(house, cell, seed, conditions)
    while not walk.world.end:
        walk.step_unseen(walk.world.oracle_action)
    points, certificate = list(decision_points(walk)), certify(house, cell, conditions)
    known = certificate.points if seed in SEEDS else [*certificate.points, *points]
    best = {k: best_reader(certificate, known, points, k) for k in BEST_OF}
    posed = {
        point.turn: PosedDecision(certificate.look_back(point), {k: best[k][n] for k in best})
        for n, point in enumerate(points)
    }
    bands = defaultdict(list)
    for turn in sorted(posed, key=lambda turn: chance("probe", seed, cell.id, turn)):
        bands[band_of(posed[turn].look_back)].append(turn)
    return {turn: posed[turn] for band in bands.values() for turn in band[:sample]}


def best_reader(
    certificate: Certificate,
    known: Sequence[DecisionPoint],
    asked: Sequence[DecisionPoint],
    chunks: int,
) -> list[float]:
    """For each asked decision, the chance that the best reader of so many chunks gets it right.

    Decisions that it cannot tell apart must get one answer, so the best is their commonest right
    action. Where several are as common, it draws one.
    """
    # Older chunks are compared only where the view leaves the answer open, as frames cost time.
    by_view = defaultdict(list)
    for point in known:
        by_view[certificate.key(point, 0)].append(point)
    tallies: dict[Hashable, Counter[ActionKey]] = defaultdict(Counter)
    settled = set()
    for view, points in by_view.items():
        if len(set(map(certificate.answer, points))) == 1:
            settled.add(view)
            continue
        for point in points:
            tallies[certificate.key(point, chunks)][certificate.answer(point)] += 1

    def chance_of(point: DecisionPoint) -> float:
        if certificate.key(point, 0) in settled:
            return 1.0
        tally = tallies[certificate.key(point, chunks)]
        commonest = [answer for answer, count in tally.items() if count == max(tally.values())]
        return (certificate.answer(point) in commonest) / len(commonest)

    return list(map(chance_of, asked))
