"""ALFWorld transcripts as episode records.

The states are rebuilt from the game's replies, and the outcome from the states. To import
another text world, copy this file and change its goals, commands and replies.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from execstate.core.errors import UserError
from execstate.core.goal import Progress
from execstate.core.record import FORMAT_2, Action, Episode, State, Turn, Unit
from execstate.core.seeding import digest
from execstate.importers.summary import Say, Summary, to_stderr
from execstate.importers.transcripts import Transcript, read_transcripts

_GOALS = [
    r"(?:put|find) (?P<task>two) (?P<object>\w+) (?:and put them )?(?:in|on) (?P<fixture>\w+)",
    r"put (?:an?|some) (?P<task>clean|hot|cool) (?P<object>\w+) (?:in|on) (?P<fixture>\w+)",
    r"(?P<task>clean|heat|cool) (?:an?|some) (?P<object>\w+) and put it (?:in|on) (?P<fixture>\w+)",
    r"(?:put|find) (?:an?|some) (?P<object>\w+) (?:and put it )?(?:in|on) (?P<fixture>\w+)",
    r"(?P<task>look|examine)(?: at| the)+ (?P<object>\w+) (?:under|with) the (?P<fixture>\w+)",
]
_GOAL_IN_GAME_NAME = (
    r"(?:pick_(?:and)?)?(?P<task>clean|heat|cool|two|look)?\w*-(?P<object>[a-z]+)-none-"
    r"(?P<fixture>[a-z]+)-.*"
)
_TASK_TYPES = {"hot": "heat", "examine": "look"}
_MAKES = {"clean": "clean", "heat": "hot", "cool": "cool"}
_LIT = "a lit lamp is here"

_ID = r"[a-z]+ \d+"
_OBJECT, _FIXTURE = r"(?:the |an? )?(?P<object>\w+(?: \d+)?)", r"(?:the )?(?P<fixture>\w+(?: \d+)?)"
# What the game says when a command works: the task type or name, and the ids.
_REPLIES = {
    "pick": rf"you pick up the (?P<object>{_ID})(?: from the (?P<fixture>{_ID}))?",
    "pick_and_place": rf"you (?:put|move) the (?P<object>{_ID}) \S+ the (?P<fixture>{_ID})",
    **{verb: rf"you {verb} the (?P<fixture>{_ID})" for verb in ("open", "close")},
    **{v: rf"you {v} the (?P<object>{_ID}) using the (?P<fixture>{_ID})" for v in _MAKES},
    "use": rf"you turn o(?:n|ff) the (?P<object>{_ID})",
}
# What a command was meant to do, even if the game did not take its syntax.
_COMMANDS = {
    "navigate": rf"go to {_FIXTURE}",
    "pick": rf"(?:take|pick up) {_OBJECT}(?: from {_FIXTURE})?",
    "pick_and_place": rf"(?:put|move|place) {_OBJECT} (?:in/on|on top of|into|onto|in|on|to) "
    + _FIXTURE,
    **{verb: rf"{verb} {_FIXTURE}" for verb in ("open", "close")},
    **{verb: rf"{verb} {_OBJECT}(?: (?:with|using|in) {_FIXTURE})?" for verb in (*_MAKES, "slice")},
    **{verb: rf"{verb} {_OBJECT}" for verb in ("use", "examine")},
    **{verb: verb for verb in ("look", "inventory", "help")},
}
_THOUGHT = re.compile(r"(?:think|thought)\b:?\s*", re.IGNORECASE)
_IN_VIEW = re.compile(rf"(?:on the ({_ID}),|the ({_ID}) is open\. in it,) you see (.*)")
_WORKED = re.compile(r"you (?:arrive|are|sliced)|on the |the |this |there's |available c")


def import_alfworld(
    logs: Iterable[str | os.PathLike[str]],
    *,
    model: str | None = None,
    arm: str = "react",
    by_task: bool = False,
    resample_rooms: bool = False,
    say: Say = to_stderr,
) -> Iterator[Episode]:
    """Yield the finished episodes of ReAct transcripts, one at a time.

    ``model`` defaults to a log's ``Model name:`` line, else its file's name. ``by_task`` makes a
    family of each task type. Intervals resample the tasks within rooms, or with
    ``resample_rooms`` whole rooms, of which the unseen split has only four. ``say`` is told what
    was skipped, and of any outcome on which the states and the log disagree.
    """
    repeats: Counter[tuple[str, str]] = Counter()
    for path in map(Path, [logs] if isinstance(logs, str | os.PathLike) else logs):
        summary = Summary(path, say)
        stem = re.sub(r"(\.(log|txt|out|ipynb))?(\.gz)?$", "", path.name, count=1, flags=re.I)
        unsolved_lengths: Counter[int] = Counter()
        for found in read_transcripts(path, summary):
            where = f"{path}, line {found.line}"
            episode = to_episode(found, model or found.model or stem, arm, by_task, resample_rooms)
            if episode is None:
                summary.skip(where, f"{found.task!r} is none of ALFWorld's six kinds of task")
                continue
            if episode.end != "solved" and found.logged_success is None:
                # Earlier failures that all took equally long show the limit on steps.
                limit = max(unsolved_lengths) if len(unsolved_lengths) == 1 else 0
                is_short = len(found.steps) < limit and unsolved_lengths[limit] > 1
                if found.interrupted or is_short:
                    summary.skip(where, f"cut short after {len(found.steps)} steps")
                    continue
                unsolved_lengths[len(found.steps)] += 1
            seed = repeats[episode.model, episode.cell]
            repeats[episode.model, episode.cell] += 1
            yield summary.add(
                episode.model_copy(update={"seed": seed}), found.logged_success, where
            )
        if not summary.episodes and not summary.skipped["episodes"]:
            raise UserError(
                f"{path}: not an ALFWorld transcript; expected a line 'Your task is to: ...', "
                "then 'Act 1:' and 'Obs 1:' lines, or '> action' lines and their replies"
            )
        summary.close()
        if unsolved_lengths:
            say(f"{path}: unsolved episodes with no stated outcome are taken to be out of steps")


def to_episode(
    found: Transcript, model: str, arm: str, by_task: bool = False, resample_rooms: bool = False
) -> Episode | None:
    """The record of one transcript, or None if its task is of no known kind."""
    task = found.task.lower().rstrip(". ")
    goal = next(filter(None, (re.fullmatch(pattern, task) for pattern in _GOALS)), None)
    goal = goal or re.fullmatch(_GOAL_IN_GAME_NAME, (found.game or "").lower())
    if goal is None:
        return None
    word = goal.groupdict().get("task") or "put"
    kind = _TASK_TYPES.get(word, word)
    room = _Room(found.room.lower(), goal["object"], goal["fixture"])
    steps, thoughts = [], []
    for command, reply in found.steps:
        plain = command.lstrip("> ")
        if thought := _THOUGHT.match(plain):
            thoughts.append(plain[thought.end() :])
            continue
        action, ok = room.follow(command, reply.lower(), "\n".join(thoughts) or None)
        steps.append((action, ok, room.state(), command, reply))
        thoughts = []

    def whole(state: State) -> State:
        """An object lay where it was first seen all along."""
        unseen = {k: v for k, v in room.first_seen.items() if k != state.held}
        return state.model_copy(update={"on": unseen | state.on})

    start = whole(State(at=None, held=None, on={}, open=(), presses={}))
    turns = [
        Turn(action=action, ok=ok, state=whole(state), command=command, observation=reply)
        for action, ok, state, command, reply in steps
    ]
    units = _units(kind, goal["object"], goal["fixture"], room)
    progress = Progress(units, False, start)
    for turn in turns:
        progress.advance(turn.state)
    scene = digest(ascii(sorted(re.findall(_ID, found.room.lower()))))[:6]
    task_in_room = found.game.partition("/")[0] if found.game else f"{task}-{scene}"
    return Episode(
        format=FORMAT_2,
        cell=found.game or task_in_room,
        house=task_in_room.rpartition("-")[2] if resample_rooms else task_in_room,
        family=f"alfworld/{kind}" if by_task else "alfworld",
        arm=arm,
        model=model,
        seed=0,
        instruction=found.task,
        observation=found.room or None,
        units=units,
        start=start,
        turns=tuple(turns),
        end="solved" if progress.goal_holds else "budget",
        can_say_done=False,
        partial=True,
        unsupported={"A2": "in ALFWorld, a pick never drops what is held"},
    )


def _units(kind: str, object_type: str, fixture_type: str, room: "_Room") -> tuple[Unit, ...]:
    def of_type(name: str, least: int) -> tuple[str, ...]:
        seen = {known for known in room.ids if known.partition(" ")[0] == name}
        return tuple(sorted(seen | {f"{name} {number + 1}" for number in range(least)}))

    objects = of_type(object_type, 2 if kind == "two" else 1)
    if kind == "look":
        return Unit(kind="hold", objects=objects), Unit(kind="fact", fact=_LIT)
    place = Unit(kind="place", objects=objects, fixtures=of_type(fixture_type, 1))
    if kind == "two":  # The first has a unit of its own, so that taking it back is an undo.
        return place, place.model_copy(update={"count": 2, "same_fixture": True})
    if made := _MAKES.get(kind):
        facts = tuple(f"{name} is {made}" for name in objects)
        return Unit(kind="fact", facts=facts), place.model_copy(update={"object_is": made})
    return (place,)


class _Room:
    """What the replies have shown so far. It follows the goal's objects, and any that is moved."""

    def __init__(self, description: str, object_type: str, lamp_type: str) -> None:
        self.ids = set(re.findall(_ID, description))
        self.first_seen: dict[str, str] = {}
        self._fixtures = frozenset(self.ids)
        self._object_type, self._lamp_type = object_type, lamp_type
        self._at: str | None = None
        self._held: str | None = None
        self._on: dict[str, str] = {}
        self._open: set[str] = set()
        self._facts: set[str] = set()
        self._lit: set[str | None] = set()
        self._beside: dict[str | None, set[str | None]] = {}  # fixtures reached from one spot

    def state(self) -> State:
        lit = self._lit & self._beside.get(self._at, {self._at})
        facts = sorted(self._facts | ({_LIT} if lit else set()))
        fields: dict[str, Any] = {"open": sorted(self._open), "presses": {}, "facts": facts}
        return State(at=self._at, held=self._held, on=self._on, **fields)

    def follow(self, command: str, reply: str, thought: str | None) -> tuple[Action, bool]:
        """Take one step into account, and return its action and whether that worked."""
        typed = " ".join(command.lower().split())
        name, item, fixture = _match(_REPLIES, reply)
        if ok := bool(name):
            self._apply(name, item, fixture)
        else:
            name, item, fixture = _match(_COMMANDS, typed.lstrip("> "))
            is_passive = name in ("navigate", "examine", "look", "inventory", "help", "slice")
            ok = is_passive and bool(_WORKED.match(reply))
            if name == "navigate" and ok:
                self._at = fixture
            elif fixture and typed == f"go to {fixture}" and fixture in self._fixtures:
                self._join(fixture)  # The game refuses to go where the agent already stands.
        if view := _IN_VIEW.search(reply):
            for seen in re.findall(_ID, view[3]):
                if seen.partition(" ")[0] == self._object_type and seen not in self.ids:
                    self.first_seen[seen] = self._on[seen] = view[1] or view[2]
                    self.ids.add(seen)
        fields: dict[str, Any] = {"object_id": item, "surface_id": fixture, "reasoning": thought}
        if name in ("navigate", "pick", "pick_and_place", "open", "close", ""):
            return Action.model_validate(fields | {"task_type": name or "invalid"}), ok
        return Action(task_type="other", name=name, **fields), ok

    def _apply(self, name: str, item: str | None, fixture: str | None) -> None:
        if fixture:
            self._join(fixture)
        if item and fixture and name == "pick" and item not in self.ids:
            self.first_seen[item] = fixture
        self.ids.update(filter(None, (item, fixture)))
        if name == "pick" and item:
            self._held = item
            self._on.pop(item, None)
        elif name == "pick_and_place" and item and fixture:
            self._held, self._on[item] = None, fixture
        elif name in ("open", "close") and fixture:
            (self._open.add if name == "open" else self._open.discard)(fixture)
        elif name == "use":
            self._lit |= {self._at} if str(item).startswith(f"{self._lamp_type} ") else set()
        else:
            if name != "clean":
                self._facts -= {f"{item} is hot", f"{item} is cool"}
            self._facts.add(f"{item} is {_MAKES[name]}")

    def _join(self, fixture: str) -> None:
        if self._at:
            spot = self._beside.get(self._at, {self._at}) | self._beside.get(fixture, {fixture})
            self._beside |= dict.fromkeys(spot, spot)


def _match(patterns: dict[str, str], text: str) -> tuple[str, str | None, str | None]:
    for name, pattern in patterns.items():
        if found := re.match(rf"{pattern}\b", text):
            return name, found.groupdict().get("object"), found.groupdict().get("fixture")
    return "", None, None
