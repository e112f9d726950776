"""What households do and when: the material of the routine family."""

from typing import NamedTuple

from execstate.oracle_plan.fit import CLEANING, DISHES, DRINKS, FOOD, LINEN, VALUABLES, kinds


class Put(NamedTuple):
    objects: frozenset[str]
    fixtures: frozenset[str]
    room: str = ""
    """Part of the kind of room that the fixture must be in."""


class PressHabit(NamedTuple):
    fixtures: frozenset[str]
    verb: str
    """Something that would not show afterwards, since a press leaves no trace."""


class CloseHabit(NamedTuple):
    fixtures: frozenset[str]


Step = Put | PressHabit | CloseHabit

_TABLE = kinds("dining table")
_LOW_TABLE = kinds("coffee table, side table")
_SEAT = kinds("armchair, sofa")
_LAMP = kinds("desk lamp, floor lamp")
_LARDER = kinds("cabinet, fridge")
_CUPBOARD = kinds("cabinet, dresser, wardrobe")

# Each habit's steps stand in their natural order. A cell takes some of them, in that order.
HABITS: dict[str, tuple[Step, ...]] = {
    "Every morning before breakfast": (
        Put(kinds("bowl, cup, mug, plate, spoon"), _TABLE),
        Put(kinds("apple, banana, bread, egg"), kinds("counter, dining table"), "kitchen"),
        CloseHabit(_LARDER),
        PressHabit(kinds("coffee machine"), "start"),
        PressHabit(kinds("toaster"), "start"),
        Put(kinds("newspaper"), _TABLE),
    ),
    "Every evening before dinner": (
        Put(kinds("frying pan, lettuce, pot, potato, tomato"), kinds("counter"), "kitchen"),
        PressHabit(kinds("microwave, stove"), "set the timer on"),
        Put(DISHES | DRINKS | kinds("candle, salt shaker"), _TABLE),
        CloseHabit(_LARDER),
    ),
    "After every meal": (
        Put(DISHES | kinds("frying pan, ladle, pot, spatula"), kinds("sink"), "kitchen"),
        Put(FOOD | DRINKS, kinds("fridge")),
        CloseHabit(_LARDER),
        PressHabit(kinds("coffee machine"), "start"),
    ),
    "Every night before bed": (
        PressHabit(kinds("computer, television"), "set the sleep timer on"),
        Put(kinds("alarm clock, book, bottle, phone, watch"), kinds("side table"), "bed"),
        Put(kinds("pillow, teddy bear"), kinds("bed")),
        Put(kinds("credit card, keys, watch"), kinds("dresser, safe")),
        CloseHabit(_CUPBOARD | {"safe"}),
        PressHabit(_LAMP, "set the timer on"),
    ),
    "On film nights": (
        Put(kinds("bottle, bowl, remote control, wine bottle"), _LOW_TABLE, "living"),
        Put(kinds("pillow, remote control, teddy bear"), _SEAT),
        CloseHabit(_LARDER),
        PressHabit(_LAMP, "set the timer on"),
        PressHabit(kinds("television"), "start the recording on"),
    ),
    "On days when I work from home,": (
        Put(kinds("book, laptop, mug, pen, pencil, phone"), kinds("desk, dining table")),
        CloseHabit(kinds("cabinet, dresser")),
        PressHabit(kinds("desk lamp"), "set the timer on"),
        PressHabit(kinds("computer"), "start the backup on"),
        PressHabit(kinds("coffee machine"), "start"),
    ),
    "On laundry day": (
        Put(LINEN, kinds("laundry hamper")),
        Put(kinds("pillow, teddy bear"), kinds("armchair, chair, wardrobe")),
        CloseHabit(kinds("dresser, laundry hamper, wardrobe")),
        PressHabit(kinds("washing machine"), "start"),
        PressHabit(kinds("dryer"), "start"),
    ),
    "On cleaning day": (
        Put(kinds("newspaper"), kinds("bin")),
        Put(CLEANING, kinds("counter, sink")),
        Put(kinds("tissue box, toilet paper, towel"), kinds("cabinet, shelf"), "bath"),
        CloseHabit(kinds("bin, cabinet")),
        PressHabit(kinds("toilet"), "flush"),
    ),
    "Before guests arrive,": (
        Put(kinds("baseball bat, basketball, boot, box, dumbbell, laptop, teddy bear"), _CUPBOARD),
        CloseHabit(_CUPBOARD),
        Put(kinds("candle, statue, vase, wine bottle"), kinds("coffee table, dining table")),
        Put(kinds("soap bar, soap bottle, towel"), kinds("sink"), "bath"),
        PressHabit(_LAMP, "set the timer on"),
    ),
    "Whenever I am about to go out,": (
        Put(VALUABLES, kinds("counter, dining table, side table")),
        Put(kinds("laptop"), kinds("cabinet, dresser")),
        CloseHabit(_CUPBOARD | _LARDER),
        PressHabit(kinds("computer, television"), "set the sleep timer on"),
        PressHabit(_LAMP, "set the timer on"),
    ),
    "Before I sit down to read,": (
        Put(kinds("book, newspaper, pillow"), _SEAT),
        Put(kinds("apple, cup, mug, tissue box"), _LOW_TABLE),
        PressHabit(kinds("television"), "set the sleep timer on"),
        PressHabit(_LAMP, "set the timer on"),
    ),
}
