"""Each open step's delay, worked out from how its cell is built.

A fact reaches the camera only through its cues, and the robot's steps do not depend on it until it
is asked. So a twin differs last in the chunk that ends the fact's last cue.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from execstate.core.facts import Cue, Question
from execstate.core.record import Turn
from execstate.envs.world.rules import World


class OpenStep(NamedTuple):
    """As the oracle meets it."""

    turn: int
    cue_turns: tuple[int, ...]
    """The turns in which the robot is at a cue of one of the facts that settle it."""
    delay: int


class OracleWalk:
    """A new world, which the oracle plays to its end."""

    def __init__(self, world: World) -> None:
        assert world.facts
        self.world, self.facts = world, world.facts
        while not world.end:
            world.step(world.oracle_action)

    def open_steps(self) -> list[OpenStep]:
        found = []
        for turn, question in self.world.first_tries.items():
            spans = [self.cue_turns(name) for name in self.facts.asks(question)]
            delay = sum(self.world.working[max(spans[-1]) + 1 : turn])
            found.append(OpenStep(turn, tuple(sorted(set().union(*spans))), delay))
        return found

    def cue_turns(self, name: str, other: str | None = None) -> set[int]:
        """The turns at a fact's cues; or all that can differ if its value were ``other``.

        Those include the turns before, from which a cue may be seen from afar.
        """
        fact, value = self.facts.facts[name], self.facts.values[name]
        found: set[int] = set()
        for cue, turns in _cue_spans(self.world, name):
            if other is None:
                found.update(t for t in turns if self.world.turns[t].state.at == cue.fixture)
            elif fact.seen(other, cue.fixture) != fact.seen(value, cue.fixture):
                found.update(turns)
        return found


def _episode_key(world: World) -> tuple[object, ...]:
    assert world.facts
    cell = world.unfilled.model_dump_json()
    return world.house.digest, cell, world.seed, world.slip, *world.facts.values.values()


# The arms of a cell share one walk, which takes a tenth of an episode's time.
@cached(LRUCache(8), _episode_key)
def open_steps(world: World, /) -> list[OpenStep]:
    """Those of the oracle's walk through the same episode, however this one is going."""
    assert world.facts
    again = World(world.house, world.unfilled, world.seed, world.slip, facts=world.facts.values)
    return OracleWalk(again).open_steps()


def marked_turns(world: World) -> tuple[Turn, ...]:
    """The episode's turns, with the depth of each first try at an open step."""
    turns = list(world.turns)
    for number, question in world.first_tries.items():
        turns[number] = turns[number].model_copy(update=depth_of(world, question))
    return tuple(turns)


def open_steps_as_played(world: World) -> list[dict[str, Any]]:
    """For the trace: each open step's place in the plan, its depth, and its turns in this episode.

    ``turn`` is None if it was never tried. ``shown_turns`` are those that showed its facts.
    """
    facts, played = world.facts, []
    assert facts
    for question in facts.questions:
        turn = next((n for n, tried in world.first_tries.items() if tried == question), None)
        end = len(world.turns) if turn is None else turn
        shown = {n for name in facts.asks(question) for n in _shown_turns(world, name, end)}
        where = {"step": question.step, "turn": turn, "shown_turns": sorted(shown)}
        played.append(where | depth_of(world, question))
    return played


def depth_of(world: World, question: Question) -> dict[str, Any]:
    """The fields that mark the first try at its open step. The world need not have been played."""
    facts = world.facts
    assert facts
    asks = facts.asks(question)
    choices = len(facts.facts[asks[-1]].choices)
    return {
        "asks": asks,
        "choices": choices,
        "delay": open_steps(world)[facts.questions.index(question)].delay,
        "load": question.load,
        "bits": question.load * math.log2(choices),
    }


def _shown_turns(world: World, name: str, end: int) -> Iterator[int]:
    """For each cue in which the fact puts a thing, the first turn in which the robot sees it."""
    facts = world.facts
    assert facts
    for cue, turns in _cue_spans(world, name):
        if facts.facts[name].seen(facts.values[name], cue.fixture):
            is_in_the_open = cue.takes_a_turn or world.role(cue.fixture) != "container"
            for number in range(turns.start, min(turns.stop, end)):
                state = world.turns[number].state
                if state.at == cue.fixture and (is_in_the_open or cue.fixture in state.open):
                    yield number
                    break


def _cue_spans(world: World, name: str) -> Iterator[tuple[Cue, range]]:
    """Each cue of a fact, with the turns during which its things are there."""
    facts = world.facts
    assert facts

    def turn_of(number: int) -> int:
        return bisect_right(world.cues_done_after, number) + facts.cues[number].takes_a_turn

    for number, cue in enumerate(facts.cues):
        if name in cue.things:
            later = range(number + 1, len(facts.cues))
            ends = (n for n in later if facts.cues[n].fixture == cue.fixture)
            last = next(ends) if cue.act == "set" else number
            yield cue, range(turn_of(number), turn_of(last) + 1)
