"""Reading the journal back: what was paid, what is still open, and whether anything is lost."""

import codecs
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from execstate.core.errors import UserError
from execstate.core.messages import Reply
from execstate.core.store import MANIFEST, Json, read_lines, trace_paths
from execstate.models import Pricing
from execstate.runs.folder.journal import (
    FILE_STEM,
    JOURNAL,
    RECEIPTS,
    CallId,
    CallPlace,
    Receipt,
    rates,
)
from execstate.runs.settings import ROLES, EngineSettings, Role
from execstate.runs.tally import ModelTally
from execstate.runs.work import CallKey, cell_of

_REPLY = TypeAdapter(Reply)
_PLACE = TypeAdapter(tuple[str, int, str, bool])
_RECEIPT = TypeAdapter(Receipt)
_ROUNDING = 1e-6


@dataclass
class BatchJob:
    """A job at a provider's batch API, from the moment that it is meant to be submitted."""

    label: str
    calls: dict[str, CallPlace]
    """Those whose results are not in the journal."""
    count: int
    since: float
    role: Role
    schemas: dict[str, Json]
    """By id, if this is a trial job, whose replies are checked before any other is submitted."""
    shard: str = ""
    id: str | None = None


@dataclass
class History:
    """What earlier starts left in the journal, at today's prices."""

    replies: dict[str, dict[CallKey, Reply]] = field(default_factory=lambda: defaultdict(dict))
    """For the jobs that are still to do."""
    by_cell: dict[str, dict[str, Reply]] = field(default_factory=lambda: defaultdict(dict))
    """For their cells, whichever arm asked, by the request's hash."""
    begun: set[str] = field(default_factory=set)
    """The jobs still to do that have a reply, or have asked for one in a file."""
    models: dict[Role, ModelTally] = field(default_factory=lambda: defaultdict(ModelTally))
    calls_of: Counter[str] = field(default_factory=Counter)
    """Replies, by job."""
    cost: float = 0.0
    unconfirmed: float = 0.0
    """The worst case of calls whose answers have not come, and what lost entries cost."""
    charged: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Both of those, by shard."""
    settled_calls: int = 0
    settled_cost: float = 0.0
    """The calls and cost of the jobs that are not to do again."""
    recorded_cost: float = 0.0
    """``cost`` at the prices of the time."""
    batch_jobs: dict[str, BatchJob] = field(default_factory=dict)
    """Those that have not been collected, by label."""
    exchanged: dict[str, CallPlace] = field(default_factory=dict)
    """Every request that was written out for ``--exchange``, by id, in the order of writing."""
    pending: dict[str, str] = field(default_factory=dict)
    """Those of them that have no answer yet, each with the shard that wrote it."""
    pending_costs: dict[str, float] = field(default_factory=dict)
    """Their worst cases, which are part of ``unconfirmed``."""
    damage: dict[str, float] = field(default_factory=dict)
    """What is wrong with the journal, each with the dollars that it is known to hide."""
    accepted: dict[str, float] = field(default_factory=dict)
    """The damage that ``--accept-loss`` has let pass."""

    @property
    def calls(self) -> int:
        return self.calls_of.total()

    @property
    def pending_cost(self) -> float:
        return sum(self.pending_costs.values())

    @property
    def is_repriced(self) -> bool:
        return abs(self.cost - self.recorded_cost) > _ROUNDING * self.cost


def read_history(run: Path, settings: EngineSettings, wanted: Iterable[str] = ()) -> History:
    """The replies themselves are kept only for the ``wanted`` jobs."""
    reader = _Reader(settings, set(wanted))
    history = reader.history
    # Receipts first, since another shard may be adding to its file.
    receipts = {path.stem: _receipt(path) for path in (run / RECEIPTS).glob("[0-9]*.json")}
    files = {path: path.read_bytes() for path in (run / JOURNAL).glob("[!.]*")}
    own = {
        p: data for p, data in files.items() if p.suffix == ".jsonl" and FILE_STEM.fullmatch(p.stem)
    }
    seen: set[bytes] = set()
    for path in sorted(own):
        is_copy = own[path] in seen and path.stem not in receipts
        if not is_copy:
            reader.read(path, own[path], receipts.pop(path.stem, Receipt()))
        seen.add(own[path])
    for path in sorted(files.keys() - own.keys()):
        if not any(data.startswith(files[path]) for data in own.values()):
            history.damage[f"{JOURNAL}/{path.name} is neither a journal file nor a copy of one"] = 0
    for stem, receipt in sorted(receipts.items()):
        if receipt.entries and FILE_STEM.fullmatch(stem):
            history.damage[f"{JOURNAL}/{stem}.jsonl is missing"] = receipt.dollars
    if not (run / RECEIPTS).exists() and settings.is_hosted and (run / MANIFEST).exists():
        hidden = _cost_of_traces(run) - max(history.cost, history.recorded_cost)
        if hidden > _ROUNDING:
            history.damage[f"{JOURNAL}/ lacks calls that the traces hold"] = hidden
    return reader.finish()


def holds_a_call(run: Path) -> bool:
    """Whether anything has been bought, or may still arrive."""
    history = read_history(run, EngineSettings())
    return bool(history.calls or history.batch_jobs or history.pending or history.damage)


class _Reader:
    def __init__(self, settings: EngineSettings, wanted: set[str]) -> None:
        self.history = History()
        self._wanted = wanted
        self._cells = set(map(cell_of, wanted))
        self._pricings = {role: Pricing(settings.for_role(role)) for role in ROLES}
        self._rates_now = {role: rates(settings.for_role(role)) for role in ROLES}
        self._rates_then = self._rates_now
        self._stem = self._shard = ""
        self._numbers_are_repeats = False
        self._unconfirmed: dict[object, tuple[str, float]] = {}
        """The shard and the worst case of each call whose cost is not known."""
        self._batch_job_of: dict[str, BatchJob] = {}

    def read(self, path: Path, data: bytes, receipt: Receipt) -> None:
        self._stem, self._shard = path.stem, path.name.partition(".")[0].replace("-of-", "/")
        self._rates_then = {role: rate | {"given": False} for role, rate in self._rates_now.items()}
        self._numbers_are_repeats = False
        name, found, faults = f"{JOURNAL}/{path.name}", Receipt(), []
        lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                entry = orjson.loads(line)
                self._take(entry)
            except orjson.JSONDecodeError:
                # A crash tears only what was not yet durable, and so never acted on.
                if number < len(lines) and b"\0" not in line:
                    faults.append(f"{name}, line {number}: not one JSON object on one line")
            except (LookupError, TypeError, ValueError, AttributeError):
                faults.append(f"{name}, line {number}: not an entry as execstate writes them")
            else:
                if found.entries < receipt.entries:
                    found.add(entry)
        hidden = max(0.0, receipt.dollars - found.dollars)
        if found.entries < receipt.entries:
            faults.append(f"{name} is cut short: it had {receipt.entries:,} entries")
        elif found.tokens != receipt.tokens or hidden > _ROUNDING:
            faults.append(f"{name} has been edited: its tokens or costs have changed")
        if faults:
            self.history.damage[faults[0]] = hidden

    def finish(self) -> History:
        history = self.history
        asked = {*history.replies, *(history.exchanged[id].job for id in history.pending)}
        history.begun = asked & self._wanted
        history.pending_costs = {id: self._unconfirmed[id][1] for id in history.pending}
        lost = [("", sum((history.accepted | history.damage).values()))]
        for shard, dollars in (*self._unconfirmed.values(), *lost):
            history.unconfirmed += dollars
            history.charged[shard] += dollars
        return history

    def _take(self, entry: Json) -> None:
        history = self.history
        if "reply" in entry:
            self._reply(entry)
        elif "sent" in entry:
            self._reserve(entry["sent"], entry["worst_case"], _role(entry.get("writer")))
        elif "refused" in entry:
            self._close(entry["refused"], is_settled=True)
        elif "exchanged" in entry:
            for id, fields in entry["exchanged"].items():
                history.exchanged[id] = place = self._place(fields)
                history.pending[id] = self._shard
                self._reserve(id, entry["worst_cases"][id], place.role)
        elif "submitting" in entry:
            self._batch_job(entry)
        elif "submitted" in entry:
            history.batch_jobs[entry["submitted"]].id = str(entry["id"])
        elif "collected" in entry:
            del history.batch_jobs[entry["collected"]]
        elif "accepted" in entry:
            history.accepted |= {text: _amount(lost) for text, lost in entry["accepted"].items()}
        else:
            self._numbers_are_repeats = "format" in entry
            self._rates_then = {
                role: {key: rate[key] for key in ("input", "output", "given")}
                for role, rate in zip(ROLES, entry["rates"], strict=True)
            }

    def _batch_job(self, entry: Json) -> None:
        calls = {id: self._place(fields) for id, fields in entry["calls"].items()}
        label, since, role = entry["submitting"], float(entry["since"]), _role(entry["writer"])
        job = BatchJob(label, calls, len(calls), since, role, entry.get("schemas", {}), self._shard)
        self.history.batch_jobs[label] = job
        for id, worst_case in zip(calls, entry["worst_cases"], strict=True):
            self._reserve(id, worst_case, role)
            self._batch_job_of[id] = job

    def _reply(self, entry: Json) -> None:
        history = self.history
        job, key, role = self._place(
            [entry["job"], entry["call"], entry["request"], entry.get("writer", False)]
        )
        reply = _REPLY.validate_python(entry)
        recorded = _amount(entry["cost"] or 0)
        _amount(min(entry["input_tokens"], entry["output_tokens"]))
        if reply.cost is None or self._may_be_corrected(role):
            corrected = self._pricings[role].cost_of(reply)
            reply = reply if corrected is None else replace(reply, cost=corrected)
        self._close(entry["reply"], is_settled=reply.cost is not None)
        history.recorded_cost += recorded
        history.cost += reply.cost or 0.0
        history.charged[self._shard] += reply.cost or 0.0
        if entry.get("failed"):
            return
        history.calls_of[job] += 1
        history.models[role].add(reply)
        if cell_of(job) in self._cells:
            history.by_cell[cell_of(job)].setdefault(key.request, reply)
        if job in self._wanted:
            history.replies[job].setdefault(key, reply)
        elif reply.cost is not None:
            history.settled_calls += 1
            history.settled_cost += reply.cost

    def _place(self, fields: object) -> CallPlace:
        job, number, request, is_writers = _PLACE.validate_python(fields)
        if not self._numbers_are_repeats:  # Those jobs made their calls one after the other.
            known = self.history.replies.get(job, {})
            number = next(n for n in count() if (n, request) not in known)
        return CallPlace(job, CallKey(number, request), _role(is_writers))

    def _may_be_corrected(self, role: Role) -> bool:
        """A list price was right in its day. One that the user gave may have been a mistake."""
        return bool(self._rates_now[role]["given"] or self._rates_then[role]["given"])

    def _reserve(self, id: CallId, worst_case: float, role: Role) -> None:
        then, now = self._rates_then[role], self._rates_now[role]
        ratios = [now[key] / then[key] for key in ("input", "output") if now[key] and then[key]]
        scale = max(ratios, default=1) if self._may_be_corrected(role) else 1
        self._unconfirmed[self._key(id)] = self._shard, scale * _amount(worst_case)

    def _close(self, id: CallId, *, is_settled: bool) -> None:
        if is_settled:
            self._unconfirmed.pop(self._key(id), None)
        if isinstance(id, str):
            self.history.pending.pop(id, None)
            if job := self._batch_job_of.pop(id, None):
                del job.calls[id]

    def _key(self, id: CallId) -> object:
        return id if isinstance(id, str) else (self._stem, id)


def _role(is_writers: object) -> Role:
    return "writer" if is_writers else "model"


def _amount(value: float) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(value)
    return value


def _receipt(path: Path) -> Receipt:
    """It is empty until the first entry is durable."""
    with suppress(ValueError):
        return _RECEIPT.validate_json(path.read_bytes())
    return Receipt()


def _cost_of_traces(run: Path) -> float:
    total = 0.0
    for path in trace_paths(run):
        with suppress(UserError):  # A damaged trace is made anew.
            total += sum(u["cost"] or 0 for u in read_lines(path, 2)[1].get("usage", {}).values())
    return total
