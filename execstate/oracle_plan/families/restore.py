"""Restore: put displaced objects back where they belong."""

from execstate.oracle_plan.draft import Draft, Family
from execstate.oracle_plan.wording import at, it, the

_MOVES = (
    "Someone left {item} {source}; put {it} back {home}.",
    "You will find {item} {source}; put {it} away {home}.",
    "Pick up {item}, now {source}, and put {it} back {home}.",
)
_SINGLE = ("Something is out of place.", "Please tidy up one thing.")
_MULTI = (
    "A few things are out of place.",
    "Please tidy up after our visitors.",
    "The children have been moving things around, and I would like them where they belong.",
)


def draw(draft: Draft, units: int) -> str:
    sentences = [draft.random.choice(_MULTI if units > 1 else _SINGLE)]
    first = draft.random.randrange(len(_MOVES))
    for index in range(first, first + units):
        options = [item for item in draft.free_objects() if draft.can_use_home(item)]
        item = draft.choose_object(options, "objects with a home that can be told from others")
        source = draft.choose_spot(draft.spots_away(item), "other places for its objects")
        home = draft.inventory.home(item)
        draft.move(item, source, home)
        sentences.append(
            _MOVES[index % len(_MOVES)].format(
                item=the(item),
                it=it(item),
                source=at(draft.house, source),
                home=at(draft.house, home),
            )
        )
    return " ".join(sentences)


RESTORE = Family("restore", 148, draw)
