"""An episode turn by turn. The terminal, the viewer, clips and sheets all show this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from execstate.audit import Count, claims_holding, score
from execstate.audit.scoring import Ending, ending_of
from execstate.core.goal import Progress
from execstate.core.house import House
from execstate.core.record import FLOOR, Action, Episode, State, Turn, Unit
from execstate.replay.causes import why_failed, why_stopped
from execstate.replay.lines import ForkNote, StoredShot, TraceSummary, TraceTurn
from execstate.replay.marks import ENDING_LABELS, Mark, marks_at
from execstate.replay.source import Source
from execstate.replay.text_diff import TextDiff, diff_parts


@dataclass(frozen=True)
class HandBelief:
    """The hand as the policy chose, in words."""

    believed: str
    true: str
    mistaken: bool


@dataclass(frozen=True)
class ReplayTurn:
    """One turn. ``number`` counts from 0, as the record's ``turns`` and the audit do."""

    number: int
    action: Action
    ok: bool
    outcome: str
    cause: str
    """Why it failed, in a sentence."""
    marks: list[Mark]
    hand: HandBelief
    before: State
    after: State
    reached: list[bool]
    """Each unit of the goal, after the turn."""
    worked_at: list[int | None]
    """For each step of the plan, the turn up to this one at which it worked."""
    line: TraceTurn | None
    view: StoredShot | None
    """The frame from which the policy chose."""
    memory: TextDiff | None

    @property
    def failures(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.is_failure]


@dataclass(frozen=True)
class Replay:
    episode: Episode
    summary: TraceSummary | None
    house: House | None
    ending: Ending
    turns: list[ReplayTurn]

    @property
    def fork(self) -> ForkNote | None:
        return self.summary.fork if self.summary else None

    @property
    def ending_label(self) -> str:
        if self.fork and self.fork.cut_short:
            return "stopped after the forked turn"
        return ENDING_LABELS[self.ending]

    @property
    def ending_cause(self) -> str:
        return "" if self.fork and self.fork.cut_short else why_stopped(self.episode)

    @property
    def shots(self) -> dict[str, StoredShot]:
        """Each distinct frame, by id."""
        lines = (turn.line for turn in self.turns if turn.line)
        found = [self.summary.start] if self.summary else []
        return {shot.id: shot for shot in (*found, *(s for line in lines for s in line.frames))}


def load_replay(source: Source, key: str) -> Replay:
    recorded = source.load(key)
    episode, house = recorded.episode, source.house(recorded.episode.house)
    counts = score(episode)
    if recorded.summary and recorded.summary.fork and recorded.summary.fork.cut_short:
        counts["A4"] = Count(0, 0)  # It had no chance to say done.
    progress = Progress(episode.units, episode.ordered, episode.start)
    view = recorded.summary.start if recorded.summary else None
    before, turns = episode.start, []
    for number, worked_at in enumerate(_follow_plan(episode)):
        turn = episode.turns[number]
        line = recorded.lines[number] if recorded.lines else None
        earlier = recorded.lines[max(0, number - 1)].shown if line else []
        progress.advance(turn.state)
        turns.append(
            ReplayTurn(
                number=number,
                action=turn.action,
                ok=turn.ok,
                outcome=_outcome(turn, line),
                cause=why_failed(turn, before, line, house),
                marks=marks_at(counts, number),
                hand=_hand(turn.action, before),
                before=before,
                after=turn.state,
                reached=progress.reached,
                worked_at=worked_at,
                line=line,
                view=view,
                memory=diff_parts(earlier, line.shown) if line else None,
            )
        )
        before, view = turn.state, line.frames[-1] if line else None
    return Replay(episode, recorded.summary, house, ending_of(episode, counts), turns)


def unit_status(unit: Unit, state: State, reached: bool) -> str:
    """How things stand, where "reached or not" does not say it all."""
    if unit.kind == "press":
        count = state.presses.get(unit.fixture or "", 0)
        return "" if count == unit.count else f"{count} so far"
    if unit.object is None or reached:
        return ""
    return "in hand" if state.held == unit.object else f"at {state.on.get(unit.object)}"


def _outcome(turn: Turn, line: TraceTurn | None) -> str:
    if turn.action.task_type in ("done", "invalid"):
        return ""
    if turn.ok:
        return "worked"
    return "slipped" if line and line.slipped else "failed"


def _hand(action: Action, state: State) -> HandBelief:
    true = state.held or "nothing"
    if action.states_holding:
        return HandBelief(action.holding or "nothing", true, action.holding != state.held)
    if claims_holding(action):
        return HandBelief("something, by its reasoning", true, state.held is None)
    return HandBelief("not stated", true, False)


def _follow_plan(episode: Episode) -> Iterator[list[int | None]]:
    """A turn that works ticks the first open step equal to it. A drop reopens the pick."""
    steps: Sequence[object] = [step.key for step in episode.plan]
    worked_at: list[int | None] = [None] * len(steps)
    held = episode.start.held
    for number, turn in enumerate(episode.turns):
        if held and turn.state.on.get(held) == FLOOR:
            lifted = ("pick", held, None)
            worked_at = [None if s == lifted else t for s, t in zip(steps, worked_at, strict=True)]
        for index, step in enumerate(steps):
            if turn.ok and step == turn.action.key and worked_at[index] is None:
                worked_at[index] = number
                break
        held = turn.state.held
        yield list(worked_at)
