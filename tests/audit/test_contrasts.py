import numpy as np
import pytest

from execstate.audit import make_table, mcnemar
from execstate.audit.stats import interaction_test
from execstate.core.errors import UserError
from tests.audit.synthetic import save
from tests.audit.test_layouts import failing, printed, rows, shown

SMALL = [record | {"model": "small"} for record in failing(nomem=16, mem=16)]
LARGE = [record | {"model": "large"} for record in failing(nomem=14, mem=0)]


def test_models_are_paired_by_cell_with_the_interaction():
    table = make_table([*SMALL, *LARGE], across="model")
    nomem, mem = (one["metrics"]["success"] for one in table.to_json()["contrasts"])
    assert (table.reference, nomem["c"], nomem["p"]) == ("small", 2, 0.5)
    assert mem["p"] == mcnemar(0, 16) and "interaction" not in nomem
    assert (mem["interaction"]["difference"], mem["interaction"]["p"]) == (
        pytest.approx(0.7),
        mcnemar(0, 14),
    )
    assert rows(shown(table, "across", metric="success")) == [
        ["restore", "small", "20.0%", "20.0%"],
        ["", "large", "30.0%", "100%** p<.001"],
        ["", "interaction", "", "+70.0%** p<.001"],
    ]
    assert "gain in success from memory is higher for MEM" in " ".join(printed(table).split())
    turned = make_table([*SMALL, *LARGE], across="model", reference="Large")
    assert turned.contrasts[1].interactions["success"].difference == pytest.approx(-0.7)


def test_any_condition_or_the_run_itself_can_be_compared(tmp_path):
    terse = [r | {"model": "small", "conditions": {"prompts": "terse", "slip": 0.5}} for r in LARGE]
    files = [save(tmp_path / "a.jsonl", SMALL), save(tmp_path / "b.jsonl", terse)]
    with pytest.raises(UserError, match="--across run"):
        make_table(files)
    by_prompts, by_run = (make_table(files, across=name) for name in ("prompts", "run"))
    assert by_prompts.reference == "default"
    assert shown(by_prompts, "across").warnings == ["The levels also differ in slip."]
    for table in (by_prompts, by_run):
        assert table.contrasts[1].group.metrics["success"].test.p == mcnemar(0, 16)
    with pytest.raises(UserError, match="do not differ in that; try model, run, prompts, slip"):
        make_table(SMALL[:20] + terse[20:], across="polcy")


def test_models_that_met_other_cells_under_one_id_are_not_paired():
    with pytest.raises(UserError, match="different content"):
        make_table([r | {"house": r["model"]} for r in (*SMALL, *LARGE)], across="model")


@pytest.mark.parametrize("eligible", [(1, 1, 1, 1), (0.3, 0.9, 0.5, 0.8)])
def test_main_effects_alone_are_seldom_called_an_interaction(eligible):
    rng = np.random.default_rng(0)

    def rejects(rates):
        n = rng.random((4, 60)) < np.array(eligible)[:, None]
        k = n & (rng.random((4, 60)) < np.array(rates)[:, None] + rng.uniform(-0.1, 0.1, 60))
        return interaction_test(np.stack([k, n], axis=-1))[1] < 0.05

    assert np.mean([rejects((0.1, 0.3, 0.5, 0.7)) for _ in range(300)]) <= 0.07
    assert np.mean([rejects((0.2, 0.2, 0.2, 0.9)) for _ in range(30)]) >= 0.7
