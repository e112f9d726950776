"""The houses that a suite is built in: generated ones, or a sample of the user's."""

import heapq
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from execstate.core.errors import UserError
from execstate.core.house import House
from execstate.core.progress import with_progress
from execstate.core.seeding import chance
from execstate.envs.houses import HouseSource, generate_house, read_houses
from execstate.oracle_plan.inventory import Inventory

GENERATED_HOUSES = 48
SAMPLED_HOUSES = 50
_GENERATED_ID = re.compile(r"house-(0|-?[1-9][0-9]{0,17})-(0|[1-9][0-9]{0,17})")


@dataclass(frozen=True)
class Pool:
    size: int
    inventory: Callable[[int], Inventory]
    skipped: dict[str, str] = field(default_factory=dict)


def generated_pool(seed: int) -> Pool:
    """Each house is generated when a cell first needs it."""
    return Pool(GENERATED_HOUSES, cache(lambda index: Inventory(generate_house(seed, index))))


def generated_house(name: str) -> House | None:
    """The house that an id such as ``house-0-17`` stands for: suite seed 0, house 17."""
    numbers = _GENERATED_ID.fullmatch(name)
    return generate_house(int(numbers[1]), int(numbers[2])) if numbers else None


def sampled_pool(path: Path, seed: int) -> Pool:
    """Give every house a seeded ticket, and keep the usable ones with the lowest tickets.

    Converting a house costs far more than reading it, so only ticket holders are converted. If too
    few of them are usable, the source is read again for the next tickets.
    """
    kept: list[Inventory] = []
    skipped: dict[str, str] = {}
    drawn = (-1.0, 0)
    while len(kept) < SAMPLED_HOUSES:
        sources = enumerate(with_progress(_checked_houses(path), "Houses read"))
        tickets = (((chance("house", seed, s.name), order), s) for order, s in sources)
        batch = heapq.nsmallest(2 * SAMPLED_HOUSES, (pair for pair in tickets if pair[0] > drawn))
        for ticket, source in with_progress(batch, "Houses converted"):
            drawn = ticket
            inventory = Inventory(source.load())
            if inventory.obstacle:
                skipped[inventory.house.id] = inventory.obstacle
            else:
                kept.append(inventory)
            if len(kept) == SAMPLED_HOUSES:
                break
        if len(batch) < 2 * SAMPLED_HOUSES:
            break
    if not kept:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(skipped.items())[:3])
        raise UserError(f"{path}: no house can host a cell ({reasons})")
    return Pool(len(kept), kept.__getitem__, skipped)


def _checked_houses(path: Path) -> Iterator[HouseSource]:
    """A malformed house is refused even if it is not drawn."""
    for source in read_houses(path):
        source.check()
        yield source
