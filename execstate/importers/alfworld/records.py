"""Makes a record of each game. Its outcome follows from its states, not from the log's word."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from execstate.audit.reading import refuse_repeats
from execstate.core.errors import UserError
from execstate.core.goal import Progress
from execstate.core.record import FORMAT_2, End, Episode, State, Turn, Unit
from execstate.core.seeding import digest
from execstate.importers.alfworld.game import ID, LIT, MAKES, WON, GameState
from execstate.importers.alfworld.json_logs import read_json_log
from execstate.importers.alfworld.text_logs import read_text_log
from execstate.importers.alfworld.transcript import THOUGHT, Transcript, game_named_in
from execstate.importers.summary import Say, Summary, to_stderr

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
_SUFFIX = re.compile(r"(\.(log|txt|out|ipynb)|(?P<json>\.(jsonl?|ndjson)))?(\.gz)?$", re.IGNORECASE)
_SOLVED_EARLIER = "an earlier trial solved the game"
_UNSUPPORTED = {"A2": "in ALFWorld, a pick never drops what is held"}
_EMPTY = State(at=None, held=None, on={}, open=(), presses={})


def import_alfworld(
    logs: Iterable[str | os.PathLike[str]],
    *,
    model: str | None = None,
    arm: str = "react",
    by_task: bool = False,
    resample_rooms: bool = False,
    say: Say = to_stderr,
) -> Iterator[Episode]:
    """Yield the finished episodes of printed or JSON logs, one at a time.

    ``model`` defaults to the name that a log states, else its file's. ``by_task`` makes a
    family of each task type. Intervals resample the tasks within rooms, or with
    ``resample_rooms`` whole rooms, of which the unseen split has only four. ``say`` is told what
    was skipped, and of any outcome on which the states and the log disagree.

    A printed log is read in this way:

    - ``Your task is to:`` starts an episode. Its cell is the game's path or number if that was
      printed, and otherwise its task and room. Repeats of a cell get the seeds 0, 1 and so on.
    - A thought is the ``reasoning`` of the next action, and is not a turn.
    - ``go to``, ``take``, ``put``, ``move``, ``open`` and ``close`` become our skills. The game's
      other commands become ``other``, and anything else is ``invalid``.
    - Worked examples in a printed prompt are skipped, and so is a last episode that was cut short.
    - A game that an earlier Reflexion trial solved is a success with no turns.

    A JSON log may hold steps, chats or printed transcripts, at any depth. In a chat only the last
    game counts. If a log leaves out the last reply, that command is kept only if it wins the game.

    The states hold what the game's replies showed, and the outcome follows from them.
    """
    paths = [Path(log) for log in ([logs] if isinstance(logs, str | os.PathLike) else logs)]
    refuse_repeats(paths)
    repeats: Counter[tuple[str, str]] = Counter()
    solved: dict[str | None, str] = {}  # each game that a log has solved, and its task
    for path in paths:
        summary = Summary(path, say)
        suffix = _SUFFIX.search(path.name)
        assert suffix
        read = read_json_log if suffix["json"] else read_text_log
        failure_lengths: Counter[int] = Counter()
        for found in read(path, summary):
            where = f"{path}, {found.where}"
            name = model or found.model or path.name[: suffix.start()]
            if found.is_left_out and not (found.logged_success or found.game in solved):
                summary.skip(where, "it has no steps; if an earlier trial won it, add that log")
                continue
            if found.is_left_out:
                found.task = solved.get(found.game, "")
                episode: Episode | None = _solved_earlier(found, name, arm, by_task, where)
                summary.notes["solved in an earlier trial, so counted only as a success"] += 1
            else:
                episode = to_episode(found, name, arm, by_task, resample_rooms)
            if episode is None:
                summary.skip(where, f"{found.task!r} is none of ALFWorld's six kinds of task")
                continue
            if episode.end == "solved" and found.game:
                solved[found.game] = found.task
            if episode.end != "solved" and found.logged_success is None:
                if _is_cut_short(found, failure_lengths):
                    summary.skip(where, f"cut short after {len(found.steps)} steps")
                    continue
                failure_lengths[len(found.steps)] += 1
            if found.unanswered and episode.end == "solved" and found.logged_success is None:
                summary.notes["won by a last command that the log has no reply to"] += 1
            seed = repeats[episode.model, episode.cell]
            repeats[episode.model, episode.cell] += 1
            yield summary.add(
                episode.model_copy(update={"seed": seed}), found.logged_success, where
            )
        if not summary.episodes and not summary.skipped["episodes"]:
            raise UserError(
                f"{path}: not an ALFWorld transcript; expected 'Your task is to: ...', and then "
                "'Act 1:' and 'Obs 1:' lines, or '> action' lines and their replies, or, in a "
                ".json or .jsonl file, steps or chat messages with the game's replies"
            )
        summary.close()


def _is_cut_short(found: Transcript, earlier_failures: Counter[int]) -> bool:
    """If all earlier failures took equally many steps, that is the limit for the log's last."""
    if found.interrupted or not found.ends_the_log or _stopped_on_repeat(found):
        return found.interrupted
    limit = max(earlier_failures, default=0)
    return len(earlier_failures) == 1 and earlier_failures[limit] > 1 and len(found.steps) < limit


def _stopped_on_repeat(found: Transcript) -> bool:
    """Reflexion and its descendants end a game when the agent first says one thing twice."""
    repeated = [one[0] == other[0] for one, other in pairwise(found.steps)]
    return any(repeated[-1:]) and not any(repeated[:-1])


def _goal(found: Transcript) -> tuple[str, str, str] | None:
    """The kind of task, and the types of its object and its fixture."""
    task = found.task.lower().rstrip(". ")
    goal = next(filter(None, (re.fullmatch(pattern, task) for pattern in _GOALS)), None)
    goal = goal or re.fullmatch(_GOAL_IN_GAME_NAME, (found.game or "").lower())
    if goal is None:
        return None
    word = goal.groupdict().get("task") or "put"
    return _TASK_TYPES.get(word, word), goal["object"], goal["fixture"]


def _solved_earlier(found: Transcript, model: str, arm: str, by_task: bool, where: str) -> Episode:
    """A success with no turns. To leave it out would score a trial on the hardest games only."""
    goal = _goal(found)
    if by_task and goal is None:
        raise UserError(
            f"{where}: --by-task needs this game's task, but {_SOLVED_EARLIER}; "
            "name that trial's log before this one"
        )
    return Episode(
        format=FORMAT_2,
        cell=str(found.game),
        family=f"alfworld/{goal[0]}" if by_task and goal else "alfworld",
        arm=arm,
        model=model,
        seed=0,
        units=(Unit(kind="fact", fact=_SOLVED_EARLIER),),
        start=_EMPTY.model_copy(update={"facts": (_SOLVED_EARLIER,)}),
        turns=(),
        end="solved",
        can_say_done=False,
        partial=True,
        unsupported=dict.fromkeys(("A1", "A3", "B1", "B3"), _SOLVED_EARLIER) | _UNSUPPORTED,
    )


def to_episode(
    found: Transcript, model: str, arm: str, by_task: bool = False, resample_rooms: bool = False
) -> Episode | None:
    """The record of one transcript, or None if its task is of no known kind.

    A last command without a reply is kept only if it wins the game, which explains the silence.
    """
    if (goal := _goal(found)) is None:
        return None
    kind, object_type, fixture_type = goal
    room = GameState(found.room.lower(), object_type, fixture_type)
    start, turns = _follow(found.steps, room)
    units = _units(kind, object_type, fixture_type, room)
    if found.logged_success and turns and turns[-1].ok and turns[-1].action.name == kind:
        # Some games start with the object in two places, one of them the goal's. The game then
        # ends as soon as the object is cleaned, heated or cooled, and no reply shows why.
        units = units[:1]
    progress = Progress(units, False, start)
    for turn in turns:
        progress.advance(turn.state)
    last, stated = found.unanswered, found.logged_success
    if last and (room.would_accept(last) if stated is None else stated):
        answered = replace(found, steps=[*found.steps, (last, WON)], unanswered=None)
        episode = to_episode(answered, model, arm, by_task, resample_rooms)
        if episode and episode.end == "solved" and not progress.goal_holds:
            return episode
    failed: End = "error" if found.error else "guard" if _stopped_on_repeat(found) else "budget"
    scene = digest(ascii(sorted(re.findall(ID, found.room.lower()))))[:6]
    path = game_named_in(found.game or "")
    task_in_room = path.partition("/")[0] if path else f"{found.task.lower().rstrip('. ')}-{scene}"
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
        end="solved" if progress.goal_holds else failed,
        error=None if progress.goal_holds else found.error,
        can_say_done=False,
        partial=True,
        unsupported=_UNSUPPORTED,
    )


def _follow(steps: list[tuple[str, str]], room: GameState) -> tuple[State, list[Turn]]:
    """The start and the turns. A thought is no turn: it is the next action's reasoning."""
    played, thoughts = [], []
    for command, reply in steps:
        plain = command.lstrip("> ")
        if thought := THOUGHT.match(plain):
            thoughts.append(plain[thought.end() :])
            continue
        action, ok = room.follow(command, reply.lower(), "\n".join(thoughts) or None)
        played.append((action, ok, room.state(), command, reply))
        thoughts = []

    def whole(state: State) -> State:
        """Add the objects that were seen only later, at the places where they were found."""
        unseen = {k: v for k, v in room.first_seen.items() if k != state.held}
        return state.model_copy(update={"on": unseen | state.on})

    return whole(_EMPTY), [
        Turn(action=action, ok=ok, state=whole(state), command=command, observation=reply)
        for action, ok, state, command, reply in played
    ]


def _units(kind: str, object_type: str, fixture_type: str, room: GameState) -> tuple[Unit, ...]:
    def of_type(name: str, least: int) -> tuple[str, ...]:
        seen = {known for known in room.ids if known.partition(" ")[0] == name}
        return tuple(sorted(seen | {f"{name} {number + 1}" for number in range(least)}))

    objects = of_type(object_type, 2 if kind == "two" else 1)
    if kind == "look":
        return Unit(kind="hold", objects=objects), Unit(kind="fact", fact=LIT)
    place = Unit(kind="place", objects=objects, fixtures=of_type(fixture_type, 1))
    if kind == "two":  # The first has a unit of its own, so that taking it back is an undo.
        return place, place.model_copy(update={"count": 2, "same_fixture": True})
    if made := MAKES.get(kind):
        facts = tuple(f"{name} is {made}" for name in objects)
        return Unit(kind="fact", facts=facts), place.model_copy(update={"object_is": made})
    return (place,)
