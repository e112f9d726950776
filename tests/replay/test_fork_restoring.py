"""One fork at a time, in this process: what is restored, what changes, and what is paid for."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from execstate.agent.loop import run_episode
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.core.messages import ProviderFault, Reply
from execstate.core.record import Action, Episode
from execstate.experiments.forks import interventions as changes
from execstate.experiments.forks.job import ForkJob
from execstate.experiments.forks.judge import Judge
from execstate.experiments.forks.points import ForkPoint, failures_by_turn
from execstate.memory import ARMS
from execstate.memory.arms import parse_arm
from execstate.models import builtin
from execstate.oracle_plan import build_suite
from tests.scripted import ScriptedPolicy, text_of

pytestmark = pytest.mark.usefixtures("workers_in_process")

OWN_ARMS = '''
from pydantic import BaseModel, PrivateAttr
from execstate.memory import Frame, Memory

class Line(BaseModel):
    line: str

class Asks(Memory):
    """It calls the model when it writes and when it reads, and reading changes it."""
    lines: list[str] = []
    last: Frame | None = None
    reads: int = 0

    def write(self, chunk, model):
        self.lines.append(model.ask(chunk.show(), Line).line)
        self.last = chunk.frames[1]

    def read(self, query, model):
        self.reads += 1
        gist = model.ask([f"Sum up, for read {self.reads}: {self.lines}"], Line).line
        return [gist, *self.lines, *filter(None, [self.last])]

class Hides(Memory):
    _writes: int = PrivateAttr(0)

    def write(self, chunk, model):
        self._writes += 1

    def read(self, query, model):
        return [f"{self._writes} skills so far"]
'''


@cache
def move():
    """A house, and a cell whose plan is navigate, pick, pick_and_place."""
    suite = build_suite(["restore"], 6)
    wanted = ["navigate", "pick", "pick_and_place"]
    cell = next(c for c in suite.cells if [step.task_type for step in c.plan] == wanted)
    return suite.houses[cell.house], cell


def arm_of(name):
    return parse_arm(name, OWN_ARMS if name.startswith("own:") else None)


def play(arm, ask=builtin.answer, **conditions):
    chosen = Conditions(**conditions)
    return run_episode(*move(), arm_of(arm), seed=0, model="m", conditions=chosen, ask=ask)


def point_of(trace, turn):
    episode = Episode.model_validate(trace.record)
    conditions = Conditions(**episode.conditions)
    judge = Judge(*move(), 0, conditions.slip)
    for earlier in episode.turns[:turn]:
        judge.step(earlier.action)
    failures = failures_by_turn(episode).get(turn, ())
    correct, arm = tuple(judge.correct()), arm_of(episode.arm)
    return ForkPoint(
        *move(), arm, 0, conditions, turn, failures, correct, (), False, trace.to_bytes()
    )


def fork(point, change, ask, repeat=1, to_end=False):
    return ForkJob("run", point, change, repeat, to_end, "m", point.conditions).run(ask)


def calls_of(turns):
    return [call for line in turns for call in line["calls"]]


def replaying(calls):
    replies = (Reply(**call["reply"]) for call in calls)
    return lambda request: next(replies)


def as_stored(value):
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("observe", ["captions", "pixels"])
@pytest.mark.parametrize("arm", [*ARMS, "memer:cap=2,force=true", "own:Asks"])
def test_the_control_with_the_original_seed_is_the_original(arm, observe):
    original = play(arm, slip=0.5)
    if observe == "pixels":
        original = play(arm, replaying(calls_of(original.turns)), slip=0.5, observe=observe)
        assert "image" in original.turns[0]["calls"][-1]["request"]["parts"][1]
    assert len(original.turns) >= 4
    for turn in (0, 2, len(original.turns) - 1):
        policy = [c for c in original.turns[turn]["calls"] if c["request"]["purpose"] == "policy"]
        ask = replaying([*policy, *calls_of(original.turns[turn + 1 :])])
        again = fork(point_of(original, turn), changes.Control(), ask, repeat=0, to_end=True)
        assert as_stored(again.turns) == as_stored(original.turns)
        assert again.record["turns"] == original.record["turns"]
        assert not again.summary["fork"]["request_changed"]


def test_a_fork_pays_for_one_call_with_a_fresh_seed_that_all_interventions_share():
    original = play("own:Asks")
    point, seeds = point_of(original, 2), {}
    for change in (changes.Control(), changes.Told(), changes.Blank(), changes.TrueMemory()):
        for repeat in (1, 2):
            model = ScriptedPolicy()
            trace = fork(point, change, model, repeat)
            [request] = model.requests
            seeds.setdefault(repeat, set()).add(request.seed)
            usage = trace.summary["usage"]
            assert {name: u["calls"] for name, u in usage.items() if u["calls"]} == {"policy": 1}
            assert as_stored(trace.turns[:2]) == as_stored(original.turns[:2])
    [first], [second] = seeds.values()
    assert len({first, second, original.turns[2]["calls"][-1]["request"]["seed"]}) == 3


def request_under(change, arm="rr", **conditions):
    model = ScriptedPolicy()
    trace = fork(point_of(play(arm, slip=0, **conditions), 2), change, model)
    assert trace.summary["fork"]["request_changed"] == (change.kind != "control")
    return model.requests[-1]


def test_each_intervention_changes_what_it_says():
    control = request_under(changes.Control())
    nomem = text_of(request_under(changes.Control(), "nomem"))
    assert "[now" in text_of(control)
    assert text_of(request_under(changes.Blank())) == nomem
    assert text_of(request_under(changes.Blank(), "verified")) == nomem
    assert request_under(changes.TrueMemory()) == request_under(changes.Control(), "truth")
    told = request_under(changes.Control(), "actionlog", feedback=True)
    assert request_under(changes.Told(), "actionlog").system == told.system != control.system
    assert "The previous skill worked" in text_of(request_under(changes.Told()))
    without = request_under(changes.Control(), "rr:now=false")
    assert request_under(changes.Option({"now": "false"})) == without
    replaced = request_under(changes.Replace("Done: pick", "Fumbled: pick"))
    assert text_of(replaced) == text_of(control).replace("Done: pick", "Fumbled: pick")
    edit = changes.Edit(Path("e.json"), {"summary": "All is well."}, False)
    assert "All is well." in text_of(request_under(edit, "mem"))


def test_what_would_change_nothing_is_not_bought():
    def applies(change, arm, turn=2, **conditions):
        return change.applies(point_of(play(arm, **conditions), turn), False)

    assert not applies(changes.Blank(), "nomem")
    assert not applies(changes.TrueMemory(), "truth")
    assert not applies(changes.Told(), "mem", turn=0)
    assert not applies(changes.Told(), "mem", feedback=True)
    assert not applies(changes.Option({"now": "false"}), "mem")
    assert not applies(changes.Option({"now": "true"}), "rr")
    assert applies(changes.Option({"now": "true"}), "rr:now=false")
    # Frame ids are hexadecimal, and options are not text to edit.
    assert not applies(changes.Replace("e", "x"), "memer")


def test_an_arm_with_state_outside_its_fields_is_refused_before_any_call():
    model = ScriptedPolicy()
    with pytest.raises(UserError, match="keeps state outside its fields"):
        fork(point_of(play("own:Hides"), 2), changes.Control(), model)
    assert not model.requests


def test_a_run_of_another_simulator_version_is_refused():
    original = play("nomem")
    original.turns[0]["frames"][0]["id"] = "0" * 24
    with pytest.raises(UserError, match="no longer shows the frames"):
        fork(point_of(original, 2), changes.Control(), ScriptedPolicy())


def ghost_pick():
    """Every first pick slips, and the policy carries on as if it had not."""
    go, pick, put = move()[1].plan
    claim = json.dumps(put.model_dump() | {"holding": put.object_id})
    return play("actionlog", ScriptedPolicy(go, pick, claim), slip=1), claim


def test_outcomes_of_one_turn():
    (original, claim), (go, pick, put) = ghost_pick(), move()[1].plan
    done = Action(task_type="done")

    def outcome(turn, *replies):
        trace = fork(point_of(original, turn), changes.Control(), ScriptedPolicy(*replies))
        return trace.summary["fork"]["failure"], trace.summary["fork"]["outcome"]

    assert outcome(2, pick) == ("B1", "cured"), "though it slips again"
    assert outcome(2, claim) == ("B1", "repeated")
    assert outcome(2, done) == outcome(2, put) == outcome(2, "?", "?") == ("B1", "swapped")
    assert outcome(3, go) == ("B2", "cured")
    assert outcome(3, done) == ("B2", "repeated")
    assert outcome(3, claim) == outcome(3, pick) == ("B2", "swapped")
    assert outcome(1, pick) == (None, "kept")
    assert outcome(1, go) == (None, "broken")

    unnamed = replace(point_of(play("nomem", ScriptedPolicy(pick)), 0), failures=("other",))
    outcomes = [fork(unnamed, changes.Control(), ScriptedPolicy(a)) for a in (go, pick, done)]
    assert [t.summary["fork"]["outcome"] for t in outcomes] == ["cured", "repeated", "swapped"]


def test_outcomes_to_the_end():
    (original, claim), (go, pick, put) = ghost_pick(), move()[1].plan

    def outcome(*replies):
        model = ScriptedPolicy(*replies)
        fields = fork(point_of(original, 2), changes.Control(), model, to_end=True).summary["fork"]
        return fields["outcome"], fields["success"]

    assert outcome(pick, pick, put, put, put) == ("cured", True)
    assert outcome(claim, go, pick, pick, put, put, put) == ("repeated", True)
    assert outcome(pick, pick) == ("swapped", False)


def test_a_provider_fault_gives_an_error_and_no_outcome():
    def failing(request):
        raise ProviderFault("down")

    trace = fork(point_of(play("mem"), 2), changes.Blank(), failing)
    assert (trace.record["end"], trace.summary["fork"]["outcome"]) == ("error", None)
