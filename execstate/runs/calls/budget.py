"""The cost cap. A call goes out only if its worst case fits in what is left, so the cap holds."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Mapping

from execstate.runs.folder.history import History
from execstate.runs.tasks import OrderlyStop

MARGIN = 1.25
"""How much more than an estimate is allowed for."""


class CapReached(OrderlyStop):
    pass


class Budget:
    def __init__(self, cap: float | None, shard: str, history: History) -> None:
        self._cap, self._shard = cap, shard
        self._charged_before = defaultdict(float, history.charged)
        self._pending_before = {
            id: (by, history.pending_costs[id]) for id, by in history.pending.items()
        }
        self._pending: dict[str, float] = {}
        self.left = self._allowance()
        """What may still be spent. Reservations are not taken off it."""
        self.cost = history.cost
        self._unknown = round(history.unconfirmed - history.pending_cost, 12)
        self.largest_reservation = 0.0
        self.charged_to = defaultdict[str, float](float)
        """By job. Earlier starts count for the jobs that are still to do."""
        for job, replies in history.replies.items():
            self.charged_to[job] = sum(reply.cost or 0.0 for reply in replies.values())
        self._reserved = 0.0
        self._reservations = 0
        self._overrun = 1.0
        self._queue = asyncio.Lock()
        self._call_ended = asyncio.Event()

    @property
    def unconfirmed(self) -> float:
        """The worst case of the calls whose cost is not known, and of those still pending."""
        earlier = sum(worst_case for _, worst_case in self._pending_before.values())
        return self._unknown + earlier + sum(self._pending.values())

    def try_reserve(self, worst_case: float) -> float | None:
        """Set a call's worst case aside, and return that amount. None if it does not fit now."""
        amount = worst_case * self._overrun
        if self._reserved + amount > self.left:
            return None
        self.largest_reservation = max(self.largest_reservation, amount)
        self._reserved += amount
        self._reservations += 1
        return amount

    async def reserve(self, worst_case: float) -> float:
        """As `try_reserve`, but wait for the calls in flight to cost less than their worst case."""
        async with self._queue:
            while (amount := self.try_reserve(worst_case)) is None:
                if not self._reservations:
                    raise CapReached
                self._call_ended.clear()
                await self._call_ended.wait()
            return amount

    def settle(self, job: str, reserved: float, cost: float | None) -> None:
        """End a reservation. A cost of None is unknown, and counts as all that was reserved."""
        self._release(reserved)
        self._charge(job, reserved, cost)

    def leave_pending(self, id: str, reserved: float) -> None:
        """End the reservation of a request in a file. It counts as spent until it is answered."""
        self._release(reserved)
        self._pending[id] = reserved
        self.left -= reserved

    def settle_pending(self, id: str, job: str, cost: float | None) -> None:
        """Charge a request in a file its cost in place of its worst case."""
        if id in self._pending:
            reserved = self._pending.pop(id)
            self.left += reserved
        else:  # The cap or the shards may have changed since, so not all of it need come back.
            shard, reserved = self._pending_before.pop(id)
            before = self._allowance()
            self._charged_before[shard] -= reserved
            self.left += 0.0 if self._cap is None else self._allowance() - before
        self._charge(job, reserved, cost)

    def _allowance(self) -> float:
        if self._cap is None:
            return math.inf
        return shard_allowance(self._cap, self._shard, self._charged_before)

    def _release(self, reserved: float) -> None:
        self._reservations -= 1
        self._reserved = self._reserved - reserved if self._reservations else 0.0
        self._call_ended.set()

    def _charge(self, job: str, reserved: float, cost: float | None) -> None:
        if cost is None:
            self._unknown += reserved
            cost = reserved
        else:
            self.cost += cost
        if cost > reserved > 0:  # This model counts more tokens than the worst case allows for.
            self._overrun = self._overrun * MARGIN * cost / reserved
        self.left -= cost
        self.charged_to[job] += cost


def shard_allowance(cap: float, shard: str, charged: Mapping[str, float]) -> float:
    """What this shard may still spend, such that all shards together keep within the cap.

    Each has an equal share. What was spent under another division comes out of them all.
    """
    count = int(shard.partition("/")[2])
    unspent = {
        name: max(0.0, cap / count - charged.get(name, 0.0))
        for name in (f"{index + 1}/{count}" for index in range(count))
    }
    left = max(0.0, cap - sum(charged.values()))
    return unspent[shard] and unspent[shard] * min(1.0, left / sum(unspent.values()))
