"""The decisions that the oracle meets in an episode, and the best that a short memory can do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.house import House
from execstate.core.record import Action
from execstate.core.seeding import chance
from execstate.envs.certificate import SEEDS, Certificate, DecisionPoint, certify, decision_points
from execstate.envs.simulation import Simulation
from execstate.envs.world.open_steps import depth_of, open_steps
from execstate.envs.world.rules import World
from execstate.experiments.probe.results import BEST_OF, PosedDecision
from execstate.experiments.probe.rows import rows_of


def pose_decisions(
    house: House,
    cell: Cell,
    seed: int,
    conditions: Conditions,
    sample: int | None,
    all_decisions: bool,
) -> dict[int, PosedDecision]:
    """Those to ask, by turn. The arm plays no part, so all arms are asked the same."""
    if cell.has_open_steps:
        found = _with_open_steps(World(house, cell, seed, conditions.slip), all_decisions)
    else:
        found = _certified(house, cell, seed, conditions, is_sampled=bool(sample))
    bands = defaultdict(list)
    for decision in sorted(found, key=lambda one: chance("probe", seed, cell.id, one.turn)):
        bands[rows_of(decision)[0]].append(decision)
    return {
        decision.turn: decision.model_copy(update={"stands_for": weight if sample else None})
        for band in bands.values()
        for weight in [len(band) / len(band[:sample])]
        for decision in band[:sample]
    }


def is_right(world: World, answer: Action) -> bool:
    """Identical objects cannot be told apart, so naming any of them is right."""
    if world.facts:  # There, things with one description may differ by a pattern.
        for mechanism in world.mechanisms:
            answer = mechanism.interpret(world, answer, world.right_steps)
        return answer.key in world.right_steps
    items = world.house.object_by_id
    said, wanted = (
        (task_type, item and items[item].description, fixture)
        for task_type, item, fixture in (answer.key, world.oracle_action.key)
    )
    return said == wanted


def _with_open_steps(world: World, all_decisions: bool) -> Iterator[PosedDecision]:
    assert world.facts
    patterns = bool(world.cell.mechanisms and world.cell.mechanisms.labels.get("patterns"))
    for step, question in zip(open_steps(world), world.facts.questions, strict=True):
        yield PosedDecision(turn=step.turn, patterns=patterns, **depth_of(world, question))
    while all_decisions and not world.end:
        if not (world.script or world.question):
            yield PosedDecision(turn=len(world.turns))
        world.step(world.oracle_action)


def _certified(
    house: House, cell: Cell, seed: int, conditions: Conditions, is_sampled: bool
) -> Iterator[PosedDecision]:
    walk = Simulation(house, cell, seed, conditions)
    while not walk.world.end:
        walk.step_unseen(walk.world.oracle_action)
    points, certificate = list(decision_points(walk)), certify(house, cell, conditions, seed)

    def posed(point: DecisionPoint) -> PosedDecision:
        delay, look_back = certificate.delay(point), certificate.look_back(point)
        return PosedDecision(turn=point.turn, delay=delay, look_back=look_back)

    by_row = defaultdict(list)
    for point in certificate.points if seed in SEEDS else [*certificate.points, *points]:
        for row in rows_of(posed(point)):
            by_row[row].append(point)
    best = {
        row: {k: best_accuracy(certificate, some, k) for k in BEST_OF}
        for row, some in by_row.items()
    }
    for decision in map(posed, points):
        rows = rows_of(decision)
        # A sample has another mix of depths than the cell, so its bests are pooled by band.
        own = {row: best[rows[0] if is_sampled else row] for row in rows}
        yield decision.model_copy(update={"best": own})


def best_accuracy(certificate: Certificate, points: Sequence[DecisionPoint], chunks: int) -> float:
    """The largest share of these decisions that any reader of so many chunks can get right.

    Those that it cannot tell apart get one answer, at best their commonest right action.
    """

    def most_right(alike: Sequence[DecisionPoint], age: int) -> int:
        answers = Counter(map(certificate.answer, alike))
        # Older chunks are looked at only while the answer is open, as frames cost time.
        if len(answers) == 1 or age > chunks:
            return max(answers.values())
        groups = defaultdict(list)
        for point in alike:
            groups[certificate.key(point, age)].append(point)
        return sum(most_right(group, age + 1) for group in groups.values())

    return most_right(points, 0) / len(points)
