"""The garbage collector's setting, for processes that are execstate's own."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 30_000
"""At Python's usual 700, a worker spends 7% of its time looking for garbage."""


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
