"""Which of a plan's steps serve to move one object."""

from collections.abc import Sequence

from execstate.core.record import Action


def errand(plan: Sequence[Action], placing: int) -> range:
    """The steps that lead up to the placement at this index: the drives, doors and the pick."""
    first = placing
    while first and plan[first].task_type != "pick":
        first -= 1
    # Before the pick come the drive to the object, and perhaps one to open its target.
    # Of two drives running, the first is a visit for its own sake.
    while first and plan[first - 1].task_type in ("navigate", "open"):
        if plan[first - 1].task_type == plan[first].task_type == "navigate":
            break
        first -= 1
    return range(first, placing + 1)
