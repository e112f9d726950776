"""The journal: every paid reply, on disk before anything is done with it.

Each start appends to a file of its own. A call leaves a ``sent`` line with its worst-case cost,
and then a ``reply`` line, or a ``refused`` line if it certainly cost nothing.
"""

import asyncio
import os
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import orjson

from execstate.core.messages import Reply
from execstate.core.store import Json, sync_folder
from execstate.models import Pricing
from execstate.runs.worker import CallKey

JOURNAL = "journal"


class Journal:
    def __init__(self, run: Path, shard: str) -> None:
        folder = run / JOURNAL
        folder.mkdir(exist_ok=True)
        # The shard's lock is held, so nobody else is choosing among these names.
        stem = shard.replace("/", "-of-")
        earlier = [int(path.suffixes[0][1:]) for path in folder.glob(f"{stem}.[0-9]*.jsonl")]
        self._file = (folder / f"{stem}.{max(earlier, default=0) + 1:04}.jsonl").open("xb")
        sync_folder(folder)
        sync_folder(run)
        self._attempts = 0
        self._lines: list[bytes] = []
        self._next_commit: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._failure: OSError | None = None

    async def sent(self, worst_case: float | None) -> int:
        """Note a call that is about to go out, and return its number."""
        self._attempts += 1
        attempt = self._attempts
        if worst_case:
            await self._append({"sent": attempt, "worst_case": worst_case})
        return attempt

    async def refused(self, attempt: int) -> None:
        await self._append({"refused": attempt})

    async def replied(self, attempt: int, job: str, key: CallKey, reply: Reply) -> None:
        call, request = key
        entry = {"reply": attempt, "job": job, "call": call, "request": request}
        await self._append(entry | asdict(reply))

    def close(self) -> None:
        with suppress(OSError):  # A failed write has been reported, and would only fail again.
            self._file.close()

    async def _append(self, entry: Json) -> None:
        """Return once the entry is durable. Entries that arrive during one fsync share the next."""
        self._lines.append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
        self._next_commit = self._next_commit or asyncio.create_task(self._commit())
        await asyncio.shield(self._next_commit)

    async def _commit(self) -> None:
        async with self._writing:
            lines, self._lines, self._next_commit = self._lines, [], None
            await asyncio.to_thread(self._write, b"".join(lines))

    def _write(self, data: bytes) -> None:
        # After a failure the file may end in half a line, and an fsync can no longer be trusted.
        if self._failure:
            raise self._failure
        try:
            self._file.write(data)
            self._file.flush()
            os.fsync(self._file.fileno())
        except OSError as error:
            self._failure = error
            raise


@dataclass
class History:
    """What earlier invocations left in the journal."""

    replies: dict[str, dict[CallKey, Reply]] = field(default_factory=lambda: defaultdict(dict))
    """For the jobs that are still to do."""
    calls: int = 0
    cost: float = 0.0
    unconfirmed: float = 0.0
    """The worst case of calls that went out and were never heard of again."""
    charged: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Both of those, by shard."""
    served_by: Counter[str] = field(default_factory=Counter)
    settled_calls: int = 0
    settled_cost: float = 0.0
    """The calls and cost of the jobs that are not to do again."""


def read_history(run: Path, wanted: Container[str], pricing: Pricing) -> History:
    history = History()
    for path in sorted((run / JOURNAL).glob("*.jsonl")):
        shard = path.name.partition(".")[0].replace("-of-", "/")
        unheard: dict[int, float] = {}
        for entry in _entries(path):
            if "sent" in entry:
                unheard[entry["sent"]] = entry["worst_case"]
            elif "refused" in entry:
                unheard.pop(entry["refused"], None)
            else:
                attempt, job = entry.pop("reply"), entry.pop("job")
                key = entry.pop("call"), entry.pop("request")
                reply = Reply(**entry)
                cost = reply.cost
                if cost is None and reply.input_tokens:  # The price may have been given since.
                    cost = pricing.cost(reply.input_tokens, reply.output_tokens)
                if cost is not None:
                    unheard.pop(attempt, None)
                    history.cost += cost
                    history.charged[shard] += cost
                history.calls += 1
                history.served_by[reply.served_by] += 1
                if job in wanted:
                    history.replies[job].setdefault(key, reply)
                elif cost is not None:
                    history.settled_calls += 1
                    history.settled_cost += cost
        history.unconfirmed += sum(unheard.values())
        history.charged[shard] += sum(unheard.values())
    return history


def holds_a_reply(run: Path) -> bool:
    paths = (run / JOURNAL).glob("*.jsonl")
    return any("reply" in entry for path in paths for entry in _entries(path))


def _entries(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        for line in file:
            # A crash tears only lines that were not yet durable, and so never acted on.
            with suppress(orjson.JSONDecodeError):
                yield orjson.loads(line)
