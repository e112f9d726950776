"""A task family and a metric of your own.

    execstate suite --suite hard --cells 10 --family examples/own_family.py:Gather
    execstate run --cells 10 --family examples/own_family.py:Gather \\
        --metric examples/own_family.py:needless_drives
"""

from execstate.audit import metric
from execstate.core.record import Episode
from execstate.oracle_plan import Draft, Family
from execstate.oracle_plan.wording import at, listing, the


class Gather(Family):
    """Bring things from round the house to one surface."""

    def draw(self, draft: Draft, units: int) -> str:
        target = draft.choose(draft.free_fixtures("surface"), "surfaces")
        things = []
        for _ in range(units):
            loose = [item for item in draft.free_objects() if draft.can_use_home(item)]
            fitting = [item for item in loose if target in draft.spots_away(item)]
            item = draft.choose_object(fitting, "objects that fit one surface")
            source = draft.inventory.home(item)
            draft.move(item, source, target)
            things.append(f"{the(item)} {at(draft.house, source)}")
        return f"Gather these {at(draft.house, target)}: {listing(things, ',')}."


@metric("Needless drives", kind="rate")
def needless_drives(episode: Episode) -> list[int]:
    """The turns that drove to where the robot already stood."""
    before = [episode.start, *(turn.state for turn in episode.turns)]
    return [
        number
        for number, turn in enumerate(episode.turns)
        if turn.action.key == ("navigate", None, before[number].at) and not turn.scripted
    ]
