"""Identical items. No house has any that words could name, so it is given spare copies."""

from itertools import count, islice

from execstate.core.house import House, Item
from execstate.core.seeding import chance
from execstate.oracle_plan.fit import has_room, kinds
from execstate.oracle_plan.inventory import Inventory

COPIES = 4
_SETS = 3
_COME_IN_SETS = kinds(
    "apple, bottle, bowl, candle, cup, mug, potato, soap bottle, spray bottle, tissue box, tomato, "
    "toilet paper, wine bottle, vase, paper towel roll, box, towel, book"
)


class Stock(Inventory):
    """An inventory whose house also has copies of a few small things."""

    def __init__(self, house: House) -> None:
        super().__init__(house)
        fitting = [
            item
            for item in self.objects
            if item.kind in _COME_IN_SETS
            and any(s.role == "container" and has_room(s, [item] * 2) for s in self.spots(item))
        ]
        fitting.sort(
            key=lambda item: (max(item.size[:2]) > 0.15, chance("copy", house.id, item.id))
        )
        self.copies: dict[str, list[Item]] = {}
        taken = {*house.object_by_id, *house.fixture_by_id}
        for item in fitting[:_SETS]:
            stem = item.id.rstrip("0123456789")
            free = (name for n in count(1) if (name := f"{stem}{n}") not in taken)
            self.copies[item.id] = [item.model_copy(update={"id": n}) for n in islice(free, COPIES)]
            taken |= {copy.id for copy in self.copies[item.id]}
        spares = [copy for copies in self.copies.values() for copy in copies]
        fields = {name: getattr(house, name) for name in House.model_fields}
        self.house = House.model_validate(fields | {"objects": (*house.objects, *spares)})
