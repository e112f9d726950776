"""What the robot does in each episode. Drawing a script needs no simulator."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from execstate.core.cell import Cell
from execstate.core.errors import UserError
from execstate.core.house import Fixture, House, Item
from execstate.core.record import Action, State, Unit
from execstate.core.seeding import keyed_random
from execstate.envs.world.rules import World
from execstate.memory import Candidates
from execstate.oracle_plan import Unsuitable
from execstate.oracle_plan.fit import MAX_OBJECTS_ON_FIXTURE, has_room
from execstate.oracle_plan.inventory import Inventory
from execstate.oracle_plan.pools import Pool

FAMILY = "recall"
CHUNKS = range(12, 25)
LISTED_OBJECTS = 18
_FEWEST_SURFACES = 5
_NARROWEST_SURFACE = 0.3
_DRAWS = 60
_SYNONYMS = {"cup": "mug", "pencil": "pen", "cloth": "towel", "pan": "pot", "ladle": "spoon"}


@dataclass(frozen=True)
class Script:
    cell: Cell
    """Its plan holds every try, those that slip included, but not the last drive."""
    seed: int
    surfaces: tuple[str, ...]
    """Those that a question lists. Each is as likely a destination as any other."""
    endings: tuple[str, ...]
    """Where the last drive may go, in order of preference."""


def draw_scripts(
    pool: Pool, count: int, seed: int, slip: float
) -> tuple[list[tuple[House, Script]], dict[str, str]]:
    """Deal episodes round the houses. Also returns the houses left out, with the reasons."""
    dealt: list[tuple[House, Script]] = []
    refused: dict[int, str] = {}
    turn = 0
    while len(dealt) < count and len(refused) < pool.size:
        number, turn = turn % pool.size, turn + 1
        if number not in refused:
            inventory = pool.inventory(number)
            try:
                script = _draw(inventory, f"{FAMILY}-{len(dealt):03}", seed, slip)
                dealt.append((inventory.house, script))
            except Unsuitable as reason:
                refused[number] = str(reason)
    skipped = {pool.inventory(number).house.id: reason for number, reason in refused.items()}
    if len(dealt) < count:
        house, cause = next(iter(skipped.items()))
        raise UserError(f"no house can host the episodes of the read phase ({house}: {cause})")
    return dealt, pool.skipped | skipped


def _draw(inventory: Inventory, name: str, seed: int, slip: float) -> Script:
    house = inventory.house
    random = keyed_random("recall", seed, name, house.id)
    surfaces = [
        fixture
        for fixture in inventory.holders
        if fixture.role == "surface" and min(fixture.size[:2]) >= _NARROWEST_SURFACE
    ]
    if len(surfaces) < _FEWEST_SURFACES:
        raise Unsuitable(f"it has fewer than {_FEWEST_SURFACES} usable surfaces")
    # An object that fits only some surfaces would hint at its destination.
    objects = [item for item in inventory.objects if all(has_room(s, [item]) for s in surfaces)]
    for _ in range(_DRAWS):
        # A look-alike, an object moved twice, and one to three that are moved once.
        routes = [random.sample(surfaces, n) for n in (2, 3, *[2] * random.randint(1, 3))]
        if not (cast := _cast(objects, routes, surfaces, random)):
            continue
        cell = _with_retries(house, _cell(house, name, cast, random), seed, slip)
        if len(cell.plan) + 1 in CHUNKS:
            ids = sorted(surface.id for surface in surfaces)
            endings = [site for site in sorted(house.sites) if site != cell.plan[-1].surface_id]
            random.shuffle(endings)
            return Script(cell, seed, tuple(ids), tuple(sorted(endings, key=ids.__contains__)))
    raise Unsuitable("it has too few small objects, or too little room for them")


def _cast(
    objects: list[Item], routes: list[list[Fixture]], surfaces: list[Fixture], random: Random
) -> dict[Item, list[Fixture]] | None:
    """Each listed object with its places in order. The routes come first, to stay uniform."""
    if max(Counter(stop.id for route in routes for stop in route).values()) > (
        MAX_OBJECTS_ON_FIXTURE
    ):
        return None
    cast: dict[Item, list[Fixture]] = {}
    load: defaultdict[str, list[Item]] = defaultdict(list)
    spare = random.sample(objects, len(objects))
    kinds = Counter(item.kind for item in objects)

    def add(options: list[Item], route: list[Fixture]) -> bool:
        for item in options:
            if item not in cast and all(has_room(s, [*load[s.id], item]) for s in route):
                cast[item] = route
                for stop in route:
                    load[stop.id].append(item)
                return True
        return False

    def unlike_the_rest() -> list[Item]:
        taken = {word for item in cast for word in _words(item)}
        return [item for item in spare if taken.isdisjoint(_words(item))]

    if not add([item for item in spare if kinds[item.kind] > 1] or spare, routes[0]):
        return None
    if not all(add(unlike_the_rest(), route) for route in routes[1:]):
        return None
    twins = [item for item in spare if item.kind == next(iter(cast)).kind]
    any(add(twins, [surface]) for surface in random.sample(surfaces, len(surfaces)))
    for surface in random.choices(surfaces, k=2 * LISTED_OBJECTS):
        if len(cast) < LISTED_OBJECTS:
            add(unlike_the_rest(), [surface])
    return cast if len(cast) > len(routes) else None


def _words(item: Item) -> set[str]:
    """Kinds that share one, as do a bottle and a wine bottle, could be taken for each other."""
    return {_SYNONYMS.get(word, word) for word in item.kind.split()}


def _cell(house: House, name: str, cast: dict[Item, list[Fixture]], random: Random) -> Cell:
    legs = {item.id: list(pairwise(s.id for s in route)) for item, route in cast.items()}
    on = {item.id: route[0].id for item, route in cast.items()}
    # The first two that stay put are visited: the moved look-alike's twin, and one more.
    errands = [item for item in legs for _ in legs[item]] + [i for i in legs if not legs[i]][:2]
    random.shuffle(errands)
    while any(first == second for first, second in pairwise(errands)):
        random.shuffle(errands)
    plan: list[Action] = []
    for item in errands:
        source, target = legs[item].pop(0) if legs[item] else (on[item], None)
        if not plan or plan[-1].surface_id != source:
            plan.append(Action(task_type="navigate", surface_id=source))
        if target:
            plan.append(Action(task_type="pick", object_id=item))
            plan.append(Action(task_type="pick_and_place", object_id=item, surface_id=target))
    start = State(at=None, held=None, on=dict(sorted(on.items())), open=(), presses={})
    names = Candidates.at_start(house, on, start)
    moves = [step for step in plan if step.task_type == "pick_and_place"]
    last = {step.object_id: step.surface_id for step in moves}
    return Cell(
        id=name,
        family=FAMILY,
        house=house.id,
        instruction=f"In this order: {'; '.join(map(names.in_words, moves))}.",
        start=start,
        units=tuple(Unit(kind="place", object=item, fixture=to) for item, to in last.items()),
        plan=tuple(plan),
    )


def _with_retries(house: House, cell: Cell, seed: int, slip: float) -> Cell:
    world = World(house, cell, seed, slip)
    for step in cell.plan:
        while world.step(step).slipped:
            pass
    return cell.model_copy(update={"plan": tuple(turn.action for turn in world.turns)})
