"""Checks that a memory arm can be trusted in a run, by playing it with the built-in model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple
from uuid import uuid4

import orjson
from pydantic import BaseModel, ValidationError

from execstate.agent.loop import Rollout
from execstate.agent.policy import Decision
from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError, describe_crash, explain
from execstate.core.store import Json
from execstate.memory import Arm, Memory
from execstate.memory.arms import parse_arm
from execstate.memory.state import stored_state
from execstate.models import builtin
from execstate.oracle_plan import Suite, build_suite

_CARRIES_STATE = (
    "carries state between episodes, or draws unseeded random numbers: the same episode, run "
    "again, differed at turn {turn}. Keep all state in fields, not in globals or class variables"
)
_NOT_RESTORED = (
    "cannot be restored: rebuilt from its stored fields, it behaved differently at turn {turn}. "
    "Keep all state in fields, not in private attributes, and give frames the type Frame"
)
_NOT_STORED = "cannot be restored: its fields do not survive being stored as JSON ({cause})"
_SET_ORDER = (
    "depends on the order of the set {field}, which differs from one process to the next, so a "
    "resumed run would pay for its calls again. Go through it as sorted(...)"
)
_READ_WRITES = (
    "changes its fields in read(), so a fork or a second question would meet another memory. "
    "Change them only in write()"
)


class ArmFault(NamedTuple):
    text: str
    """A sentence that follows the arm's name."""
    spoils_a_run: bool = False
    """A run would give wrong figures, or buy its calls again when it resumes."""


class _Found(Exception):
    """Ends a check at its first fault. It takes the fields of an `ArmFault`."""


def check_arm(arm: Arm | str) -> list[str]:
    """What is wrong with an arm, as sentences that follow its name. No paid call is made.

    It plays four cells several times, and looks for these faults:

    - State that is carried between episodes, or randomness with no seed. Results would then depend
      on the order of the episodes.
    - A field that changes when it is stored and restored. A fork would start from another memory.
    - A ``read`` that changes a field. The read phase asks one memory several questions.
    - A loop over a set without ``sorted``. A resumed run would ask in another order, and pay again.

    It cannot find a fault in code that those episodes never reach.
    """
    arm = parse_arm(arm) if isinstance(arm, str) else arm
    return [fault.text for fault in find_faults(arm, Conditions())]


def find_faults(arm: Arm, conditions: Conditions) -> list[ArmFault]:
    """Checks the memory alone, under our policy and prompts, and with captions for `builtin`."""
    arm = replace(arm, policy=None, wrappers=(), prompts={})
    suite = build_suite(["restore", "resume"], cells=2)
    faults, sets = [], dict[str, None]()
    for check in (_is_isolated, _is_restorable, _ignores_set_order):
        try:
            check(_Trial(_loaded_afresh(arm), suite, conditions.observing("captions"), sets))
        except _Found as found:
            faults.append(ArmFault(*found.args))
        except Exception as error:
            faults.append(ArmFault(f"failed: {describe_crash(error)}"))
    return list(dict.fromkeys(faults))


def _loaded_afresh(arm: Arm) -> Arm:
    """Modules are cached by their text, and one that was used may already hold old state."""
    return arm if arm.source is None else replace(arm, source=f"{arm.source}\n# {uuid4()}\n")


@dataclass(frozen=True)
class _Trial:
    arm: Arm
    suite: Suite
    conditions: Conditions
    sets: dict[str, None]
    """The fields that have held a set."""

    def play(self, cell: Cell, restoring: bool = False, reverse: str = "") -> list[Json]:
        """Each turn's stored memory and requests.

        Sets are iterated in sorted order, or in the reverse order in the field named ``reverse``.
        """
        house = self.suite.houses[cell.house]
        rollout = Rollout(
            house,
            cell,
            self.arm,
            seed=0,
            model="builtin",
            conditions=self.conditions,
            ask=builtin.answer,
        )

        def choose() -> Decision:
            stored = _stored(rollout.memory)
            if restoring:
                rollout.memory = _restored(rollout.memory, stored)
            for name, value in vars(rollout.memory).items():
                vars(rollout.memory)[name] = self._with_ordered_sets(value, name, name == reverse)
            shown = rollout.read()
            if restoring and _stored(rollout.memory) != stored:
                raise _Found(_READ_WRITES)
            return rollout.decide(shown, told=False)

        rollout.play(choose)
        return [
            {"memory": turn["memory"], "requests": [call["request"] for call in turn["calls"]]}
            for turn in rollout.trace().turns
        ]

    def _with_ordered_sets(self, value: Any, name: str, reverse: bool) -> Any:
        """A set's own order depends on the hash seed, and the check's result must not."""
        if isinstance(value, set | frozenset):
            self.sets[name] = None
            kind = set if isinstance(value, set) else frozenset
            order = {
                "__iter__": lambda s: iter(sorted(kind.__iter__(s), key=repr, reverse=reverse))
            }
            return type(kind.__name__, (kind,), order)(value)
        inner: Any = vars(value) if isinstance(value, BaseModel) else value
        if isinstance(inner, dict):
            inner.update({k: self._with_ordered_sets(v, name, reverse) for k, v in inner.items()})
        elif isinstance(inner, list):
            inner[:] = [self._with_ordered_sets(item, name, reverse) for item in inner]
        return value


def _is_isolated(trial: _Trial) -> None:
    first = [trial.play(cell) for cell in trial.suite.cells]
    for cell, turns in zip(trial.suite.cells, first, strict=True):
        for turn in _differences(turns, trial.play(cell)):
            raise _Found(_CARRIES_STATE.format(turn=turn), True)


def _is_restorable(trial: _Trial) -> None:
    for cell in trial.suite.cells:
        turns = trial.play(cell)
        if turns != trial.play(cell):
            return  # It does not repeat itself, which the other check reports.
        try:
            restored = trial.play(cell, restoring=True)
        except (TypeError, AttributeError, KeyError, UserError) as error:
            raise _Found(_NOT_STORED.format(cause=describe_crash(error))) from error
        for turn in _differences(turns, restored):
            raise _Found(_NOT_RESTORED.format(turn=turn))


def _ignores_set_order(trial: _Trial) -> None:
    for cell in trial.suite.cells if trial.sets else ():
        turns = trial.play(cell)
        for name in list(trial.sets):
            if turns != trial.play(cell, reverse=name) and turns == trial.play(cell):
                raise _Found(_SET_ORDER.format(field=name), True)


def _differences(one: list[Json], other: list[Json]) -> Iterator[int]:
    return (turn for turn, (a, b) in enumerate(zip_longest(one, other), 1) if a != b)


def _stored(memory: Memory) -> bytes:
    try:
        return orjson.dumps(stored_state(memory))
    except (UserError, orjson.JSONEncodeError) as error:
        raise _Found(_NOT_STORED.format(cause=error)) from error


def _restored(memory: Memory, stored: bytes) -> Memory:
    try:
        return type(memory).model_validate(orjson.loads(stored))
    except ValidationError as error:
        is_key = "[key]" in error.errors()[0]["loc"]
        name = error.errors()[0]["loc"][:1]
        cause = (
            f"{name[0]}: JSON keeps a key as text or a number only" if is_key else explain(error)
        )
        raise _Found(_NOT_STORED.format(cause=cause)) from error
