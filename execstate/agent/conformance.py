"""Checks that a memory arm can be trusted in a run, by playing it with the built-in model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from uuid import uuid4

import orjson
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from execstate.agent.loop import Rollout
from execstate.agent.policy import Decision
from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.errors import describe_crash
from execstate.core.store import Json
from execstate.memory import Arm, Memory, parse_arm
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
_READ_WRITES = (
    "changes its fields in read(), so a fork or a second question would meet another memory. "
    "Change them only in write()"
)


class _Fault(Exception):
    pass


def check_arm(arm: Arm | str) -> list[str]:
    """What is wrong with an arm, as sentences that follow its name. No paid call is made."""
    arm = parse_arm(arm) if isinstance(arm, str) else arm
    suite = build_suite(["restore", "resume"], cells=2)
    faults = []
    for check in (_is_isolated, _is_restorable):
        try:
            check(_Trial(_loaded_afresh(arm), suite))
        except _Fault as fault:
            faults.append(str(fault))
        except Exception as error:
            faults.append(f"failed: {describe_crash(error)}")
    return list(dict.fromkeys(faults))


def _loaded_afresh(arm: Arm) -> Arm:
    """Modules are cached by their text, and a used one may already hold what it carries."""
    return arm if arm.source is None else replace(arm, source=f"{arm.source}\n# {uuid4()}\n")


@dataclass(frozen=True)
class _Trial:
    arm: Arm
    suite: Suite

    def play(self, cell: Cell, restoring: bool = False) -> list[Json]:
        """Each turn's stored memory and requests."""
        house = self.suite.houses[cell.house]
        rollout = Rollout(
            house,
            cell,
            self.arm,
            seed=0,
            model="builtin",
            conditions=Conditions(),
            ask=builtin.answer,
        )

        def choose() -> Decision:
            stored = _stored(rollout.memory)
            if restoring:
                rollout.memory = _restored(rollout.memory, stored)
            shown = rollout.read()
            if _stored(rollout.memory) != stored:
                raise _Fault(_READ_WRITES)
            return rollout.decide(shown, told=False)

        rollout.play(choose)
        return [
            {"memory": turn["memory"], "requests": [call["request"] for call in turn["calls"]]}
            for turn in rollout.trace().turns
        ]


def _is_isolated(trial: _Trial) -> None:
    first = [trial.play(cell) for cell in trial.suite.cells]
    for cell, turns in zip(trial.suite.cells, first, strict=True):
        for turn in _differences(turns, trial.play(cell)):
            raise _Fault(_CARRIES_STATE.format(turn=turn))


def _is_restorable(trial: _Trial) -> None:
    for cell in trial.suite.cells:
        turns = trial.play(cell)
        if turns != trial.play(cell):
            return  # It does not repeat itself, which the other check reports.
        try:
            restored = trial.play(cell, restoring=True)
        except (TypeError, AttributeError, KeyError) as error:
            raise _Fault(_NOT_STORED.format(cause=describe_crash(error))) from error
        for turn in _differences(turns, restored):
            raise _Fault(_NOT_RESTORED.format(turn=turn))


def _differences(one: list[Json], other: list[Json]) -> Iterator[int]:
    return (turn for turn, (a, b) in enumerate(zip_longest(one, other), 1) if a != b)


def _stored(memory: Memory) -> bytes:
    try:
        return orjson.dumps(memory.model_dump(mode="json"))
    except (PydanticSerializationError, orjson.JSONEncodeError) as error:
        raise _Fault(_NOT_STORED.format(cause=error)) from error


def _restored(memory: Memory, stored: bytes) -> Memory:
    try:
        return type(memory).model_validate(orjson.loads(stored))
    except ValidationError as error:
        raise _Fault(_NOT_STORED.format(cause=error.errors()[0]["msg"])) from error
