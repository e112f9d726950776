"""Find: go to where each of some objects is, and pick up the last."""

from execstate.oracle_plan.draft import Draft, Family
from execstate.oracle_plan.wording import at, it, listing, the

_SINGLE = (
    "Find {item} and pick {it} up. Look {where}.",
    "I need {item}, which I last saw {where}. Go and pick {it} up.",
    "Please go and pick up {item}; you will find {it} {where}.",
)
_MULTI = (
    "I have lost track of some things. Go to {stops}. Then pick up {item}, last seen {where}.",
    "Go and check on {stops}. Finish by picking up {item}, which you will find {where}.",
    "See that nothing is missing: stop by {stops}. Then look {where} and pick up {item}.",
)
_AT_HOME_CHANCE = 0.5


def draw(draft: Draft, units: int) -> str:
    stops = [_add_stop(draft) for _ in range(units - 1)]
    item = draft.choose_object(draft.free_objects(), "objects")
    if draft.can_use_home(item) and draft.random.random() < _AT_HOME_CHANCE:
        source = draft.inventory.home(item)
    else:
        source = draft.choose_spot(draft.spots(item), "places for its objects")
    draft.hold(item, source)
    return draft.random.choice(_MULTI if stops else _SINGLE).format(
        stops=stops and listing(stops, separator=","),
        item=the(item),
        it=it(item),
        where=at(draft.house, source),
    )


def _add_stop(draft: Draft) -> str:
    item = draft.choose_object(draft.free_objects(), "objects")
    # A stop opens nothing, so its object lies in plain view.
    surfaces = [spot for spot in draft.spots(item) if spot.role == "surface"]
    spot = draft.choose([s for s in surfaces if s.id == item.home] or surfaces, "surfaces")
    draft.put(item, spot)
    draft.visit(spot)
    return f"{the(item)} {at(draft.house, spot)}"


FIND = Family("find", 150, draw)
