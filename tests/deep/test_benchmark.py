"""The benchmark is frozen, and every table says how much of it was run.

If a change to the cells, prompts or pictures is meant, it makes a new version: see `freezing.py`.
"""

import json
from dataclasses import replace

import pytest

from execstate.audit import make_table
from execstate.core.benchmark import benchmark_of, current_benchmark
from execstate.core.errors import UserError
from execstate.experiments import probe, run
from execstate.oracle_plan import build_suite, save_suite
from execstate.replay.differences import look_alike
from tests.commands import in_this_process
from tests.deep import freezing

pytestmark = pytest.mark.usefixtures("workers_in_process")

NAME = "deep v1 (6758485c)"


def test_the_digest_of_version_1_never_changes():
    assert current_benchmark().name == NAME


def test_the_default_suite_is_the_frozen_one():
    assert freezing.cell_digests(build_suite(suite="deep")) == current_benchmark().cells


def test_the_requests_are_the_frozen_ones(deep):
    assert freezing.requests_digest(deep) == current_benchmark().requests


def test_the_pictures_are_the_frozen_ones(deep, opengl):
    assert freezing.pictures_digest(deep) == current_benchmark().pictures
    assert look_alike(freezing.SHEET.read_bytes(), freezing.draw_sheet(deep))


def test_an_edited_cell_or_house_is_outside_the_benchmark(deep):
    cell = deep.cells[0]
    house = deep.houses[cell.house]
    assert benchmark_of(house, cell) == {"benchmark": NAME}
    assert not benchmark_of(house, cell.model_copy(update={"instruction": "Tidy up."}))
    assert not benchmark_of(deep.houses[deep.cells[1].house], cell)


@pytest.fixture(scope="module")
def one_cell(deep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    house, cell = freezing.short_cells(deep)[1]
    save_suite(replace(deep, houses={house.id: house}, cells=[cell]), folder / "suite")
    run(suite=folder / "suite", arms=["textlog"], workers=1, out=folder / "run")
    return folder


def test_a_table_and_its_latex_name_the_benchmark(one_cell):
    printed = in_this_process("table", "run", "--out", "paper", cwd=one_cell).stdout
    for text in (printed, (one_cell / "paper/table3.tex").read_text()):
        assert f"Benchmark {NAME}: 1 of 96 cells, in captions." in " ".join(text.split())


def test_a_probe_says_what_was_changed_or_that_its_cells_are_others(one_cell, tmp_path):
    options = {"arms": ["nomem"], "retained": False, "workers": 1}
    changed = probe.probe(suite=one_cell / "suite", slip=0, sample=1, out=tmp_path / "a", **options)
    assert (
        "with a sample of their questions, in captions, with other slip."
        in probe.make_table(changed.folder).caption
    )
    cells = {"suite": "deep", "cells": 1, "families": ["restore"], "load": 2, "delay": 4}
    other = probe.probe(**cells, out=tmp_path / "b", **options)
    assert "These are not the benchmark's cells." in probe.make_table(other.folder).caption


def test_an_arm_with_fewer_cells_is_not_credited_with_the_others(one_cell):
    record = json.loads(in_this_process("export", "run", cwd=one_cell).stdout)
    records = [record, record | {"cell": "deep-restore-004"}, record | {"arm": "ours"}]
    assert "1 to 2 of 96 cells" in " ".join(make_table(records).caption("builtin"))


def test_two_versions_never_pool(one_cell, tmp_path):
    record = json.loads(in_this_process("export", "run", cwd=one_cell).stdout)
    later = record | {"seed": 1, "fingerprint": record["fingerprint"] | {"benchmark": "deep v2"}}
    (tmp_path / "both.jsonl").write_text(f"{json.dumps(record)}\n{json.dumps(later)}\n")
    with pytest.raises(UserError, match="two versions never share a table"):
        make_table(tmp_path / "both.jsonl", pool=True)
