"""Runs a fork's work. A second model has a folder of its own, and a part of the one cap."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from execstate.core import store
from execstate.core.errors import UserError
from execstate.core.progress import dollars, say
from execstate.experiments.forks.settings import ForkSettings
from execstate.runs import Estimate, Outcome, Work, cost_report, estimate, execute
from execstate.runs.folder import review, still_to_do
from execstate.runs.manifest import Manifest

_MODELS = "models"


class Share(NamedTuple):
    """One model's part of the work. Its settings name its folder."""

    work: Work
    settings: ForkSettings


def other_folder(fork: Path, model: str) -> Path:
    return fork / _MODELS / store.safe_name(model)


def estimate_shares(shares: Sequence[Share]) -> list[Estimate]:
    return [estimate(*share) for share in shares]


def execute_shares(fork: Path, shares: Sequence[Share]) -> list[Outcome]:
    if len(shares) == 1:
        return [_execute(fork, shares[0])]
    own, other = shares
    review(fork, own.work, Manifest.of(*own))
    try:
        (fork / _MODELS).mkdir(parents=True, exist_ok=True)
        # Two processes, each at another model, would both think the rest of the cap was theirs.
        with FileLock(fork / _MODELS / ".lock", blocking=False):
            return _execute_both(fork, own, other)
    except Timeout:
        raise UserError(f"{fork} is in use by another execstate process") from None
    except OSError as error:
        raise UserError(f"{error.filename or fork}: {error.strerror}") from error


def _execute_both(fork: Path, own: Share, other: Share) -> list[Outcome]:
    held_back = 0.0
    if (cap := own.settings.max_cost) is not None:
        # Controls alone prove nothing, so they must leave the other model enough to match them.
        first, second = (part.total.cost or 0.0 for part in estimate_shares([own, other]))
        left = max(0.0, cap - sum(map(_spent, _folders(fork))))
        held_back = left * second / (first + second) if second else 0.0
        say(
            f"The two models share --max-cost {cap:g}, so each is shown a lower cap: "
            f"{dollars(held_back)} is kept for {other.settings.model}."
        )
    outcomes = [_execute(fork, own, held_back)]
    uncontrolled = {batch.name for batch in still_to_do(fork, list(own.work.batches))}
    batches = [batch for batch in other.work.batches if batch.name not in uncontrolled]
    if batches:
        outcomes.append(_execute(fork, Share(replace(other.work, batches=batches), other.settings)))
        for path in store.trace_paths(outcomes[-1].folder):
            trace = store.read_trace(path)
            # Its calls are on the other folder's bill.
            del trace.summary["usage"]
            copy = fork / path.relative_to(outcomes[-1].folder)
            store.write_atomically(copy, trace.to_bytes(), durable=False)
    return outcomes


def _execute(fork: Path, share: Share, held_back: float = 0.0) -> Outcome:
    work, settings = share
    if settings.max_cost is not None:
        beside = sum(_spent(folder) for folder in _folders(fork) if folder != settings.out)
        cap = max(0.0, settings.max_cost - beside - held_back)
        settings = settings.model_copy(update={"max_cost": cap})
    return execute(work, settings)


def _folders(fork: Path) -> list[Path]:
    return [path for path in (fork, *fork.glob(f"{_MODELS}/*")) if (path / store.MANIFEST).exists()]


def _spent(folder: Path) -> float:
    costs = cost_report(folder)
    return (costs.paid or 0.0) + costs.unconfirmed
