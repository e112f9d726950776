"""A run's hosted models, each with its caller. They share one journal and one cap."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from execstate.models import CallFailed, connect, connect_batches
from execstate.runs.calls.answer_files import AnswerFiles
from execstate.runs.calls.batch_jobs import BatchJobs
from execstate.runs.calls.batch_waves import BatchWaves
from execstate.runs.calls.budget import Budget, CapReached
from execstate.runs.calls.caller import Caller
from execstate.runs.calls.file_waves import AnswersPending, FileWaves
from execstate.runs.calls.waves import Waves
from execstate.runs.folder.history import History
from execstate.runs.folder.journal import Journal
from execstate.runs.settings import EngineSettings, Role
from execstate.runs.tally import Tally
from execstate.runs.tasks import Tasks
from execstate.runs.work import JobGroup


@dataclass
class Models:
    settings: EngineSettings
    history: History
    failed_answers: Mapping[str, CallFailed]
    budget: Budget
    tally: Tally
    callers: dict[Role, Caller] = field(default_factory=dict)
    _watched: AnswerFiles | None = None

    @property
    def waves(self) -> list[Waves]:
        return [caller.waves for caller in self.callers.values() if caller.waves]

    @property
    def files(self) -> dict[Role, FileWaves]:
        return {waves.role: waves for waves in self.waves if isinstance(waves, FileWaves)}

    @property
    def pending(self) -> int:
        return sum(len(waves.pending) for waves in self.files.values())

    @property
    def in_flight(self) -> int:
        return sum(caller.throttle.in_flight for caller in self.callers.values())

    def open(self, run: Path, tasks: Tasks, cleanup: AsyncExitStack) -> None:
        """Make the callers. No call is made yet."""
        journal = cleanup.enter_context(closing(Journal(run, self.settings)))
        callers = {}
        for role, model in self.settings.hosted_models().items():
            parts = model, journal, self.budget, tasks, self.tally
            provider = None
            waves: Waves | None = None
            if model.exchange:
                waves = FileWaves(role, *parts, self.history, self.failed_answers)
            else:
                provider = connect(model)
                cleanup.push_async_callback(provider.close)
                if model.batch:
                    api = connect_batches(model)
                    cleanup.push_async_callback(api.close)
                    waves = BatchWaves(role, *parts, BatchJobs(api, model, journal))
            callers[role] = Caller(provider, waves, *parts)
            cleanup.push_async_callback(callers[role].finish_calls)
        self.callers = callers
        if self.settings.exchange and self.settings.exchange_wait:
            folder = self.settings.exchange
            self._watched = AnswerFiles(folder, self.settings, journal, self.history)

    async def send_wave(self, groups: Sequence[JobGroup], tasks: Tasks) -> None:
        """Ask what these groups wait for. Where the cap has no room for all, the first go first."""
        rank = {group.name: index for index, group in enumerate(groups)}
        ready, is_live = [], False
        for waves in self.waves:
            calls = [call for call in waves.waiting if call.group in rank]
            if 0 < len(calls) < self.settings.live_below:
                waves.make_live(calls)
                is_live = True
            else:
                ready += [(rank[call.group], call.place, call, waves) for call in calls]
        for _, _, call, waves in sorted(ready, key=lambda entry: entry[:2]):
            if not waves.add_to_wave(call):
                break
        if sending := [waves for waves in self.waves if waves.next_wave]:
            self.tally.waves += 1
        elif not is_live and not self.pending:
            tasks.stop(CapReached())
        for waves in sending:
            tasks.spawn(waves.send())
        await tasks.until_idle()
        if self.pending and self._watched:
            tasks.spawn(self._take_answers(self._watched))
            await tasks.until_idle()
        elif self.pending:
            tasks.stop(AnswersPending())

    async def _take_answers(self, watched: AnswerFiles) -> None:
        answers = await watched.wait()
        charges = {id: watched.receive(id, answer) for id, answer in answers.items()}
        await watched.journal.commit()
        for id, charge in charges.items():
            self.files[self.history.exchanged[id].role].deliver(id, answers[id], charge)
