"""Random episodes from a toy world, so that the audit is tested without a simulator."""

import copy
import json
import random

from execstate.core import store

FIXTURES = ["table", "chair", "desk", "shelf", "sofa", "fridge", "drawer", "lamp", "kettle"]
OBJECTS = ["cup", "pen", "egg", "book", "key", "bowl", "vase", "fork"]
FAMILIES = ["find", "restore", "routine", "resume"]
# Per arm: the chance of going back in the plan, and of going on after a failed step.
HABITS = {
    "nomem": (0.20, 0.10),
    "uniform": (0.12, 0.25),
    "mem": (0.02, 0.70),
    "memer": (0.10, 0.35),
    "rr": (0.03, 0.55),
}


def act(task_type, object_id=None, surface_id=None, **more):
    return {"task_type": task_type, "object_id": object_id, "surface_id": surface_id, **more}


def make_cell(number, family="restore", houses=40):
    rng = random.Random(f"{family}{number}")
    on = {name: rng.choice(FIXTURES[:5]) for name in OBJECTS}
    objects, units, plan = rng.sample(OBJECTS, len(OBJECTS)), [], []
    kinds = ["place", "place", "place", "visit", "press", "open", "close", "hold"]
    for kind in sorted(rng.sample(kinds, rng.choice([1, 1, 1, 2, 3, 4])), key="hold".__eq__):
        if kind in ("place", "hold"):
            name = objects.pop()
            plan += [act("navigate", None, on[name]), act("pick", name)]
            units.append({"kind": kind, "object": name})
            if kind == "place":
                units[-1]["fixture"] = rng.choice([f for f in FIXTURES[:5] if f != on[name]])
                plan.append(act("pick_and_place", name, units[-1]["fixture"]))
            continue
        fixture = {"press": "lamp", "open": "drawer", "close": "fridge"}.get(kind)
        units.append({"kind": kind, "fixture": fixture or rng.choice(FIXTURES)})
        plan.append(act("navigate", None, units[-1]["fixture"]))
        if kind == "press":
            units[-1]["count"] = rng.randint(1, 3)
        if kind != "visit":
            plan += [act(kind, None, fixture)] * units[-1].get("count", 1)
    return {
        "format": "execstate.episode/1",
        "cell": f"{family}-{number:04}",
        "family": family,
        "house": f"house-{number % houses}",
        "units": units,
        "ordered": family == "routine",
        "sites": {f: [rng.randint(0, 8) / 2, rng.randint(0, 4) / 2] for f in FIXTURES[1:]},
        "plan": plan,
        "start": {"at": None, "held": None, "on": on, "open": ["fridge"], "presses": {}},
    }


def step(before, action, slip=False):
    """Return the turn that the action makes."""
    state = before | {"on": dict(before["on"]), "presses": dict(before["presses"])}
    kind, name, fixture = action["task_type"], action["object_id"], action["surface_id"]
    ok = kind == "done"
    if kind == "navigate" and (not slip or state["at"] == fixture):
        state["at"], ok = fixture, True
    elif kind == "pick" and state["held"] and not slip:
        state["on"][state["held"]], state["held"] = "floor", None
    elif kind == "pick" and not slip and state["on"].get(name) in (state["at"], "floor"):
        del state["on"][name]
        state["held"], ok = name, True
    elif kind == "pick_and_place":
        state["at"] = fixture
        if state["held"] == name and not slip:
            state["on"][name], state["held"], ok = fixture, None, True
    elif kind in ("open", "close", "press") and state["at"] == fixture and not slip:
        ok = True
        if kind == "press":
            state["presses"][fixture] = state["presses"].get(fixture, 0) + 1
        else:
            state["open"] = [f for f in state["open"] if f != fixture] + [fixture] * (
                kind == "open"
            )
    return {"action": action, "ok": ok, "state": state}


def play(cell, arm="nomem", seed=0, model="toy", habits=None, noise=0.03):
    """Follow the plan with lapses. ``noise`` is the chance of an action out of nowhere."""
    rng = random.Random(f"{cell['cell']}{arm}{seed}")
    forgets, presumes = habits or HABITS.get(arm, (0.08, 0.3))
    plan, state, turns, position, end = cell["plan"], cell["start"], [], 0, "budget"
    for _ in range(2 * len(plan) + 2):
        if position and rng.random() < forgets * (3 if position == len(plan) else 0.5):
            position = max(0, position - rng.randint(1, 3))
        stray = rng.random() < noise
        if stray:
            wild = act(
                rng.choice(
                    ["navigate", "pick", "pick_and_place", "open", "close", "press", "invalid"]
                ),
                rng.choice(OBJECTS),
                rng.choice(FIXTURES),
            )
            action = rng.choice([wild, rng.choice(plan), turns[-1]["action"] if turns else wild])
        else:
            action = plan[position] if position < len(plan) else act("done")
        claims = action["task_type"] == "pick_and_place" and rng.random() < 0.9
        action = action | {"holding": action["object_id"] if claims else None}
        slips = rng.random() < (noise / 3 if action["task_type"] == "navigate" else 0.2)
        turns.append(step(state, action, slips))
        state = turns[-1]["state"]
        if action["task_type"] == "done":
            end = "done"
            break
        position += not stray and (turns[-1]["ok"] or rng.random() < presumes)
    return cell | {"arm": arm, "model": model, "seed": seed, "turns": turns, "end": end}


def scripted(cell, actions, /, **fields):
    """The record of these actions, none of which slips."""
    turns, state = [], cell["start"]
    for action in actions:
        turns.append(step(state, action))
        state = turns[-1]["state"]
    end = "done" if actions and actions[-1]["task_type"] == "done" else "budget"
    identity = {"arm": "nomem", "model": "toy", "seed": 0}
    return copy.deepcopy(cell | identity | {"turns": turns, "end": end} | fields)


def experiment(cells=20, arms=tuple(HABITS), families=("restore",), seeds=(0,), **options):
    for family in families:
        for number in range(cells):
            cell = make_cell(number, family)
            for arm in arms:
                for seed in seeds:
                    yield play(cell, arm, seed, **options)


# One object to move, for tests that spell out every turn.
ERRAND = {
    "format": "execstate.episode/1",
    "cell": "errand",
    "family": "restore",
    "units": [{"kind": "place", "object": "cup", "fixture": "desk"}],
    "plan": [
        act("navigate", None, "table"),
        act("pick", "cup"),
        act("pick_and_place", "cup", "desk"),
    ],
    "start": {
        "at": None,
        "held": None,
        "on": {"cup": "table", "pen": "desk"},
        "open": [],
        "presses": {},
    },
}
GO, PICK, PLACE = ERRAND["plan"]
DONE = act("done")


def errand(succeeds=True, **fields):
    return scripted(ERRAND, [GO, PICK, PLACE, DONE] if succeeds else [GO, DONE], **fields)


def save(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def save_run(folder, records, usage=None):
    folder.mkdir()
    (folder / store.MANIFEST).write_text("{}")
    for record in records:
        name = store.trace_name(record["cell"], record["arm"], record["seed"])
        trace = store.Trace(record, {"usage": usage or {}}, [])
        store.write_atomically(folder / name, trace.to_bytes(), durable=False)
    return folder
