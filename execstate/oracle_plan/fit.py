"""Where an object may plausibly be: what a fixture has room for, and what people put there."""

from collections.abc import Sequence

from execstate.core.house import Fixture, Item

MAX_OBJECTS_ON_FIXTURE = 3


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split(", "))


FOOD = kinds("apple, banana, bread, egg, lettuce, potato, tomato")
DRINKS = kinds("bottle, wine bottle")
DISHES = kinds("bowl, cup, fork, knife, mug, plate, spoon")
COOKWARE = kinds("frying pan, kettle, ladle, pot, salt shaker, spatula")
CLEANING = kinds(
    "cloth, paper towel roll, scrub brush, soap bar, soap bottle, sponge, spray bottle"
)
LINEN = kinds("cloth, towel")
VALUABLES = kinds("credit card, keys, phone, watch")

_TAKES_ONLY = {
    "fridge": FOOD | DRINKS,
    "sink": DISHES | COOKWARE | CLEANING | LINEN | FOOD | {"watering can"},
    "laundry hamper": LINEN | {"pillow"},
    "bin": kinds("bottle, box, newspaper, sponge, wine bottle"),
    "safe": VALUABLES,
}
_SOFT_OR_FOR_CLOTHES = kinds("armchair, bed, dresser, ottoman, sofa, wardrobe")
_MESSY = FOOD | COOKWARE | kinds("fork, knife, plunger, scrub brush, sponge, spoon, watering can")


def suits(item: Item, fixture: Fixture, room_kind: str) -> bool:
    """Whether a household might leave this object here. Its own home always suits it."""
    if item.home == fixture.id:
        return True
    if "bath" in room_kind and item.kind in FOOD | DISHES | COOKWARE | DRINKS:
        return False
    if fixture.kind in _SOFT_OR_FOR_CLOTHES:
        return item.kind not in _MESSY
    return fixture.kind not in _TAKES_ONLY or item.kind in _TAKES_ONLY[fixture.kind]


def has_room(fixture: Fixture, items: Sequence[Item]) -> bool:
    """Whether the objects fit side by side, each turned whichever way takes the least width."""
    if len(items) > MAX_OBJECTS_ON_FIXTURE:
        return False
    depth, width = sorted(0.9 * side for side in fixture.size[:2])
    # A container's floor is raised, and the gripper has to get in above what it holds.
    if fixture.role == "container" and any(item.size[2] > fixture.size[2] / 2 for item in items):
        return False
    taken = 0.0
    for item in items:
        short, long = sorted(item.size[:2])
        if short > depth:
            return False
        taken += short if long <= depth else long
    return taken <= width
