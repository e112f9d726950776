import json

from typer.testing import CliRunner

from execstate.audit import Variant, make_table
from execstate.cli import app
from tests.audit.synthetic import (
    DONE,
    ERRAND,
    GO,
    PLACE,
    errand,
    experiment,
    save,
    save_run,
    scripted,
)

RECORDS = list(experiment(8, arms=("nomem", "rr")))


def test_export_then_table_without_simulator_or_sdk(cli, tmp_path):
    exported = cli("export", save_run(tmp_path / "run", RECORDS)).stdout
    assert list(map(json.loads, exported.splitlines())) == RECORDS
    (tmp_path / "log.jsonl").write_text(exported)
    flags = "--strict", "--immediate-free", "--multi", "--manip2"
    result = cli("table", "log.jsonl", "--json", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(result.stdout) == make_table(RECORDS, Variant(*[True] * 4)).to_json()
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"mujoco", "openai", "google", "anthropic", "scipy", "matplotlib"}


def test_an_unknown_baseline_lists_the_arms(quick_cli, tmp_path):
    result = quick_cli("table", save(tmp_path / "log.jsonl", RECORDS), "--baseline", "none")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count("\n") == 1 and "found: nomem, rr" in result.stderr


def test_evidence_shows_the_turn(quick_cli, tmp_path):
    ghost = scripted(ERRAND, [GO, PLACE | {"holding": "cup"}, DONE], arm="mem")
    (tmp_path / "log.json").write_text(json.dumps([errand(), ghost]))
    text = quick_cli("evidence", "log.json", "--metric", "b1", "--arm", "MEM").stdout
    assert text.splitlines() == [
        "B1 ghost pick = 1/1: toy, restore, MEM",
        "  errand, seed 0: 1/1  (log.json, line 1, record 2)",
        "    turn 1: pick_and_place(cup, desk) failed; held nothing, claimed cup",
    ]
    (found,) = json.loads(quick_cli("evidence", "log.json", "--metric", "B2", "--json").stdout)
    assert (found["arm"], found["turns"]) == ("mem", [2])


def test_power_prints_cells_and_cost(tmp_path):
    log = str(save(tmp_path / "log.jsonl", RECORDS))
    result = CliRunner().invoke(app, ["power", log, "--cost-per-episode", "0.5"])
    row = next(line.split() for line in result.stdout.splitlines() if "R&R" in line)
    assert row[:3] == ["restore", "R&R", "8"] and row[-1] == f"${row[3]}.00"


def test_the_table_prints_in_a_windows_code_page(cli, tmp_path):
    log = save(tmp_path / "log.jsonl", [errand(), errand(arm="记忆")])
    result = cli("table", log, env={"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    assert result.returncode == 0, result.stderr
    assert "-----" in result.stdout and "\\u8bb0" in result.stdout


def test_a_fault_of_the_file_system_is_one_line(quick_cli):
    result = quick_cli("table", "long" * 100)
    assert result.returncode == 1 and result.stderr.count("\n") == 1


def test_a_seed_of_128_bits_is_printed_as_it_was_given(quick_cli, tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(errand(seed=2**127)))
    (found,) = json.loads(quick_cli("evidence", "log.json", "--metric", "success", "--json").stdout)
    assert found["seed"] == 2**127
