"""``--exchange``: waves as files, which the user answers between two starts or while one waits."""

import re
import secrets
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from execstate.core.store import write_atomically
from execstate.models import CallFailed, Completion, exchange_line
from execstate.runs.calls.answer_files import REQUESTS_SUFFIX
from execstate.runs.calls.waves import Call, Waves
from execstate.runs.folder.history import History
from execstate.runs.folder.journal import CallPlace, Charge
from execstate.runs.tasks import OrderlyStop, Promise
from execstate.runs.work import cell_of

_WAVE_FILE = re.compile(r"wave-(?P<number>\d+)(?P<part>.*)\.(?P<kind>requests|answers)\.jsonl?")


class AnswersPending(OrderlyStop):
    """No job can go on until the user has answered the newest files."""


@dataclass(eq=False)
class FileWaves(Waves):
    history: History
    failures: Mapping[str, CallFailed]
    """The failed answers that lie in the folder, by id."""

    def __post_init__(self) -> None:
        super().__post_init__()
        assert self.settings.exchange
        self.folder = self.settings.exchange
        self.pending: dict[str, Call] = {}
        """The calls that are in a file and have no answer, by id."""
        self.file: Path | None = None
        self.has_answered = bool(self.history.models[self.role].replies)
        self._number = 0
        self._early: dict[str, Charge] = {}
        """Answers to an earlier start's requests that no job has made again yet."""
        self._ids: dict[object, list[str]] = defaultdict(list)
        """The id of each try at a request."""
        for id, place in self.history.exchanged.items():
            self._ids[_asker(place, is_shared=False)].append(id)
            if not place.key.repeat:
                self._ids[_asker(place, is_shared=True)].append(id)

    async def ask(self, call: Call) -> Charge | None:
        # A failed answer holds for as long as its line is there, or each start would ask again.
        if (id := self._id(call)) in self.failures:
            return Charge(self.failures[id], 0.0)
        # If that line was deleted while a later try is out, only the later one is waited for.
        for tries, later in enumerate(self._ids[_asker(call.place, call.is_shared)]):
            if tries > call.tries and (later in self.history.pending or later in self._early):
                id, call.tries = later, tries
        if id in self._early:
            return self._early.pop(id)
        if id not in self.history.pending:
            return await super().ask(call)
        self.next_wave.append(call)  # Its worst case is reserved already.
        call.charge = Promise(self.tasks)
        return await call.charge.get()

    def deliver(self, id: str, answer: Completion | CallFailed, charge: Charge) -> None:
        """Pass on an answer that came while this start waited, once it is in the journal."""
        self.budget.settle_pending(id, self.history.exchanged[id].job, charge.cost)
        if isinstance(answer, Completion):
            self._note_completion(answer)
        if call := self.pending.pop(id, None):
            call.charge.give(charge)
        else:
            self._early[id] = charge

    async def _send(self, calls: list[Call]) -> None:
        by_id = {self._id(call): call for call in calls}
        new = {id: call for id, call in by_id.items() if id not in self.history.pending}
        self.journal.note(
            {"exchanged": {id: call.place.to_json() for id, call in new.items()}}
            | {"worst_cases": {id: call.reserved for id, call in new.items()}}
        )
        for id, call in new.items():
            self.history.exchanged[id], self.history.pending[id] = call.place, self.settings.shard
            self._unsettled.remove(call)
            self.budget.leave_pending(id, call.reserved)
        await self.journal.commit()
        self.pending |= by_id
        if self.settings.exchange_wait:
            # A request stands in one file only, or whoever watches the folder would pay twice.
            written = self._written_before(by_id.keys() - new.keys())
            self._write({id: call for id, call in by_id.items() if id not in written})
            self.tally.say_once(
                self.folder, f"Writing requests to {self.folder}, and waiting for their answers"
            )
        elif (newest := self._newest_file()).exists() and _ids_in(newest) == by_id.keys():
            self.file = newest
        else:
            self._write(by_id)

    def _write(self, calls: Mapping[str, Call]) -> None:
        if calls:
            self.file = self._newest_file(+1)
            lines = (exchange_line(self.settings, id, call.request) for id, call in calls.items())
            write_atomically(self.file, lines)

    def _written_before(self, ids: set[str]) -> set[str]:
        found: set[str] = set()
        for path in sorted(self.folder.glob(f"*{REQUESTS_SUFFIX}"), reverse=True) if ids else ():
            found |= ids & _ids_in(path)
            if found == ids:
                break
        return found

    def _id(self, call: Call) -> str:
        """A new id is random, so that no other run's answer can ever be taken for this one's."""
        ids = self._ids[_asker(call.place, call.is_shared)]
        while len(ids) <= call.tries:
            ids.append(secrets.token_hex(16))
        return ids[call.tries]

    def _newest_file(self, offset: int = 0) -> Path:
        """Within a start no name is used twice, even if the user deletes the files."""
        shard = self.settings.shard
        part = "" if shard == "1/1" else f".{shard.replace('/', '-of-')}"
        part += ".writer" if self.role == "writer" else ""
        names = filter(None, (_WAVE_FILE.fullmatch(path.name) for path in self.folder.iterdir()))
        numbers = [int(name["number"]) for name in names if name["part"] == part]
        self._number = max([self._number, *numbers]) + offset
        return self.folder / f"wave-{self._number:04}{part}{REQUESTS_SUFFIX}"


def _asker(place: CallPlace, is_shared: bool) -> object:
    """A shared request is the same one, whichever arm of the cell comes to it first."""
    return cell_of(place.job) if is_shared else place.job, place.key


def _ids_in(path: Path) -> set[str]:
    with path.open("rb") as file:
        found = (re.search(rb'"custom_id":"([^"]+)"', line[:200]) for line in file)
        return {id[1].decode() for id in found if id}
