"""What the engine is given to do, and what it reports back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from execstate.core.conditions import Conditions
from execstate.core.messages import Ask, Purpose
from execstate.core.store import Trace

if TYPE_CHECKING:
    from execstate.memory import Arm
    from execstate.oracle_plan import Suite

CALLS_PER_TURN = 2
"""The policy's, and the memory's."""


class Job(Protocol):
    """Anything picklable that makes one trace by asking a model.

    A job is started over after an interruption and given the replies it already had, so the same
    replies must lead it to the same requests. Many jobs take turns on one thread, switching only
    inside ``ask``.
    """

    @property
    def name(self) -> str:
        """Its trace file, relative to the run folder: see ``store.trace_name``."""

    @property
    def label(self) -> str:
        """The arm's name, or whatever else its costs are added up under."""

    @property
    def max_calls(self) -> int:
        """About how many calls it makes if it goes badly. Its share of a cap is sized by this."""

    def run(self, ask: Ask) -> Trace:
        """Do the job. If ``ask`` raises ``ProviderFault``, return a trace whose record has
        ``"end": "error"`` and the cause as ``"error"``, and the next invocation will try again.
        """

    def in_captions(self) -> "Job":
        """The same job with captions for frames, so that ``builtin`` can stand in on a dry run."""


def follows_a_script(job: Job) -> bool:
    """Whether the job says that no reply changes what its robot does. See `agent.ahead`."""
    return bool(getattr(job, "follows_a_script", False))


def size_of(job: Job, purpose: Purpose) -> float:
    """What its calls of this purpose are in proportion to, among the jobs of its arm.

    A job may say so in ``call_sizes``.
    """
    sizes: Mapping[Purpose, float] | None = getattr(job, "call_sizes", None)
    return sizes[purpose] if sizes else job.max_calls


class CallKey(NamedTuple):
    """Which call of a job. It does not depend on the order of the job's different requests."""

    repeat: int
    """How often the job has made this very request before. Each time gets a new sample."""
    request: str
    """The request's hash."""


def cell_of(job_name: str) -> str:
    """The folder of a job's trace. Jobs of one cell that make the same request share its reply."""
    return job_name.rpartition("/")[0]


@dataclass(frozen=True)
class JobGroup:
    """Jobs that are compared with each other. Their traces appear together or not at all."""

    name: str
    """Decides its shard. It should stay the same when arms are added."""
    jobs: Sequence[Job]
    shared: object = None
    """A large object that its jobs hold, such as their house. Groups that share one are kept on
    one worker where possible, which is sent it only once."""

    @property
    def max_calls(self) -> int:
        return sum(job.max_calls for job in self.jobs)


Batch = JobGroup
"""Another public name for `JobGroup`. In the code, "batch" always means a provider's batch API."""


@dataclass(frozen=True)
class Work:
    """An experiment as the engine takes it: its jobs, and what their results depend on."""

    kind: str
    """The command, such as ``run``. A folder holds one kind of work."""
    groups: Sequence[JobGroup]
    """In the order to do them, which matters if a cap stops the run."""
    conditions: Conditions
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Further settings that results depend on, as JSON values. These, the conditions and the
    model's options cannot change within a folder, and they name the default folder."""
    suite: "Suite | None" = None
    """Stored in the folder. Later invocations may add cells, but not alter them."""
    arms: "Sequence[Arm]" = ()
    """Stored and guarded likewise."""
    redo: Sequence[str] = ()
    """Arms that may have changed, in which case their traces are made anew."""
    unit: str = "episodes"
    """What the progress line calls the jobs."""
    origin: str = ""
    """Names the input, such as a file of houses: other input gets another default folder."""


@dataclass(frozen=True)
class RunOutcome:
    """How far the engine got with some work, and what that cost."""

    folder: Path
    total: int
    """The jobs that were asked for, of this shard."""
    finished: int
    """Those with a trace that does not end in ``error``, from any invocation."""
    errors: int
    calls: int
    """Replies from a hosted model in this invocation."""
    cost: float | None
    """US dollars, over all invocations; None if the model has no price."""
    unconfirmed_cost: float
    """The most that calls whose replies never arrived may have cost besides."""
    capped: bool
    """The cost cap stopped the run."""
    pending: int = 0
    """Requests that wait for their answers in the folder of ``--exchange``."""

    @property
    def complete(self) -> bool:
        return self.finished == self.total
