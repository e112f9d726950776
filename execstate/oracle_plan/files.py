"""A suite on disk: ``cells.jsonl``, and beside it ``houses/`` with one file for each house."""

import json
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from execstate.envs.cell import Cell
from execstate.envs.house import House
from execstate.errors import UserError, did_you_mean, explain
from execstate.jsonfiles import read_objects
from execstate.oracle_plan.pools import generated_house, with_progress
from execstate.oracle_plan.suite import Suite
from execstate.oracle_plan.written import CELL_FORMAT, WrittenCell

HOUSE_FORMAT = "execstate.house/1"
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
    try:
        (folder / HOUSES_FOLDER).mkdir(parents=True)
        for house in suite.houses.values():
            path = folder / HOUSES_FOLDER / f"{quote(house.id, safe='')}.json"
            with path.open("x", encoding="utf-8") as file:
                file.write(_house_text(house))
        # A file cut short between two lines would read as a smaller suite.
        unfinished.write_text("".join(map(_cell_line, suite.cells)), encoding="utf-8")
        unfinished.rename(folder / CELLS_FILE)
    except OSError as error:
        raise UserError(f"{error.filename or folder}: {error.strerror}") from error


def load_suite(path: Path) -> Suite:
    """Read a suite's folder, or a file of cells, and audit every cell."""
    path = _cells_file(Path(path))
    houses = HouseFolder(path.parent / HOUSES_FOLDER)
    used: dict[str, House] = {}
    cells = []
    lines: dict[str, int] = {}
    families: dict[str, str] = {}
    for line, fields in with_progress(read_objects(path), "Cells checked"):
        name = fields.get("id")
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
        raise UserError(f"{path}: it holds no cells")
    return Suite(used, cells)


def _cells_file(path: Path) -> Path:
    return path / CELLS_FILE if path.is_dir() else path


class HouseFolder:
    """The houses that cells may name: those saved in a folder, and any generated one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._houses: dict[str, House] = {}
        paths: dict[str, Path] = {}
        for path in sorted(folder.glob("[!.]*.json")):
            for house in read_house_file(path):
                if house.id in paths:
                    raise UserError(f"{path}: {paths[house.id]} also holds house {house.id!r}")
                paths[house.id] = path
                self._houses[house.id] = house

    def find(self, name: str) -> House:
        if name in self._houses:
            return self._houses[name]
        alike = [house for key, house in self._houses.items() if key.casefold() == name.casefold()]
        house = alike[0] if len(alike) == 1 else generated_house(name.lower())
        if house is None:
            raise UserError(
                f"there is no house {name!r}{did_you_mean(name, self._houses)}: "
                f"it is neither in {self._folder} nor a generated one, such as house-0-17"
            )
        return self._houses.setdefault(house.id, house)


def read_house_file(path: Path) -> list[House]:
    houses = []
    for line, fields in read_objects(path):
        where = f"{path}, line {line}"
        if fields.pop("format", None) != HOUSE_FORMAT:
            raise UserError(
                f'{where}: a saved house needs "format": "{HOUSE_FORMAT}". '
                "To convert a ProcTHOR file, use `execstate suite --houses FILE --out DIR`"
            )
        try:
            houses.append(House.model_validate(fields))
        except ValidationError as error:
            raise UserError(f"{where}: {explain(error)}") from error
        if fault := _house_fault(houses[-1]):
            raise UserError(f"{where}: {fault}")
    return houses


def _house_fault(house: House) -> str | None:
    things = (*house.fixtures, *house.objects)
    for ids in ([thing.id for thing in things], [room.id for room in house.rooms]):
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            return f"the id {repeated[0]!r} is used twice"
    rooms = [(t.id, t.room) for t in things] + [("a wall", wall.room) for wall in house.walls]
    for name, room in rooms:
        if room not in house.room_by_id:
            hint = did_you_mean(room, house.room_by_id)
            return f"{name} is in the unknown room {room!r}{hint}"
    holders = [f.id for f in house.fixtures if f.role in ("surface", "container")]
    for item in house.objects:
        if item.home is not None and item.home not in holders:
            hint = did_you_mean(item.home, holders)
            return f"the home of {item.id}, {item.home!r}, is no surface or container{hint}"
    for thing in things:
        if min(thing.size) <= 0:
            return f"the size of {thing.id} must be above zero"
    return None


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _cell_line(cell: Cell) -> str:
    return _json({"format": CELL_FORMAT, **cell.model_dump(mode="json", exclude_none=True)}) + "\n"


def _house_text(house: House) -> str:
    """One line for each room, wall, fixture and object."""
    entries = []
    for key, value in {"format": HOUSE_FORMAT, **house.model_dump(mode="json")}.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            text = "[\n" + ",\n".join(f"  {_json(part)}" for part in value) + "\n ]"
        else:
            text = _json(value)
        entries.append(f" {_json(key)}: {text}")
    return "{\n" + ",\n".join(entries) + "\n}\n"
