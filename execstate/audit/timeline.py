"""What happened to each unit of the goal, turn by turn. The metrics are read off this."""

from typing import NamedTuple

from execstate.audit.tokens import split_blocks, tokenize
from execstate.audit.variant import Variant
from execstate.core.goal import Progress
from execstate.core.record import Episode, Unit

# Touches are matched on (action type, id): the object for the two picks, else the fixture.
_TOUCHED_BY = {
    "place": ("pick", "pick_and_place"),
    "hold": ("pick", "pick_and_place"),
    "visit": ("navigate",),
    "press": ("press",),
    "open": ("open", "close"),
    "close": ("open", "close"),
}


class Revisit(NamedTuple):
    """A turn that touched a unit which was already complete."""

    turn: int
    unit: int
    same_type: bool  # as the unit's completing action
    narrow: bool
    wide: bool


class Timeline:
    """Lists of states are indexed so that ``[t]`` is before turn ``t`` and ``[t + 1]`` after it."""

    def __init__(self, episode: Episode, variant: Variant) -> None:
        self.episode = episode
        self.units = episode.units
        self.actions = [turn.action.key for turn in episode.turns]
        self.ok = [turn.ok for turn in episode.turns]
        self.states = [episode.start, *(turn.state for turn in episode.turns)]
        self.ended_in_done = episode.end == "done"

        progress = Progress(episode.units, episode.ordered, episode.start)
        self.reached = [progress.reached]
        self.goal_holds = [progress.goal_holds]
        self.first_completed: dict[int, int] = {}
        self.revisits: list[Revisit] = []
        self._follow(progress)

        plan = split_blocks([step.key for step in episode.plan], [True] * len(episode.plan))
        blocks = plan, split_blocks(self.actions, self.ok), episode.sites
        free = variant.immediate_free
        self.strict_tokens = self.tokens = tokenize(*blocks, strict=True, immediate_free=free)
        if not variant.strict:
            self.tokens = tokenize(*blocks, strict=False, immediate_free=free)

    @property
    def last_turn(self) -> list[int]:
        return [len(self.actions) - 1] if self.actions else []

    def is_complete(self, unit: int, turn: int) -> bool:
        return self.reached[turn][unit] and self.first_completed.get(unit, turn) < turn

    def turns_of(self, task_type: str) -> list[int]:
        return [turn for turn, action in enumerate(self.actions) if action[0] == task_type]

    def _follow(self, progress: Progress) -> None:
        targets = _touch_targets(self.units)
        touched: list[list[int]] = []
        completing_type: dict[int, str] = {}
        last_contact: dict[int, int] = {}
        for turn, (task_type, object_id, fixture) in enumerate(self.actions):
            touched.append(
                targets.get((task_type, object_id if "pick" in task_type else fixture), [])
            )
            for unit in touched[turn]:
                if self.is_complete(unit, turn):
                    between = range(last_contact[unit] + 1, turn)
                    spot = self.states[between.start].at
                    moved = any(self.states[t + 1].at != spot for t in between)
                    narrow = any(touched[t] for t in between)
                    same_type = task_type == completing_type[unit]
                    wide = narrow or moved or not same_type
                    self.revisits.append(Revisit(turn, unit, same_type, narrow, wide))
                last_contact[unit] = turn
            for unit in progress.advance(self.states[turn + 1]):
                self.first_completed.setdefault(unit, turn)
                completing_type[unit] = task_type
                last_contact[unit] = turn
            self.reached.append(progress.reached)
            self.goal_holds.append(progress.goal_holds)


def _touch_targets(units: tuple[Unit, ...]) -> dict[tuple[str, str | None], list[int]]:
    targets: dict[tuple[str, str | None], list[int]] = {}
    for index, unit in enumerate(units):
        name = unit.object if unit.kind in ("place", "hold") else unit.fixture
        for task_type in _TOUCHED_BY[unit.kind]:
            targets.setdefault((task_type, name), []).append(index)
    return targets
