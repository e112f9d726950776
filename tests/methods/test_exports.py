"""Runs as rows and as training data, read back with the libraries that they are for."""

import json

import datasets
import pandas
import pytest
from typer.testing import CliRunner

from execstate.audit import load_metric, make_table, metric, read_episodes
from execstate.cli import app
from execstate.core.errors import UserError
from execstate.core.store import read_trace
from execstate.experiments import run
from execstate.exports import columns, turn_rows, turns_frame, write_training_data, write_turns
from execstate.exports.training import split_of
from execstate.models import request_as_sent
from execstate.runs import open_run
from tests.audit.synthetic import errand

TINY = {"image_width": 64, "image_height": 48, "workers": 1, "suite_seed": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return run(families="resume", cells=8, arms=["nomem", "uniform:cap=2"], out=out, **TINY).folder


def load(path, tmp_path):
    return datasets.load_dataset(str(path), cache_dir=str(tmp_path / "cache"))


def test_the_rows_add_up_to_the_table_in_every_format(folder, tmp_path):
    for name in ("turns.csv", "turns.PARQUET"):
        done = CliRunner().invoke(app, ["export", str(folder), "--turns", str(tmp_path / name)])
        assert done.exit_code == 0, done.output
    read = pandas.read_csv(tmp_path / "turns.csv"), pandas.read_parquet(tmp_path / "turns.PARQUET")
    for frame in (*read, turns_frame(folder)):
        assert len(frame) == sum(len(episode.turns) for episode in read_episodes(folder))
        assert set(frame.condition_slip) == {0.2}
        for group in make_table(folder).groups:
            turns = frame[frame.arm == group.arm]
            assert turns.calls.sum() == len(turns)
            assert turns.groupby("cell").success.first().sum() == group.metrics["success"].k
            for key in ("repeat", "overrun", "insertions", "B2"):
                assert turns[key].sum() == group.metrics[key].k
        assert frame.insertions.sum() > 0


def test_an_error_counts_for_nothing_and_a_formula_stays_text(folder, tmp_path):
    record = next(read_episodes(folder)).model_dump(mode="json")
    record |= {"end": "error", "error": "outage", "turns": record["turns"][:1], "arm": "=1+1"}
    (row,) = turn_rows(record)
    assert (row["success"], row["repeat"], row["cost"], row["end"]) == (None, None, None, "error")
    write_turns(record, tmp_path / "turns.csv")
    assert ",'=1+1," in (tmp_path / "turns.csv").read_text()
    with pytest.raises(UserError, match=r"as \.csv or \.parquet"):
        write_turns(record, tmp_path / "turns.xlsx")


def test_examples_are_the_requests_with_the_oracles_answer_split_by_house(folder, tmp_path):
    counts = write_training_data(folder, tmp_path / "data")
    data = load(tmp_path / "data", tmp_path)
    assert {split: len(rows) for split, rows in data.items()} == {
        s: n for s, n in counts.items() if n
    }
    assert len(data) > 1
    agreed = set()
    for split, examples in data.items():
        for example in examples:
            trace = open_run(folder).trace(example["cell"], example["arm"], example["seed"])
            line = trace.turns[example["turn"]]
            system, user, answer = (message["content"] for message in example["messages"])
            request = request_as_sent(line["calls"][0]["request"])
            assert (system, [user]) == (request["system"], request["parts"])
            assert list(json.loads(answer)) == list(request["schema"]["properties"])
            assert json.loads(answer).items() >= line["oracle"].items()
            assert split == split_of(example["house"])
            agreed.add(example["policy_agreed"])
    assert agreed == {True, False}
    with pytest.raises(UserError, match="in the way"):
        write_training_data(folder, tmp_path / "data")


def test_the_benchmarks_houses_are_left_out_unless_asked(folder, tmp_path, capsys):
    reported = run(families="find", cells=1, arms="nomem", workers=1, out=tmp_path / "run").folder
    with pytest.raises(UserError, match="in the benchmark's houses"):
        write_training_data(reported, tmp_path / "none")
    usual = write_training_data([reported, folder], tmp_path / "usual")
    assert "left out 1 episode in the benchmark's houses" in capsys.readouterr().err
    assert usual == write_training_data(folder, tmp_path / "others")
    assert sum(write_training_data(reported, tmp_path / "all", benchmark_houses=True).values())


@pytest.mark.parametrize("shown", ["pixels", "captions"])
def test_datasets_loads_a_picture_for_each_place_in_the_chat(shown, server, tmp_path):
    model = {"model": "openai/m", "base_url": server.url(), "observe": shown}
    out = run(families="find", cells=2, arms="uniform:cap=2", out=tmp_path / "run", **model, **TINY)
    paid = len(server.calls)
    write_training_data(out.folder, tmp_path / "data", pixels=True)
    examples = [one for split in load(tmp_path / "data", tmp_path).values() for one in split]
    turns = sum(len(read_trace(path).turns) for path in open_run(out.folder).trace_paths())
    assert (len(examples), len(server.calls)) == (turns, paid)
    for example in examples:
        places = [part for part in example["messages"][1]["content"] if part["type"] == "image"]
        assert [image.size for image in example["images"]] == [(64, 48)] * len(places)
        assert len(places) == (3 if example["turn"] else 1)


def test_a_chat_template_shows_what_a_served_model_is_sent_and_ends_in_the_answer(server, tmp_path):
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    except OSError:
        pytest.skip("the tokenizer cannot be downloaded")
    model = {"model": "openai/m", "base_url": server.url(), "observe": "captions"}
    out = run(families="find", cells=1, arms="nomem", out=tmp_path / "run", **model, **TINY)
    write_training_data(out.folder, tmp_path / "data")
    (examples,) = load(tmp_path / "data", tmp_path).values()
    body, messages = server.calls[0].body, examples[0]["messages"]
    system, (user,) = (message["content"] for message in body["messages"])
    served = [{"role": "system", "content": system}, {"role": "user", "content": user["text"]}]
    prompt = tokenizer.apply_chat_template(served, tokenize=False, add_generation_prompt=True)
    trained_on = tokenizer.apply_chat_template(messages, tokenize=False)
    assert trained_on.startswith(prompt)
    answer = json.loads(trained_on.removeprefix(prompt).partition(tokenizer.eos_token)[0])
    assert list(answer) == list(body["response_format"]["json_schema"]["schema"]["properties"])
    assert "explanation_text" in answer


def test_the_policy_agreed_even_if_a_wrapper_changed_its_action(save, tmp_path):
    wrapper = """
import gymnasium

class Fumble(gymnasium.ActionWrapper):
    def action(self, action):
        return action.model_copy(update={"task_type": "invalid"})
"""
    save({"fumble.py": wrapper})
    chosen = {"families": "find", "cells": 1, "arms": "nomem", "wrappers": "fumble.py:Fumble"}
    out = run(out=tmp_path / "run", **chosen, **TINY)
    write_training_data(out.folder, tmp_path / "data")
    (examples,) = load(tmp_path / "data", tmp_path).values()
    assert next(read_episodes(out.folder)).turns[0].action.task_type == "invalid"
    assert examples[0]["policy_agreed"]


@pytest.mark.parametrize("flags", [[], ["--turns", "t.csv"], ["--training", "data"]])
def test_a_run_named_twice_is_refused(folder, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(folder)
    done = CliRunner().invoke(app, ["export", str(folder), "link", *flags])
    assert "link is given twice" in str(done.exception) + done.output
    assert [path.name for path in tmp_path.iterdir()] == ["link"]


def test_a_users_metric_gives_its_value_or_its_turns_and_takes_no_column_of_ours():
    def is_long(episode):
        return len(episode.turns) > 2

    @metric(kind="mean")
    def detours(episode):
        return len(episode.turns) / 2 - 1

    @metric(kind="rate")
    def moved(episode):
        return 1, len(episode.turns)

    def second(episode):
        return [1]

    def right(episode):
        return True

    records = [errand(), errand(False, cell="short"), errand(False, cell="x", end="error")]
    rows = turn_rows(records, [load_metric(f) for f in (is_long, detours, moved, second)])
    assert [row["is_long"] for row in rows] == [True] * 4 + [False] * 2 + [None] * 2
    assert [row["detours"] for row in rows[3:6]] == [1.0, 0.0, 0.0]
    assert [row["moved"] for row in rows[3:5]] == [0.25, 0.5]
    assert [row["second"] for row in rows[:4]] == [False, True, False, False]
    with pytest.raises(UserError, match="--metric right: a column has that name"):
        turn_rows(records, [load_metric(right)])


def test_late_columns_mixed_types_and_half_an_emoji_survive_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_ROWS_PER_BATCH", 3)
    factors = [{}, {"a": 1, "b": 1}, {"a": True}, {"a": "x\ud83d", "b": 0.5}]
    records = [errand(False, conditions=conditions) for conditions in factors]
    records[0]["turns"][0]["action"]["reasoning"] = "cut off \ud83d"
    for name, read in (("t.csv", pandas.read_csv), ("t.parquet", pandas.read_parquet)):
        write_turns(records, tmp_path / name)
        frame = read(tmp_path / name)
        assert frame.reasoning[0] == r"cut off \ud83d"
        assert list(frame.condition_a.fillna("").str.lower()[::2]) == ["", "1", "true", r"x\ud83d"]
        assert list(frame.condition_b.fillna(-1)[::2]) == [-1, 1, -1, 0.5]
    with pytest.raises(UserError, match="a number in seed is too large"):
        write_turns(errand(seed=2**70), tmp_path / "t.parquet")


def test_the_turn_export_warns_of_ids_that_may_not_match_as_the_table_does(capsys):
    turn_rows(errand())
    assert capsys.readouterr().err == ""
    turn_rows(errand(units=[{"kind": "place", "object": "cup", "fixture": "bureau"}]))
    assert "'bureau' is in no state, but 'desk' is" in capsys.readouterr().err
