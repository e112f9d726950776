"""What each kind of room holds: groups of furniture, and the small objects that live there."""

from random import Random
from typing import NamedTuple

from execstate.envs.shapes.kinds import FIXTURE_KINDS

FORWARD, LEFT, BACK, RIGHT = range(4)


class FurniturePiece(NamedTuple):
    """A fixture in a group, in centimetres along the group's wall and out from it."""

    kind: str
    along: int
    out: int
    facing: int
    size: tuple[int, int, int]
    lift: int = 0
    """How far above the floor it stands."""


class FurnitureGroup(NamedTuple):
    pieces: list[FurniturePiece]
    island: bool = False
    """It stands away from the walls, with room to walk around it."""


Choices = list[FurnitureGroup]
"""Alternatives, of which the first that fits is used."""


def piece(
    kind: str, along: int = 0, out: int = -1, facing: int = FORWARD, width: int = 0
) -> FurniturePiece:
    """A piece of the usual size, by default with its back to the wall."""
    depth, usual_width, height = (2 * round(length * 50) for length in FIXTURE_KINDS[kind].size)
    size = depth, width or usual_width, max(height, 1)
    return FurniturePiece(kind, along, depth // 2 if out < 0 else out, facing, size)


def atop(base: FurniturePiece, kind: str, end: int = 0) -> FurniturePiece:
    """A piece at the back of another's top: in the middle, or at the end -1 or 1."""
    top = piece(kind)
    along = base.along + end * ((base.size[1] - top.size[1]) // 2 - 4)
    return top._replace(along=along, out=top.out + 2, lift=base.size[2])


def row(*pieces: FurniturePiece, gap: int = 0) -> list[FurniturePiece]:
    placed, start = [], 0
    for one in pieces:
        placed.append(one._replace(along=start + one.size[1] // 2))
        start += one.size[1] + gap
    return placed


def alone(*kinds: str) -> Choices:
    return [FurnitureGroup([piece(kind)]) for kind in kinds]


def _lamp_table(rng: Random) -> Choices:
    table = piece("side table", width=80)
    return [FurnitureGroup([table, atop(table, "desk lamp", rng.choice([-1, 1]))])]


def _dining_set(rng: Random) -> Choices:
    def seated(width: int, places: list[int]) -> FurnitureGroup:
        table = piece("dining table", 0, 0, width=width)
        reach = table.size[0] // 2 + 20
        chairs = [piece("chair", along, 0, FORWARD)._replace(out=-reach) for along in places]
        chairs += [piece("chair", along, reach, BACK) for along in places]
        return FurnitureGroup([table, *chairs], island=True)

    table = piece("dining table", width=110)
    reach = table.size[1] // 2 + 20
    pair = [piece("chair", -reach, table.out, RIGHT), piece("chair", reach, table.out, LEFT)]
    return [seated(rng.choice([140, 160]), [-36, 36]), FurnitureGroup([table, *pair])]


def _desk(rng: Random) -> Choices:
    desk, end = piece("desk", width=150), rng.choice([-1, 1])
    appliance = atop(desk, rng.choice(["computer", "computer", "desk lamp"]), end)
    return [FurnitureGroup([desk, appliance, piece("chair", end * 45, desk.size[0] + 12, BACK)])]


def _kitchen(rng: Random) -> list[Choices]:
    gadgets = rng.sample(["microwave", "coffee machine", "toaster"], 3)

    def run(kinds: list[str], gadget: str) -> Choices:
        kinds, end = kinds[:: rng.choice([-1, 1])], rng.choice([-1, 1])
        runs = [
            row(*(piece(kind, width=width if kind == "counter" else 0) for kind in kinds))
            for width in (rng.choice([160, 180]), 130)
        ]
        at = kinds.index("counter")
        return [FurnitureGroup([*pieces, atop(pieces[at], gadget, end)]) for pieces in runs]

    return [
        run(["stove", "counter", "sink"], gadgets[0]),
        run(["fridge", "counter"], gadgets[1]) + alone("fridge"),
        _dining_set(rng) if rng.random() < 0.7 else run(["counter"], gadgets[2]),
        alone("cabinet"),
        alone("bin"),
        alone(rng.choice(["shelf", "cart", "stool", "house plant"])),
    ]


def _living_room(rng: Random) -> list[Choices]:
    stand = piece("tv stand", width=170)
    screen = [stand, atop(stand, "television", rng.choice([-1, 1]))]
    lounge = [piece("coffee table", 0, 180), piece("sofa", 0, 345, BACK), piece("rug", 0, 190)]
    return [
        [
            FurnitureGroup([*screen, *lounge]),
            FurnitureGroup([*screen, piece("sofa", 0, 250, BACK)]),
        ],
        alone(rng.choice(["cabinet", "dresser"])),
        alone("shelf"),
        alone("armchair", "ottoman"),
        alone("floor lamp"),
        _lamp_table(rng) if rng.random() < 0.5 else alone("side table"),
        alone("house plant"),
        alone(rng.choice(["house plant", "dog bed", "ottoman"])),
    ]


def _bedroom(rng: Random) -> list[Choices]:
    end = rng.choice([-1, 1])
    pair = row(*[piece("bed"), piece("side table", width=70)][::end], gap=6)
    bed, table = pair[::end]
    rug = piece("rug", bed.along, bed.size[0] - 10)
    lamp = atop(table, "desk lamp", end)
    return [
        [FurnitureGroup([*pair, lamp, rug]), FurnitureGroup(pair)],
        alone("wardrobe"),
        alone("dresser"),
        rng.choice([_desk(rng), alone("armchair"), alone("shelf")]),
        alone(rng.choice(["laundry hamper", "floor lamp", "house plant", "ottoman"])),
    ]


def furniture(room: str, rng: Random) -> list[Choices]:
    """The groups to try in a room, the most needed first."""

    def one_of(*kinds: str) -> Choices:
        return alone(rng.choice(kinds))

    match room:
        case "kitchen":
            return _kitchen(rng)
        case "living room":
            return _living_room(rng)
        case "bedroom":
            return _bedroom(rng)
        case "bathroom":
            fittings = [alone(kind) for kind in ("sink", "toilet", "bathtub", "cabinet")]
            return [*fittings, one_of("bin", "laundry hamper")]
        case "dining room":
            extras = one_of("floor lamp", "side table", "cart")
            return [_dining_set(rng), alone("cabinet"), extras, alone("house plant")]
        case "office":
            extras = one_of("armchair", "floor lamp", "house plant")
            return [_desk(rng), alone("shelf"), one_of("safe", "cabinet"), extras, alone("bin")]
        case "laundry":
            machines = [FurnitureGroup(row(piece("washing machine"), piece("dryer"), gap=6))]
            storage = one_of("shelf", "cart", "cabinet")
            return [machines, storage, alone("laundry hamper"), alone("vacuum cleaner")]
    return [_lamp_table(rng), one_of("cabinet", "shelf"), alone("house plant")]


FLOORINGS = {
    "kitchen": ("tile", "light wood"),
    "bathroom": ("tile",),
    "laundry": ("tile",),
    "bedroom": ("carpet", "light wood", "dark wood"),
    "office": ("carpet", "light wood", "dark wood"),
}
WOOD_FLOORS = ("light wood", "dark wood")

_CROCKERY = "mug, cup, bowl, plate"
_CLEANING = "spray bottle, sponge, scrub brush, cloth, soap bottle"
_BELONGINGS = {
    "kitchen counter": f"{_CROCKERY}, kettle, pot, frying pan, bread, apple, banana, spatula",
    "kitchen cabinet": f"{_CROCKERY}, pot, bottle, salt shaker, paper towel roll, ladle",
    "kitchen shelf": f"{_CROCKERY}, pot, wine bottle, kettle",
    "kitchen cart": "bottle, bowl, potato, paper towel roll, wine bottle",
    "kitchen sink": "sponge, soap bottle, cup, mug",
    "dining room cabinet": f"{_CROCKERY}, wine bottle, candle",
    "bathroom cabinet": "towel, toilet paper, soap bottle, spray bottle, tissue box",
    "laundry cabinet": _CLEANING,
    "laundry shelf": f"{_CLEANING}, towel, box",
    "laundry cart": f"{_CLEANING}, towel",
    "bedroom side table": "alarm clock, book, phone, cup, tissue box, watch",
    "fridge": "apple, tomato, lettuce, egg, bottle, wine bottle",
    "dining table": f"{_CROCKERY}, apple, wine bottle, vase, candle, salt shaker, spoon",
    "sink": "soap bottle, soap bar, cup, sponge",
    "coffee table": "remote control, book, mug, bowl, newspaper, candle, laptop",
    "side table": "vase, keys, candle, mug, phone, statue",
    "tv stand": "remote control, statue, vase, candle",
    "sofa": "pillow, book, remote control, teddy bear, laptop",
    "armchair": "pillow, book, newspaper, teddy bear",
    "ottoman": "book, towel, newspaper, dumbbell",
    "bed": "pillow, teddy bear, book, laptop, towel, tennis racket",
    "desk": "book, mug, laptop, phone, pen, bottle",
    "shelf": "book, vase, statue, box, teddy bear, alarm clock, watering can",
    "cart": "bottle, wine bottle, cup, bowl",
    "cabinet": "book, box, candle, vase, bottle, tissue box",
    "dresser": "cloth, towel, watch, book, phone",
    "wardrobe": "boot, box, towel, pillow, basketball, dumbbell",
    "safe": "watch, keys, statue, phone",
    "laundry hamper": "towel, cloth",
}


def belongings(room: str, fixture: str) -> list[str]:
    """The kinds of object that are at home on or in a fixture."""
    kinds = _BELONGINGS.get(f"{room} {fixture}") or _BELONGINGS.get(fixture)
    return kinds.split(", ") if kinds else []
