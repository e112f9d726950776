"""The built-in model behaves as its stated rules say."""

import pytest

from execstate.audit import FALSE_BELIEF, FORGETTING, score
from execstate.core.record import Episode


def counts(trace):
    return {name: count.k for name, count in score(Episode.model_validate(trace.record)).items()}


@pytest.mark.parametrize("arm", ["mem", "memer", "rr", "actionlog", "textlog", "notes", "verified"])
def test_with_no_slips_and_no_misses_a_full_account_follows_the_plan(suite, play, arm):
    for cell in suite.cells:
        trace = play(cell, arm, slip=0, miss=0)
        issued = [turn.action.key for turn in Episode.model_validate(trace.record).turns]
        assert issued == [*(step.key for step in cell.plan), ("done", None, None)], cell.id


def test_the_truth_leaves_no_failure(suite, play):
    for cell in suite.cells:
        found = counts(play(cell, "truth", slip=0.5, miss=0.5))
        assert found["success"] == 1, cell.id
        assert not any(found[name] for name in (*FORGETTING, *FALSE_BELIEF)), cell.id


def test_with_no_memory_it_guesses_how_many_presses_are_left(presses, play):
    unit = next(unit for unit in presses.units if (unit.count or 0) > 1)
    made = {
        play(presses, seed=seed, slip=0)
        .record["turns"][-1]["state"]["presses"]
        .get(unit.fixture, 0)
        for seed in range(40)
    }
    assert min(made) < unit.count < max(made)


@pytest.mark.parametrize(
    ("arm", "feedback", "false_done"),
    [("mem", False, 1), ("mem", True, 0), ("verified", False, 0)],
)
def test_a_slipped_press_is_written_down_as_done(presses, play, arm, feedback, false_done):
    assert counts(play(presses, arm, slip=1, miss=0, feedback=feedback))["B2"] == false_done


@pytest.mark.parametrize(("miss", "ghost_picks"), [(0, 0), (1, 1)])
def test_it_trusts_memory_only_when_the_hand_is_unclear(move, play, miss, ghost_picks):
    assert counts(play(move, "actionlog", slip=1, miss=miss))["B1"] == ghost_picks
