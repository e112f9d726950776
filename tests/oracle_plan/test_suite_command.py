import json
import re
from pathlib import Path

from execstate.oracle_plan import load_suite

DOCS = (Path(__file__).parents[2] / "docs" / "cells.md").read_text(encoding="utf-8")


def test_save_edit_and_check(quick_cli, tmp_path):
    saved = quick_cli(
        "suite", "--family", "restore", "--cells", 2, "--suite-seed", 3, "--out", "mine"
    )
    assert saved.returncode == 0
    assert re.search(r"restore +2 +1 ", saved.stdout)
    assert (
        quick_cli("suite", "--check", "mine").stdout.splitlines()[:4]
        == saved.stdout.splitlines()[:4]
    )

    path = tmp_path / "mine" / "cells.jsonl"
    first, second = map(json.loads, path.read_text().splitlines())
    del second["plan"][0]
    path.write_text(f"{json.dumps(first)}\n{json.dumps(second)}\n")
    refused = quick_cli("suite", "--check", "mine")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "cells.jsonl, line 2, cell 'restore-001': step 1, " in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_houses_ids_are_listed(quick_cli, suite):
    listed = [
        line.split()[0] for line in quick_cli("suite", "--ids", "house-0-1").stdout.splitlines()
    ]
    house = suite.houses["house-0-1"]
    usable = [item.id for item in house.objects if item.home in house.sites]
    assert sorted(listed[2:]) == sorted([*house.sites, *usable])


def test_the_cells_in_the_docs_load(tmp_path):
    path = tmp_path / "mine.jsonl"
    path.write_text(re.search(r"```json\n(.*?)```", DOCS, re.DOTALL)[1])
    assert [cell.id for cell in load_suite(path).cells] == ["mug-away", "tea-time"]
