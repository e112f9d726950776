import json

import pytest

from execstate import audit
from execstate.core.errors import UserError
from execstate.experiments import recall
from tests.loopback import Loopback, from_builtin

pytestmark = pytest.mark.usefixtures("workers_in_process")


def test_a_paid_run_resumes_and_is_reported_without_its_key(
    quick_cli, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    out = tmp_path / "run"
    with Loopback(from_builtin) as server:
        settings = {"model": "openai/test", "base_url": server.url(), "observe": "captions"}
        settings |= {"episodes": 2, "arms": ["nomem", "truth"], "workers": 1, "out": out}
        first, again = recall.recall(**settings), recall.recall(**settings)
    assert first.complete and first.calls == len(server.calls) > 0 and again.calls == 0

    printed = json.loads(quick_cli("recall", out, "--json").stdout)
    nomem, truth = (group["metrics"]["moved_surface"] for group in printed["groups"])
    assert printed["baseline"] == "nomem" and nomem["value"] < 0.5 and truth["value"] == 1
    # However many questions they hold, two episodes can give no smaller p.
    assert truth["p"] == 0.5
    assert (out / "recall.png").exists() and (out / "recall.pdf").exists()

    recall.print_table(recall.make_table(out), full=True)
    text = capsys.readouterr().out
    assert "openai/test" in text and max(map(len, text.splitlines())) <= 100

    misses = recall.find_misses(out)
    assert {case.result.arm for case in misses} == {"nomem"}
    [ceiling] = recall.find_question(out, misses[0].asked.question.id, ["truth"])
    assert "Done: put the" in ceiling.describe() and "(empty)" in misses[0].describe()
    with pytest.raises(UserError, match="execstate recall"):
        audit.make_table(out)
