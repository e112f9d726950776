"""The real experiment, as a user meets it."""

import io
import json
import shutil
import signal
from contextlib import nullcontext

import PIL.Image
import pytest

from execstate.audit import make_table
from execstate.core import store
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.envs.simulation import require_backend
from execstate.experiments import run
from execstate.oracle_plan import load_suite
from execstate.replay import verify
from execstate.runs import cost_report, open_run
from execstate.runs.settings import RunSettings
from tests.loopback import Failure, Loopback, from_builtin, from_plan
from tests.runs.toys import OWN_ARM, calls_used, records

pytestmark = pytest.mark.usefixtures("workers_in_process")


@pytest.fixture
def copy(builtin_run, tmp_path):
    return shutil.copytree(builtin_run, tmp_path / "run")


@pytest.fixture
def hosted(server, small_suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.answer = from_builtin
    model = {"model": "openai/relay", "base_url": server.url(), "observe": "captions"}
    return model | {"suite": small_suite, "families": "restore", "workers": 1}


def test_the_command_prints_the_table_and_says_the_rest_aside(cli, tmp_path, builtin_run):
    (tmp_path / "run.toml").write_text('family = "restore"\ncells = 9\nfeedback = true\n')
    done = cli("run", "--config", "run.toml", "--cells", 1, "--no-feedback")
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "runs").iterdir()
    assert done.stdout.startswith("Table 3") and f"runs/{folder.name}" in done.stderr
    assert records(folder) == [r for r in records(builtin_run) if r["family"] == "restore"]
    assert not (folder / "journal").exists()
    assert json.loads(cli("cost", folder, "--json").stdout)["arms"]["mem"]["traces"] == 1


def test_a_missing_key_is_one_line_before_any_work(cli, server, tmp_path):
    done = cli("run", "--model", "gemini/m", "--base-url", server.url("gemini"))
    assert done.stderr == "execstate: gemini/m needs a key: set GEMINI_API_KEY or GOOGLE_API_KEY\n"
    assert done.returncode == 1 and list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("real_workers")
def test_pixels_reach_the_model_and_the_folder_and_the_key_does_not(server, hosted, monkeypatch):
    try:
        require_backend(Conditions(observe="pixels"))
    except UserError as missing:
        pytest.skip(str(missing))
    monkeypatch.setenv("GEMINI_API_KEY", "dummy-key")
    server.answer = from_plan
    hosted |= {"model": "gemini/m", "base_url": server.url("gemini"), "observe": None}
    stored = open_run(
        run(**hosted, arms=["nomem", "uniform"], image_width=96, image_height=64).folder
    )

    assert all(call.images for call in server.calls)
    sent = {image for call in server.calls for image in call.images}
    assert len(sent) > 3
    assert {PIL.Image.open(io.BytesIO(image)).size for image in sent} == {(96, 64)}
    turns = [turn for path in stored.trace_paths() for turn in store.read_trace(path).turns]
    parts = [part for turn in turns for call in turn["calls"] for part in call["request"]["parts"]]
    assert {stored.frame(part["image"]) for part in parts if isinstance(part, dict)} == sent
    assert not any(b"dummy-key" in path.read_bytes() for path in stored.folder.rglob("*.json*"))


def test_a_paid_command_finds_its_folder_and_adds_only_what_is_new(server, hosted):
    first = run(**hosted, arms="nomem")
    wider = run(**hosted | {"families": ["restore", "find"]}, arms=["nomem", "mem"], seeds=[0, 1])
    assert first.folder == wider.folder and first.folder.parent.name == "runs"
    assert wider.finished == 8 and len(server.calls) == calls_used(wider.folder)
    assert sorted(open_run(wider.folder).suite.families) == ["find", "restore"]
    assert run(**hosted, arms="nomem", slip=0, dry_run=True).folder != first.folder


def test_other_settings_are_refused_by_name(copy, small_suite, server):
    before = (copy / "run.json").read_bytes()
    with pytest.raises(UserError, match=r"--slip was 0.2, now 0.5; --feedback was false, now true"):
        run(suite=small_suite, out=copy, slip=0.5, feedback=True)
    with pytest.raises(UserError, match="--model was builtin, now openai/m"):
        run(
            suite=small_suite, out=copy, model="openai/m", base_url=server.url(), observe="captions"
        )
    assert (copy / "run.json").read_bytes() == before


@pytest.mark.parametrize("version", ["envs.WORLD_VERSION", "prompts.PROMPTS_VERSION"])
def test_another_version_shows_a_finished_run_but_adds_nothing(
    copy, small_suite, version, monkeypatch, capsys
):
    monkeypatch.setattr(f"execstate.{version}", 99)
    before = (copy / "run.json").read_bytes()
    assert run(suite=small_suite, out=copy).complete
    assert "were finished with" in capsys.readouterr().err
    for more in ({"seeds": 1}, {"redo": "mem"}, {"seeds": 1, "dry_run": True}):
        with pytest.raises(UserError, match=r"version \d \(now 99\).*install the execstate that"):
            run(suite=small_suite, out=copy, **more)
    assert (copy / "run.json").read_bytes() == before


def test_hidden_files_are_passed_over_and_a_cut_trace_is_made_anew(copy, small_suite, builtin_run):
    for path in list(copy.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\x00\x05\x16\x07")
    trace = store.trace_paths(copy)[0]
    trace.write_bytes(trace.read_bytes()[:-9])
    assert run(suite=small_suite, out=copy, workers=1).complete and store.is_whole(trace)
    assert make_table(copy).to_json()["groups"] == make_table(builtin_run).to_json()["groups"]
    assert cost_report(copy).arms["mem"].traces == len(open_run(copy).suite.cells)


def test_ctrl_c_during_start_up_is_quiet(cli, tmp_path):
    (tmp_path / "gymnasium.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    # The stand-in is found first, and is the first slow import. A background job ignores SIGINT.
    done = cli("run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert (done.returncode, done.stderr) == (130, "")


def test_an_edited_cell_or_prompt_is_refused_by_name(copy, small_suite, tmp_path, monkeypatch):
    cells = shutil.copytree(small_suite, tmp_path / "edited") / "cells.jsonl"
    cells.write_text(cells.read_text().replace('"instruction": "', '"instruction": "Hurry. ', 1))
    with pytest.raises(UserError, match=r"cell find-\S+ has changed"):
        run(suite=cells, out=copy)

    manifest = json.loads((copy / "run.json").read_text())
    prompt = next(name for name in manifest["arms"]["mem"]["fingerprint"] if "mem/" in name)
    manifest["arms"]["mem"]["fingerprint"][prompt] = "as it was before an edit"
    (copy / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=rf"arm mem has changed \({prompt}\)"):
        run(suite=small_suite, out=copy)


def test_no_arm_joins_arms_that_ran_under_another_policy_prompt(copy, small_suite):
    manifest = json.loads((copy / "run.json").read_text())
    manifest["arms"]["mem"]["fingerprint"]["prompts/mem/write.jinja"] = "its own, so no matter"
    (copy / "run.json").write_text(json.dumps(manifest))
    assert run(suite=small_suite, arms="nomem", out=copy).complete

    manifest["arms"]["mem"]["fingerprint"]["prompts/policy/system.jinja"] = "before an edit"
    (copy / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=r"arm mem has changed \(prompts/policy/system.jinja\)"):
        run(suite=small_suite, arms="actionlog", out=copy)


def test_the_models_settings_reach_the_caption_and_are_never_pooled(hosted):
    low = run(**hosted, arms="nomem", thinking="low", out="low").folder
    usual = run(**hosted, arms="nomem", seeds=1, out="usual").folder
    assert "thinking = low" in " ".join(make_table(records(low)).caption("openai/relay"))
    with pytest.raises(UserError, match="thinking is not given, but low"):
        make_table([low, usual])
    assert not verify(low).differences


def test_a_memory_that_never_gets_written_is_reported(server, hosted, capsys):
    server.answer = lambda call: from_builtin(call) if "task_type" in str(call.schema) else "Sure!"
    usage = cost_report(run(**hosted, arms="mem").folder).arms["mem"].usage
    assert usage["write"].unusable == usage["write"].calls > usage["policy"].unusable == 0
    assert f"{usage['write'].calls} replies could not be used" in capsys.readouterr().err


def test_a_run_of_mostly_unusable_replies_stops_early(server, hosted):
    server.answer = lambda call: "Sure!"
    hosted |= {"families": (), "arms": ["nomem", "mem"], "concurrency": 4}
    with pytest.raises(UserError, match=r"stopped early.*nomem \d+%, mem \d+%.*--max-unusable 1"):
        run(**hosted)
    stopped_at = len(server.calls)
    assert stopped_at < 75
    assert run(**hosted, max_unusable=1).complete and len(server.calls) > stopped_at


def test_a_writer_model_is_asked_priced_and_recorded_apart(server, hosted, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    hosted |= {"arms": "mem", "input_price": 9, "output_price": 9, "max_cost": 5}
    writer = {"writer_model": "anthropic/small", "writer_base_url": server.url("anthropic")}
    with pytest.raises(UserError, match="give --writer-input-price"):
        run(**hosted, **writer)
    writer |= {"writer_input_price": 1, "writer_output_price": 1}
    outcome = run(**hosted, **writer)
    assert {(call.model, "task_type" in str(call.schema)) for call in server.calls} == {
        ("relay", True),
        ("small", False),
    }
    prices = {"relay": 9, "small": 1}
    tokens = zip(server.calls, server.billed, strict=True)
    billed = sum(prices[c.model] * (t.input + t.written / 4 + t.output) for c, t in tokens) / 1e6
    assert outcome.cost == pytest.approx(billed) == cost_report(outcome.folder).paid
    assert records(outcome.folder)[0]["model_settings"] == {"writer_model": "anthropic/small"}
    assert not verify(outcome.folder).differences
    with pytest.raises(UserError, match="--writer-model was anthropic/small, now not set"):
        run(**hosted, out=outcome.folder)

    server.calls.clear()
    assert run(**hosted, writer_model="builtin").complete
    assert all("task_type" in str(call.schema) for call in server.calls)


def test_a_corrected_price_reaches_the_traces(server, hosted):
    hosted["arms"] = "mem"
    run(**hosted, input_price=0.01, output_price=0.01)
    report = cost_report(run(**hosted, input_price=2, output_price=10).folder)
    assert report.paid == pytest.approx(server.bill(2, 10)) == report.arms["mem"].total.cost


def test_an_arm_that_catches_a_provider_fault_still_ends_in_error(server, hosted, tmp_path):
    careless = "with suppress(Exception):\n            model.ask(['Take a note.'], Count)"
    source = "from contextlib import suppress\n" + OWN_ARM.format(on_write=careless)
    (tmp_path / "mine.py").write_text(source)
    server.fault = lambda call: Failure(400) if "Take a note." in call.text else None
    outcome = run(**hosted, arms="mine:Count")
    assert (outcome.finished, outcome.errors, outcome.calls) == (0, 1, 1)


@pytest.mark.usefixtures("real_workers")
def test_mending_ones_own_arm_pays_only_for_new_requests(server, hosted, tmp_path):
    arm, settings = tmp_path / "mine.py", hosted | {"arms": "mine:Count"}
    arm.write_text(OWN_ARM.format(on_write="1 / (2 - self.chunks)"))
    with pytest.raises(UserError, match=r"mine:Count failed on .*ZeroDivision.*mine.py, line 13"):
        run(**settings)
    arm.write_text(OWN_ARM.format(on_write="pass"))
    folder = run(**settings).folder
    assert len(server.calls) == calls_used(folder) > 2

    arm.write_text(OWN_ARM.format(on_write="self.chunks = min(self.chunks, 1)"))
    with pytest.raises(UserError, match=r"changed \(mine.py\).*--redo mine:Count"):
        run(**settings)
    assert run(**settings, redo="mine:Count").calls == len(records(folder)[0]["turns"]) - 2
    arm.unlink()
    assert "min(self.chunks, 1)" in open_run(folder).arm("mine:Count").source


def test_a_folder_is_enough_to_replay(builtin_run, small_suite):
    stored = open_run(builtin_run)
    assert stored.suite.digest == load_suite(small_suite).digest
    assert (stored.model, stored.conditions, stored.settings["workers"]) == (
        "builtin",
        Conditions(),
        1,
    )
    assert stored.trace(stored.suite.cells[0].id, stored.arm("rr").name, 0).record["arm"] == "rr"
    with pytest.raises(UserError, match="did you mean 'memer'"):
        stored.arm("memr")


def test_somebody_elses_files_are_left_alone(small_suite, tmp_path):
    shutil.copytree(small_suite, tmp_path / "suite")
    with pytest.raises(UserError, match=r"holds suite/ but no run\.json"):
        run(suite=small_suite, out=tmp_path)


def test_another_server_under_one_name_is_refused_until_a_folder_is_named(server, hosted):
    folder = run(**hosted, arms="nomem").folder
    with Loopback(from_builtin) as other:
        other.served_by, hosted["base_url"] = "checkpoint-2", other.url()
        with pytest.raises(
            UserError, match=f"--base-url was .* go on with --out {folder}.*another"
        ):
            run(**hosted, arms="nomem")
        run(**hosted, arms="uniform", out=folder)
        with pytest.raises(UserError, match="the path of --base-url"):
            run(**hosted | {"base_url": other.url() + "/checkpoint-3"}, arms="nomem")
    caption = " ".join(make_table(folder).caption("openai/relay"))
    assert "checkpoint-2 (in 1), relay (in 2)" in caption and "asked at 2 addresses" in caption


def test_a_run_folder_named_like_a_suite_is_not_taken_for_it(copy, small_suite, monkeypatch):
    monkeypatch.chdir(copy.parent)
    copy.rename("hard")
    assert RunSettings.load(suite="hard", out="hard").saved_suite is None
    shutil.copytree(small_suite, "long")
    assert RunSettings.load(suite="long").saved_suite.name == "long"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("price", "typed", "starts"), [(1e5, "\n", False), (1e5, "y\n", True), (1, "", True)]
)
def test_at_a_terminal_a_dear_run_with_no_cap_asks_first(
    server, hosted, monkeypatch, price, typed, starts
):
    monkeypatch.setattr("sys.stdin", Terminal(typed))
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    with nullcontext() if starts else pytest.raises(UserError, match="nothing was spent"):
        run(**hosted, arms="nomem", input_price=price, output_price=price)
    assert bool(server.calls) == starts and "Cost: about $" in screen.getvalue()
    assert ("[y/N]" in screen.getvalue()) == (price > 1)
