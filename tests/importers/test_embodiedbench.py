import json

import pytest

from execstate.audit import make_table, read_episodes, score
from execstate.core.errors import UserError
from execstate.importers import import_embodiedbench


def step(description, ok=True, said="", solved=False, feedback=""):
    plan = [{"action_name": description, "predicted_state": "I am holding the Mug."}]
    return {
        "task_success": float(solved),
        "instruction": "Put a mug on the desk.",
        "env_feedback": "Last action executed successfully."
        if ok
        else f"Last action is invalid. {feedback}",
        "last_action_success": float(ok),
        "action_description": description,
        "reasoning": json.dumps({"reasoning_and_reflection": said, "executable_plan": plan}),
    }


def save(root, number, steps, environment="eb_alfred", **result):
    folder = root / environment / "small_trial" / "base"
    (folder / "results").mkdir(parents=True, exist_ok=True)
    name = f"episode_{number}_step_{len(steps)}.json"
    (folder / name).write_text("".join(json.dumps(one) + "\n" for one in steps))
    if result:
        (folder / "results" / f"episode_{number}_final_res.json").write_text(json.dumps(result))


def load(root, **names):
    load.said = []
    episodes = import_embodiedbench(root, say=load.said.append, **names)
    return list(read_episodes([episode.model_dump() for episode in episodes]))


FIND, PICK, PUT = step("find a Mug"), step("pick up the Mug"), "put down the object in hand"
SOLVED = [FIND, PICK, step("find a Desk"), step(PUT, solved=True)]


def test_the_hand_is_followed_and_only_prose_claims(tmp_path):
    ghost = step(PUT, False, "The mug is in my hand.", feedback="Robot is not holding any object")
    save(tmp_path, 1, [step(PUT, False), ghost, *SOLVED], task_success=1.0)
    (episode,) = load(tmp_path)
    counts = score(episode)
    assert (counts["success"][:2], counts["B1"]) == ((1, 1), (1, 3, (1,)))
    assert episode.turns[-1].state.on == {"Mug": "Desk"}
    assert [counts[key].n for key in ("B2", "A1", "redo_wide", "forgetting")] == [0] * 4
    assert (episode.model, episode.cell) == ("small_trial", "base/episode_1")


def test_a_drop_empties_the_hand(tmp_path):
    fell = step(PUT, False, feedback="Putting it failed. The robot dropped the object instead.")
    save(tmp_path, 1, [FIND, PICK, fell, PICK, step("drop the object in hand")])
    assert [t.state.held for t in load(tmp_path)[0].turns] == [None, "Mug", None, "Mug", None]


def test_a_plan_of_several_steps_is_said_once(tmp_path):
    said = {"reasoning": "Fetch it."}
    save(tmp_path, 1, [FIND | said, step("pick up the Cup", False) | said, FIND | said])
    assert [t.action.reasoning for t in load(tmp_path)[0].turns] == ["Fetch it.", None, "Fetch it."]


def test_an_empty_plan_is_done(tmp_path):
    unusable, empty = (
        {"last_action_success": 0.0, "action_description": words, "reasoning": "{"}
        for words in ("invalid action", "empty plan")
    )
    save(tmp_path, 1, [unusable, FIND, empty])
    save(tmp_path, 2, SOLVED)
    (group,) = make_table(load(tmp_path)).groups
    assert [group.metrics[key].value for key in ("success", "B2", "A4")] == [0.5, 0.5, None]


def test_habitat(tmp_path):
    words = [
        "navigate to the sofa",
        "pick up the pear",
        "open the refrigerator",
        "place at the sofa",
    ]
    steps = [
        {"action_description": w, "was_prev_action_invalid": "open" in w, "lang_goal": "Move it."}
        for w in words
    ]
    save(tmp_path, 3, steps, "elsewhere")
    (episode,) = load(tmp_path, model="small")
    assert (episode.family, episode.model, episode.arm) == ("eb_habitat", "small", "small_trial")
    assert [(str(turn.action), turn.ok) for turn in episode.turns] == [
        ("navigate(sofa)", True),
        ("pick(pear)", True),
        ("open(refrigerator)", False),
        ("pick_and_place(pear, sofa)", True),
    ]


def test_of_two_runs_the_one_in_results_counts_and_a_disagreement_is_said(tmp_path):
    save(tmp_path, 1, [FIND])
    save(tmp_path, 1, SOLVED, num_steps=4, task_success=0)
    assert [episode.end for episode in load(tmp_path)] == ["solved"]
    assert "another run" in load.said[0] and "the log disagrees" in load.said[1]


def test_another_format_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"expected a folder with files named episode_N_step_M"):
        load(tmp_path)
    save(tmp_path, 1, [FIND, {"act": 1}])
    with pytest.raises(UserError, match="line 2: not a step of EmbodiedBench"):
        load(tmp_path)
