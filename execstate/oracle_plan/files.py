"""A suite on disk: ``cells.jsonl``, and beside it ``houses/`` with one file for each house."""

import json
from pathlib import Path

from pydantic import ValidationError

from execstate.core.cell import Cell
from execstate.core.errors import UserError, explain, naming_file
from execstate.core.house import House
from execstate.core.jsonfiles import read_objects
from execstate.core.progress import with_progress
from execstate.oracle_plan.cell_format import CELL_FORMAT, WrittenCell
from execstate.oracle_plan.house_files import HouseFolder, save_house
from execstate.oracle_plan.suite import Suite

CELLS_FILE = "cells.jsonl"
HOUSES_FOLDER = "houses"


def check_unused(folder: Path) -> None:
    """Refuse a folder that already holds a suite, which may have been edited."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file; a suite is saved as a folder")
    for name in (CELLS_FILE, HOUSES_FOLDER):
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists and is never overwritten; use another folder")


def save_suite(suite: Suite, folder: Path) -> None:
    """Write the suite as files that a person can edit. An earlier suite is never overwritten."""
    folder = Path(folder)
    check_unused(folder)
    unfinished = folder / f"{CELLS_FILE}.partial"
    with naming_file(folder):
        (folder / HOUSES_FOLDER).mkdir(parents=True)
        for house in suite.houses.values():
            save_house(house, folder / HOUSES_FOLDER)
        # A file cut short between two lines would read as a smaller suite.
        unfinished.write_text("".join(map(_cell_line, suite.cells)), encoding="utf-8")
        unfinished.rename(folder / CELLS_FILE)


def load_suite(path: Path, only: str | None = None) -> Suite:
    """Read a suite's folder, or a file of cells, and audit every cell, or ``only`` that one.

    A cell needs ``id``, ``house`` and ``units``. It may also have:

    - ``family``: any name. The default is ``custom``.
    - ``ordered``: whether the units must be completed in their listed order.
    - ``instruction`` and ``plan``: by default, both are made from the units. Your own instruction
      is not checked against the units.
    - ``start``: ``on`` maps each object in play to a fixture, or to null for its home. ``at``,
      ``held``, ``open`` and ``presses`` give the rest of the state.
    - ``mechanisms``: ``self_closing`` lists containers, ``hand_out_of_view`` is true or false, and
      ``drops`` and ``housemate`` are chances. ``calls``, ``call_site`` and ``call_chunks`` say how
      often the robot is called away, to which fixture and for how long. ``absent`` lists objects to
      leave out of the house, and ``labels`` are recorded among the conditions.

    A ``place`` unit may have ``objects`` and a ``count`` in place of one ``object``, and with
    ``exact`` one more fails the goal. Any unit may list under ``after`` the earlier units, counted
    from 0, that must be reached first.
    """
    path = Path(path, CELLS_FILE) if Path(path).is_dir() else Path(path)
    houses = HouseFolder(path.parent / HOUSES_FOLDER)
    used: dict[str, House] = {}
    cells = []
    lines: dict[str, int] = {}
    families: dict[str, str] = {}
    for line, fields in with_progress(read_objects(path), "Cells checked"):
        name = fields.get("id")
        if only not in (None, name):
            continue
        where = f"{path}, line {line}" + (f", cell {name!r:.70}" if isinstance(name, str) else "")
        try:
            written = WrittenCell.model_validate(fields)
            if written.id.casefold() in lines:
                raise UserError(f"line {lines[written.id.casefold()]} has the same id")
            house = houses.find(written.house)
            cell = written.complete(house)
        except ValidationError as error:
            raise UserError(f"{where}: {explain(error)}") from error
        except UserError as error:
            raise UserError(f"{where}: {error}") from error
        lines[cell.id.casefold()] = line
        used[house.id] = house
        family = families.setdefault(cell.family.casefold(), cell.family)
        cells.append(cell.model_copy(update={"family": family}))
    if not cells:
        raise UserError(f"{path}: it holds no {f'cell {only!r}' if only else 'cells'}")
    return Suite(used, cells)


def _cell_line(cell: Cell) -> str:
    fields = {"format": CELL_FORMAT, **cell.model_dump(mode="json", exclude_none=True)}
    return json.dumps(fields, ensure_ascii=False) + "\n"
