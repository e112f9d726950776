"""Convert another simulator's log to episode records.

    python examples/convert_log.py examples/kitchen_log.json > episodes.jsonl
    execstate table episodes.jsonl

The log lists commands and their results but no states, so the states are rebuilt here. If your
simulator logs its true state, copy that instead.
"""

import copy
import json
import sys
from pathlib import Path

END = {"stopped": "done", "timeout": "budget", "crash": "error"}


def action(command):
    match command.split():
        case ["goto", fixture]:
            return {"task_type": "navigate", "surface_id": fixture}
        case ["take", thing]:
            return {"task_type": "pick", "object_id": thing}
        case ["put", thing, fixture]:
            return {"task_type": "pick_and_place", "object_id": thing, "surface_id": fixture}
        case ["stop"]:
            return {"task_type": "done"}
    return {"task_type": "invalid"}


def state_after(before, issued, worked):
    state = copy.deepcopy(before)
    if worked and issued["task_type"] == "navigate":
        state["at"] = issued["surface_id"]
    elif worked and issued["task_type"] == "pick":
        state["held"] = issued["object_id"]
        del state["on"][issued["object_id"]]
    elif worked and issued["task_type"] == "pick_and_place":
        state["at"] = state["on"][issued["object_id"]] = issued["surface_id"]
        state["held"] = None
    return state


def convert(task, trial, model):
    start = {"at": None, "held": None, "on": task["objects"], "open": [], "presses": {}}
    turns, state = [], start
    for step in trial["steps"]:
        issued, worked = action(step["command"]), step["result"] == "ok"
        if "thought" in step:
            # This policy was not asked what it holds, so `holding` is left out, not set to null.
            issued["reasoning"] = step["thought"]
        state = state_after(state, issued, worked)
        turns.append({"action": issued, "ok": worked, "state": state})
    return {
        "format": "execstate.episode/1",
        "cell": task["id"],
        "family": "tidy",
        "house": task["scene"],
        "arm": trial["memory"],
        "model": model,
        "seed": 0,
        "units": [
            {"kind": "place", "object": thing, "fixture": fixture}
            for thing, fixture in task["goal"].items()
        ],
        "plan": [action(command) for command in task["solution"]],
        "start": start,
        "turns": turns,
        "end": END[trial["exit"]],
    }


if __name__ == "__main__":
    log = json.loads(Path(sys.argv[1]).read_bytes())
    for task in log["tasks"]:
        for trial in task["trials"]:
            print(json.dumps(convert(task, trial, log["policy"])))
