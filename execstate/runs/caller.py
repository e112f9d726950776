"""The paying side: one call's way through the throttle, the cap, the retries and the journal."""

import asyncio
from collections import Counter
from collections.abc import Callable
from time import perf_counter

from tenacity import AsyncRetrying, RetryCallState, wait_random_exponential

from execstate.core.errors import UserError
from execstate.core.messages import ProviderFault, Reply, Request
from execstate.core.progress import say
from execstate.models import CallFailed, Fault, Pricing, Provider, key_variables
from execstate.runs.budget import Account, Budget
from execstate.runs.journal import Journal
from execstate.runs.settings import EngineSettings
from execstate.runs.throttle import Throttle
from execstate.runs.worker import CallKey

_BACKOFF = wait_random_exponential(multiplier=0.25, max=60)
_TRIES_BEFORE_ANY_REPLY = {Fault.UNREACHABLE: 3, Fault.BROKEN: 6, Fault.LOST: 6}
"""A server that has never answered is more likely set up wrongly than having a bad minute."""
_FAILURES_IN_A_ROW = 20


class Caller:
    def __init__(
        self,
        provider: Provider,
        settings: EngineSettings,
        journal: Journal,
        budget: Budget,
        stop: Callable[[BaseException], None],
    ) -> None:
        self._provider = provider
        self._settings = settings
        self._pricing = Pricing(settings)
        self._journal = journal
        self._budget = budget
        self._stop = stop
        self._attempts: set[asyncio.Task[Reply]] = set()
        self._failures_in_a_row = 0
        self._faults_told: set[Fault] = set()
        self.throttle = Throttle(settings.concurrency, settings.requests_per_minute)
        self.served_by: Counter[str] = Counter()
        self.replies = 0
        self.faults = 0
        self.cut_short = 0

    async def ask(
        self, job: str, key: CallKey, request: Request, account: Account, *, failed_before: bool
    ) -> Reply | ProviderFault:
        """Get a durable reply, or give up on this call. If all calls are doomed, stop the run."""
        retrying = AsyncRetrying(retry=self._worth_retrying, wait=_BACKOFF)
        try:
            reply: Reply = await retrying(self._try, job, key, request, account)
        except CallFailed as failure:
            # A resumed run begins with the requests that a filter rejected, and must get past them.
            if not (failed_before and failure.fault is Fault.REJECTED):
                self._failures_in_a_row += 1
            if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
                raise self._doomed(
                    failure, f"{_FAILURES_IN_A_ROW} calls in a row failed: "
                ) from None
            if failure.fault is Fault.UNREACHABLE and not self.replies:
                raise self._doomed(failure) from None
            return ProviderFault(str(failure))
        self._failures_in_a_row = 0
        return reply

    async def drain(self) -> None:
        """Let the calls in flight land in the journal."""
        if self._attempts:
            await asyncio.wait(self._attempts)

    def abandon(self) -> None:
        for attempt in self._attempts:
            attempt.cancel()

    def _worth_retrying(self, state: RetryCallState) -> bool:
        failure = state.outcome and state.outcome.exception()
        if not isinstance(failure, CallFailed) or state.attempt_number > self._settings.retries:
            return False
        if not self.replies and failure.fault in _TRIES_BEFORE_ANY_REPLY:
            return state.attempt_number < _TRIES_BEFORE_ANY_REPLY[failure.fault]
        return failure.fault.is_passing

    async def _try(self, job: str, key: CallKey, request: Request, account: Account) -> Reply:
        await self.throttle.acquire()
        try:
            reserved = await self._budget.reserve(self._pricing.worst_case(request) or 0.0)
        except BaseException:
            self.throttle.release()
            raise
        # From here on money is at stake, so stopping the job must not stop the call.
        attempt = asyncio.create_task(self._attempt(job, key, request, account, reserved))
        self._attempts.add(attempt)
        attempt.add_done_callback(self._landed)
        return await asyncio.shield(attempt)

    async def _attempt(
        self, job: str, key: CallKey, request: Request, account: Account, reserved: float
    ) -> Reply:
        cost: float | None = 0.0
        reply = None
        try:
            number = await self._journal.sent(reserved)
            cost = None
            try:
                reply = await self._call(request)
            except CallFailed as failure:
                self._take_note(failure)
                if reserved and not failure.fault.may_be_billed:
                    cost = 0.0
                    await self._journal.refused(number)
                raise
            cost = reply.cost
            await self._journal.replied(number, job, key, reply)
            return reply
        except OSError as error:
            self._stop(error)  # Before the slot is free: another reply could not be kept either.
            raise
        finally:
            self._budget.settle(account, reserved, cost, replied=reply is not None)
            self.throttle.release()

    async def _call(self, request: Request) -> Reply:
        started = perf_counter()
        got = await self._provider.complete(request)
        seconds = round(perf_counter() - started, 4)
        self.throttle.speed_up()
        self.replies += 1
        self.served_by[got.served_by] += 1
        self.cut_short += got.output_tokens >= self._settings.max_output_tokens
        cost = None
        if got.input_tokens:  # A server that counts no tokens has not thereby charged nothing.
            cost = self._pricing.cost(
                got.input_tokens, got.output_tokens, got.cached_tokens, got.served_by
            )
        return Reply(got.text, got.served_by, got.input_tokens, got.output_tokens, cost, seconds)

    def _take_note(self, failure: CallFailed) -> None:
        self.faults += 1
        if failure.fault.is_fatal:
            self._stop(self._doomed(failure))
        elif failure.fault not in self._faults_told:
            self._faults_told.add(failure.fault)
            say(f"First fault of its kind: {failure}")
        if failure.fault in (Fault.BUSY, Fault.TIMEOUT):
            self.throttle.slow_down()
        if failure.fault is Fault.BUSY and failure.delay:
            self.throttle.pause(failure.delay)

    def _landed(self, attempt: "asyncio.Task[Reply]") -> None:
        self._attempts.remove(attempt)
        error = None if attempt.cancelled() else attempt.exception()
        if error and not isinstance(error, CallFailed):
            self._stop(error)

    def _doomed(self, failure: CallFailed, preface: str = "") -> UserError:
        settings = self._settings
        server = f" at {settings.server}" if settings.server else ""
        text = f"{settings.model}{server}: {preface}{failure}"
        if (
            failure.fault is Fault.KEY
            and settings.provider == "openai"
            and not key_variables(settings)
        ):
            text += "; none is sent to this server unless --api-key-env names its variable"
        return UserError(text)
