import json
from collections import Counter
from statistics import fmean

import pytest

from execstate.core.conditions import Conditions
from execstate.core.messages import ProviderFault, Reply
from execstate.experiments.recall.job import RecallJob
from execstate.experiments.recall.questions import questions_about
from execstate.experiments.recall.recording import record
from execstate.experiments.recall.results import MOVED, RecallResult
from execstate.experiments.recall.scripts import draw_scripts
from execstate.memory.arms import parse_arm
from execstate.models import builtin
from execstate.oracle_plan.fit import suits
from execstate.oracle_plan.pools import generated_pool, sampled_pool
from tests.scripted import text_of

pytestmark = pytest.mark.usefixtures("workers_in_process")

BLIND = Conditions(writer_goal=False, writer_action=False)
OWN = """
from execstate.memory import Memory

class Own(Memory):
    chunks: int = 0
    asked: list[str] = []

    def write(self, chunk, model):
        self.chunks += 1

    def read(self, query, model):
        self.asked.append(query.text)
        return [f"{self.chunks} chunks, {len(self.asked)} questions"]
"""


@pytest.fixture(scope="module")
def dealt():
    return draw_scripts(generated_pool(0), 240, 0, 0.2)[0]


def run(episode, arm, reply=None, model="builtin"):
    """`reply` answers the questions, and `builtin` writes the memory."""
    requests = []

    def ask(request):
        requests.append(request)
        if reply and request.purpose == "policy":
            return Reply(reply(request), "scripted")
        return builtin.answer(request)

    arm = parse_arm(arm, OWN if ":Own" in arm else None)
    house, script = episode
    trace = RecallJob(house, script.cell, arm, 0, model, BLIND, script=script).run(ask)
    return RecallResult.model_validate(trace.record), trace, requests


def test_an_episode_is_the_same_however_many_there_are(dealt):
    assert draw_scripts(generated_pool(0), 2, 0, 0.2)[0] == dealt[:2]
    assert all(12 <= len(script.cell.plan) + 1 <= 24 for _, script in dealt)


def test_procthor_houses_host_episodes(thor_houses):
    pool = sampled_pool(thor_houses / "second.json", 0)
    result, _, _ = run(draw_scripts(pool, 1, 0, 0.2)[0][0], "truth")
    assert len(result.asked) >= 3 and all(asked.right for asked in result.asked)


def test_shortcuts_stay_at_chance(dealt):
    hits, odds = Counter(), []
    for house, script in dealt:
        surfaces = [house.fixture_by_id[name] for name in script.surfaces]
        last_room = house.fixture_by_id[script.endings[0]].room
        for unit in script.cell.units:
            item = house.object_by_id[unit.object]
            first_room = house.fixture_by_id[script.cell.start.on[item.id]].room
            guesses = {
                "first listed": surfaces[:1],
                "last listed": surfaces[-1:],
                "numbered 1": [s for s in surfaces if s.id.endswith("_1")],
                "largest": [max(surfaces, key=lambda s: s.size[0] * s.size[1])],
                "its home": [s for s in surfaces if s.id == item.home],
                "suits it": [s for s in surfaces if suits(item, s, house.room_by_id[s.room].kind)],
                "first room": [s for s in surfaces if s.room == first_room],
                "another room": [s for s in surfaces if s.room != first_room],
                "last room": [s for s in surfaces if s.room == last_room],
            }
            odds.append(1 / len(surfaces))
            for name, options in guesses.items():
                hits[name] += fmean(s.id == unit.fixture for s in options or surfaces)
    rates = {name: total / len(odds) for name, total in hits.items()}
    print(f"chance {fmean(odds):.3f}", rates)
    assert max(rates.values()) < fmean(odds) + 0.025


def test_questions_agree_with_the_captions(dealt):
    kinds = set()
    for house, script in dealt[:4]:
        recording = record(house, script, BLIND)
        captions = [shot.caption for step in recording.steps for shot in step.shots]
        moved = [house.object_by_id[unit.object].kind for unit in script.cell.units]
        for question in questions_about(recording):
            kinds.add(question.kind)
            item = house.object_by_id[question.expected.object_id]
            assert f"{item.description} on" not in captions[-1]
            if question.kind == "never_seen":
                assert not any(item.description in caption for caption in captions)
                continue
            surface = house.fixture_by_id[question.expected.surface_id]
            on = "in" if surface.kind == "sink" else "on"
            assert any(f"{item.description} {on} the {surface.description}" in c for c in captions)
            assert question.kind not in MOVED or moved.count(item.kind) == 1
    assert kinds == {"moved", "moved_twice", "lookalike", "seen", "never_seen"}


@pytest.fixture(scope="module")
def hard():
    return draw_scripts(generated_pool(0), 1, 0, 0.2, "hard")[0][0]


def test_hard_questions_fit_exactly_one_object_by_what_was_done(hard):
    house, script = hard
    kind = {name: house.object_by_id[name].kind for name in script.cell.objects}
    recording = record(house, script, BLIND)
    puts = [turn for turn in recording.simulation.world.turns if turn.ok and not turn.scripted]
    own = [turn.action.object_id for turn in puts if turn.action.task_type == "pick_and_place"]
    questions = questions_about(recording)
    assert {q.kind for q in questions} >= {"lookalike", "moved_twice", "by_other", "order", "count"}
    for question in questions:
        item, text = question.expected.object_id, question.text
        alike = [name for name in own if kind[name] == kind[item]]
        if question.kind == "count":
            assert sorted(Counter(alike).values()) == [1, 2, 3]
            assert ("once", "twice", "three times")[own.count(item) - 1] in text
        elif "just" in text:
            [anchor] = [name for name in own if house.object_by_id[name].description in text]
            assert own[own.index(anchor) + (1 if "just after" in text else -1)] == item
        elif question.kind == "order":
            assert item == alike[0 if "first" in text else -1]
        elif "someone else" in text:
            assert item in script.brought and item not in own and alike


@pytest.mark.parametrize("arm", ["window:k=60", "truth"])
def test_the_whole_history_answers_every_hard_question(hard, arm):
    result, _, _ = run(hard, arm)
    assert len(result.asked) >= 6 and all(asked.right for asked in result.asked)


def test_the_truth_tells_each_thing_that_the_housemate_brought(hard):
    _, _, requests = run(hard, "truth")
    assert text_of(requests[-1]).count("- someone brought the ") == len(hard[1].brought) > 0


def test_a_log_of_its_own_actions_misses_what_the_housemate_did(hard):
    result, _, _ = run(hard, "actionlog")
    placed = [
        a for a in result.asked if a.question.kind == "by_other" and "been" in a.question.text
    ]
    assert placed and not any(asked.right for asked in placed)


def test_writers_are_blind_and_write_once(dealt):
    result, _, requests = run(dealt[0], "mem")
    writes = [text_of(request) for request in requests if request.purpose == "write"]
    assert len(writes) == result.chunks
    hidden = ["<instruction>", "Skill issued", *(asked.question.text for asked in result.asked)]
    assert not any(text in write for text in hidden for write in writes)


def test_a_question_cannot_change_a_users_memory(dealt):
    result, trace, _ = run(dealt[0], "mine:Own")
    shown = {line["shown"][0] for line in trace.turns if "question" in line}
    assert shown == {f"{result.chunks} chunks, 1 questions"}


@pytest.mark.parametrize("wrapper", ["%s", "```json\n%s\n```", "Let me think. %s Done."])
def test_wrapped_answers_are_read(dealt, wrapper):
    result, _, _ = run(dealt[0], "truth", lambda request: wrapper % builtin.answer(request).text)
    assert all(asked.right for asked in result.asked)


def invented(request):
    return json.dumps({"task_type": "fly", "object_id": "orb_9", "room_id": 7, "surface_id": "x_9"})


@pytest.mark.parametrize(
    ("arm", "model", "cause"),
    [
        ("nomem", "builtin", "never_stored"),
        ("window:k=1", "builtin", "evicted"),
        ("truth", "builtin", "misread"),
        ("uniform:cap=99", "openai/vlm", "misread"),
        ("notes", "openai/vlm", "unknown"),
    ],
)
def test_an_invented_id_is_a_miss_with_its_cause(dealt, arm, model, cause):
    result, _, _ = run(dealt[0], arm, invented, model)
    assert not any(asked.right for asked in result.asked)
    assert {a.cause for a in result.asked if a.question.kind in ("moved", "seen")} == {cause}


def test_a_fault_is_an_error_and_nonsense_a_miss(dealt):
    def fail(request):
        raise ProviderFault("planted")

    result, _, _ = run(dealt[0], "nomem", fail)
    assert (result.end, result.error, result.asked) == ("error", "planted", ())
    result, _, _ = run(dealt[0], "nomem", lambda request: '{"no": "idea"}')
    assert {asked.cause for asked in result.asked} == {"unusable"}
