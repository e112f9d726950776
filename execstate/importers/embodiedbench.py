"""EB-ALFRED and EB-Habitat logs of EmbodiedBench as episode records.

The logs say whether the goal held after each step, but not what it consists of, so the goal is
one fact. The hand and the robot's place are rebuilt from the actions that worked.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from execstate.core.errors import UserError, explain
from execstate.core.jsonfiles import read_objects
from execstate.core.record import FLOOR, FORMAT_2, Action, Episode, State, Turn, Unit
from execstate.importers.summary import Say, Summary, to_stderr

_FILE = re.compile(r"episode_(\d+)_step_(\d+)\.json(\.gz)?", re.IGNORECASE)
_SOLVED = "the task is done"
_NO_OBJECT, _NO_FIXTURE = "object in hand", "start"
_COMMANDS = {
    "navigate": r"(?:find (?:an?|the)|navigate to the) (?P<fixture>.+)",
    "pick": r"pick up the (?P<object>.+)",
    "pick_and_place": r"put down the .+|place at the (?P<fixture>.+)",
    "open": r"open the (?P<fixture>.+)",
    "close": r"close the (?P<fixture>.+)",
    "done": r"empty plan",
    "drop": r"drop the .+",
    **{verb: rf"{verb} the (?P<object>.+)" for verb in ("turn on", "turn off", "slice")},
}
_UNSUPPORTED = {
    **dict.fromkeys(
        ("redo_narrow", "redo_wide", "redo_units", "A1", "A3", "B3"),
        "the log does not say what the goal's parts are",
    ),
    **dict.fromkeys(("overrun", "A4"), "the simulator ends the episode once the goal holds"),
    "A2": "in EmbodiedBench, a pick never drops what is held",
}


class _LoggedStep(BaseModel):
    action_description: str
    last_action_success: bool | None = None
    was_prev_action_invalid: bool | None = None
    task_success: bool = False
    predicate_task_success: bool = False
    instruction: str | None = None
    lang_goal: str | None = None
    env_feedback: str | None = None
    reasoning: Any = None


def import_embodiedbench(
    folder: str | os.PathLike[str],
    *,
    model: str | None = None,
    arm: str | None = None,
    say: Say = to_stderr,
) -> Iterator[Episode]:
    """Yield the episodes found at any depth under a folder, such as ``running``.

    A log lies in ``EXPERIMENT/EVALUATION_SET/``. The experiment's name is the model's, unless
    ``model`` is given: then it is the arm's, unless ``arm`` is given too.

    ``find a`` and ``navigate to`` become ``navigate``. ``put down`` and ``place at`` become
    ``pick_and_place`` of what is held. ``turn on``, ``turn off``, ``slice`` and ``drop`` become
    ``other``. The planner's ``empty plan`` becomes ``done``. EB-Navigation and EB-Manipulation have
    no household skills, and are skipped.
    """
    summary = Summary(folder, say)
    logs = _find_logs(Path(folder), summary)
    # Only a planner that is seen to stop by itself is known to be able to.
    can_stop = any(step.action_description == "empty plan" for log in logs for step in _steps(log))
    seen: dict[tuple[str, ...], int] = defaultdict(int)
    for log, result in logs.items():
        steps = _steps(log)
        if not steps:
            summary.skip(str(log), "it has no steps")
            continue
        turns = _turns(steps)
        evaluation_set = log.absolute().parent
        experiment = evaluation_set.parent.name
        is_habitat = "eb_habitat" in evaluation_set.parts or any(s.lang_goal for s in steps)
        names = {
            "model": model or experiment,
            "arm": arm or (experiment if model else "default"),
            "family": "eb_habitat" if is_habitat else "eb_alfred",
            "cell": f"{evaluation_set.name}/{log.name.lower().partition('_step')[0]}",
        }
        said = (step.instruction or step.lang_goal for step in steps)
        stopped = turns[-1].action.task_type == "done"
        episode = Episode.model_validate(
            names
            | {
                "format": FORMAT_2,
                "seed": seen[tuple(names.values())],
                "instruction": next(filter(None, said), None),
                "units": [Unit(kind="fact", fact=_SOLVED)],
                "start": State(at=None, held=None, on={}, open=(), presses={}),
                "turns": turns,
                "end": "done" if stopped else "solved" if turns[-1].state.facts else "budget",
                "can_say_done": can_stop,
                "partial": True,
                "unsupported": _UNSUPPORTED,
            }
        )
        seen[tuple(names.values())] += 1
        logged = result.get("task_success")
        yield summary.add(episode, None if logged is None else bool(logged), str(log))
    summary.close()


def _find_logs(folder: Path, summary: Summary) -> dict[Path, dict[str, Any]]:
    """Each episode's log, with its entry in ``results``. A second run leaves a second log."""
    if not folder.exists():
        raise UserError(f"{folder}: no such file or folder")
    runs: dict[tuple[Path, int], dict[int, Path]] = defaultdict(dict)
    for path in folder.rglob("*") if folder.is_dir() else [folder]:
        if named := _FILE.fullmatch(path.name):
            runs[path.parent, int(named[1])][int(named[2])] = path
        elif re.fullmatch(r"episode_\d+(_res)?\.json", path.name):
            summary.skipped["logs of EB-Navigation or EB-Manipulation"] += 1
    if not runs:
        raise UserError(
            f"{folder}: not a log of EB-ALFRED or EB-Habitat; "
            "expected a folder with files named episode_N_step_M.json"
        )
    logs = {}
    for (parent, number), by_length in sorted(runs.items()):
        stated = parent / "results" / f"episode_{number}_final_res.json"
        result = next((fields for _, fields in read_objects(stated)), {}) if stated.exists() else {}
        for length, path in sorted(by_length.items()):
            steps = result.get("num_steps")
            if length == steps or not any(other == steps for other in by_length):
                logs[path] = result if len(by_length) == 1 or length == steps else {}
            else:
                summary.skip(str(path), f"{stated.name} is of another run of it")
    return logs


def _steps(log: Path) -> list[_LoggedStep]:
    steps = []
    for line, fields in read_objects(log):
        try:
            steps.append(_LoggedStep.model_validate(fields))
        except ValidationError as error:
            raise UserError(
                f"{log}, line {line}: not a step of EmbodiedBench; {explain(error)}"
            ) from error
    return steps


def _turns(steps: list[_LoggedStep]) -> list[Turn]:
    turns: list[Turn] = []
    state = State(at=None, held=None, on={}, open=(), presses={})
    plan = None
    for step in steps:
        feedback = step.env_feedback or ""
        name, item, fixture = _parse(step.action_description)
        failed = step.was_prev_action_invalid or "action is invalid" in feedback
        ok = name == "done" or not (failed or step.last_action_success is False or not name)
        if name in ("pick_and_place", "drop"):
            item, fixture = state.held or _NO_OBJECT, fixture or state.at or _NO_FIXTURE
        state = _state_after(state, name if ok else "", item, fixture, feedback)
        if step.env_feedback is not None or step.task_success:
            solved = step.task_success or step.predicate_task_success
            state = state.model_copy(update={"facts": (_SOLVED,) * solved})
        # One reply plans several steps, and is logged with each. It was written before the first.
        thought = None if step.reasoning == plan else _thought(step.reasoning)
        plan = step.reasoning if ok else None
        fields: dict[str, Any] = {"object_id": item, "surface_id": fixture, "reasoning": thought}
        if name in ("drop", "turn on", "turn off", "slice"):
            action = Action(task_type="other", name=name, **fields)
        else:
            action = Action.model_validate(fields | {"task_type": name or "invalid"})
        text = {"command": step.action_description, "observation": step.env_feedback}
        turns.append(Turn.model_validate({"action": action, "ok": ok, "state": state} | text))
    return turns


def _parse(description: str) -> tuple[str, str | None, str | None]:
    for name, pattern in _COMMANDS.items():
        if found := re.fullmatch(pattern, description.strip(), re.IGNORECASE):
            return name, found.groupdict().get("object"), found.groupdict().get("fixture")
    return "", None, None


def _state_after(
    before: State, worked: str, item: str | None, fixture: str | None, feedback: str
) -> State:
    at, held, on, opened = before.at, before.held, dict(before.on), set(before.open)
    if worked == "navigate":
        at = fixture
    elif worked == "pick" and item:
        held = item
        on.pop(item, None)
    elif worked == "pick_and_place" and item and fixture:
        held, on[item] = None, fixture
    elif worked in ("open", "close") and fixture:
        (opened.add if worked == "open" else opened.discard)(fixture)
    elif held and (worked == "drop" or re.search("dropped the object|not holding", feedback)):
        on[held], held = FLOOR, None
    changes = {"at": at, "held": held, "on": on, "open": tuple(sorted(opened))}
    return before.model_copy(update=changes)


def _thought(reasoning: Any) -> str | None:
    """A reply's prose. Its list of actions is left out, with the states that they predict."""
    try:
        reply = json.loads(reasoning) if isinstance(reasoning, str) else reasoning
    except (ValueError, RecursionError):
        return str(reasoning).partition('"executable_plan"')[0] or None
    parts = reply.values() if isinstance(reply, dict) else [reasoning]
    return "\n".join(part for part in parts if isinstance(part, str)) or None
