"""Resume: finish an interrupted job's remaining visits, counted presses and moves."""

from execstate.oracle_plan.draft import Draft, Family
from execstate.oracle_plan.wording import at, it, listing, place, the, times

_JOBS = (
    "getting the house ready for guests",
    "the weekly round of the house",
    "the spring clean",
    "preparing the house for our trip",
    "today's list of chores",
)
_INTERRUPTIONS = (
    "the doorbell rang",
    "your battery ran low",
    "I called you away",
    "the power went out",
)


def draw(draft: Draft, units: int) -> str:
    steps = (_visit, _press, _move)
    clauses = [draft.random.choice(steps)(draft) for _ in range(units)]
    job, interruption = draft.random.choice(_JOBS), draft.random.choice(_INTERRUPTIONS)
    return (
        f"You were partway through {job} when {interruption}. "
        f"The plan holds only the steps that remain. To finish, {listing(clauses)}."
    )


def _visit(draft: Draft) -> str:
    unused = [f for f in draft.free_fixtures("surface", "container") if not draft.is_used(f)]
    fixture = draft.choose(unused, "fixtures to visit")
    draft.visit(fixture)
    return f"go and look at {place(draft.house, fixture)}"


def _press(draft: Draft) -> str:
    appliances = [f for f in draft.free_fixtures("appliance") if f.kind != "toilet"]
    fixture = draft.choose(appliances, "appliances")
    # A job of single presses alone would be one of the routine family's tasks.
    count = draft.random.randint(1 if draft.units else 2, 4)
    draft.press(fixture, count)
    return f"press the button on {place(draft.house, fixture)} {times(count)}, counting from now"


def _move(draft: Draft) -> str:
    """The object was set down on its way, so it starts neither at home nor at its target."""
    item = draft.choose_object(draft.free_objects(), "objects")
    spots = draft.spots_away(item)
    source = draft.choose([spot for spot in spots if spot.role == "surface"], "surfaces")
    target = draft.choose_spot([s for s in spots if s is not source], "places for its objects")
    draft.move(item, source, target)
    house = draft.house
    return f"take {the(item)} from {place(house, source)} and put {it(item)} {at(house, target)}"


RESUME = Family("resume", 161, draw)
