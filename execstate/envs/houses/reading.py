"""Finds the houses in a file or folder, and converts only those that are asked for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from execstate.core.errors import UserError, explain, naming_file
from execstate.core.house import House
from execstate.core.jsonfiles import read_objects, refuse_lfs_pointer
from execstate.envs.houses.checks import house_fault
from execstate.envs.houses.procthor import convert_procthor
from execstate.envs.houses.procthor.house_json import ThorHouse

T = TypeVar("T")

HOUSE_FORMAT = "execstate.house/1"
_JSON = re.compile(r"\.json(?P<lines>l)?(\.gz)?$", re.IGNORECASE)
_METADATA = "_metadata.json"
_HOLODECK_KEYS = {"raw_floor_plan", "object_selection_plan", "floor_objects", "wall_objects"}
_FORMATS = ".json, .jsonl, .jsonl.gz, or a MolmoSpaces .xml with its metadata file"


@dataclass(frozen=True)
class HouseSource:
    """A house that has been found but not yet converted."""

    name: str
    """The id that the house will have."""
    where: str
    _convert: Callable[[str], House] = field(repr=False)
    _check: Callable[[str], object] = field(default=str, repr=False)

    def check(self) -> None:
        """Refuse a missing or mistyped field, at a fraction of the cost of `load`."""
        self._naming_faults(self._check)

    def load(self) -> House:
        return self._naming_faults(self._convert)

    def _naming_faults(self, step: Callable[[str], T]) -> T:
        try:
            return step(self.name)
        except ValidationError as error:
            raise UserError(f"{self.where}: {explain(error)}") from error
        except ValueError as error:
            raise UserError(f"{self.where}: {error}") from error


def read_houses(path: Path) -> Iterator[HouseSource]:
    """Stream the houses of a ProcTHOR file, a saved House, a MolmoSpaces scene or a folder.

    Text that is not JSON raises UserError here, since the houses after it cannot be trusted to
    keep their names. Any other fault in a house is raised when it is checked or loaded.

    A ProcTHOR house, of schema 0.0.1 or 1.0.0, is drawn with our own shapes and colours:

    - Furniture keeps its size, and small objects take the usual size of their kind.
    - Dressers, fridges, safes, hampers and bins are containers. Side tables, desks and TV stands
      are surfaces, and what was in their drawers lies on top.
    - Doors between rooms become open doorways.
    - An unknown kind keeps its name, and is drawn as a plain box.

    A MolmoSpaces scene is drawn with its own meshes, and has these limits:

    - Things cannot be repainted, so two of one kind and colour in a room both go unused.
    - Only the top one of stacked drawers opens, and only the longest part of a bent counter is
      used.
    - Textures are reduced to 512 pixels a side. Lights, sky and transparency are not used.
    - iTHOR scenes, which have no ``room_N`` floors, are refused.
    - A saved house holds its scene's path and digest. It is refused if the scene moves or changes.
    """
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    taken: set[str] = set()
    for source in _folder(path) if path.is_dir() else _file(path):
        names = chain([source.name], (f"{source.name}~{copy}" for copy in count(2)))
        name = next(name for name in names if name not in taken)
        taken.add(name)
        yield replace(source, name=name)
    if not taken:
        raise UserError(f"{path}: no houses here; expected {_FORMATS}")


def _folder(folder: Path) -> Iterator[HouseSource]:
    with naming_file(folder):
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    for path in paths:
        if path.name.startswith(".") or path.name.endswith(_METADATA) or path.is_dir():
            continue
        if _JSON.search(path.name):
            yield from _json_houses(path, among_others=True)
        elif path.suffix.lower() == ".xml" and path.with_name(path.stem + _METADATA).exists():
            yield _scene(path)


def _file(path: Path) -> Iterator[HouseSource]:
    scene = path.with_name(path.name.removesuffix(_METADATA) + ".xml")
    if path.name.endswith(_METADATA) and scene.exists():
        yield _scene(scene)
    elif path.suffix.lower() == ".xml":
        yield _scene(path)
    elif _JSON.search(path.name):
        yield from _json_houses(path, among_others=False)
    else:
        raise UserError(f"{path}: not a house file; expected {_FORMATS}")


def _scene(path: Path) -> HouseSource:
    from execstate.envs.houses.molmospaces import convert_scene

    with path.open("rb") as file:
        refuse_lfs_pointer(path, file.read(100))
    return HouseSource(_plain(path.stem), str(path), partial(convert_scene, path=path))


def _json_houses(path: Path, among_others: bool) -> Iterator[HouseSource]:
    stem = _plain(_JSON.sub("", path.name))
    objects = read_objects(path)
    first = list(islice(objects, 2))
    if among_others and not any({"rooms", "walls"} & fields.keys() for _, fields in first):
        return
    numbered = len(first) > 1 or ".jsonl" in path.name.lower()
    for index, (line, fields) in enumerate(chain(first, objects)):
        name = f"{stem}-{index}" if numbered else stem
        convert: Callable[[str], House]
        check: Callable[[str], object]
        if "fixtures" in fields or "entry" in fields:
            convert = check = partial(_saved_house, fields=fields, folder=path.parent)
            name = str(fields.get("id") or name)
        elif _is_holodeck(fields):
            convert = check = _refuse_holodeck
        else:
            convert = partial(convert_procthor, fields=fields)
            check = partial(_check_procthor, fields=fields)
        yield HouseSource(name, f"{path}, line {line}", convert, check)


def _is_holodeck(fields: dict[str, Any]) -> bool:
    """Its houses have ProcTHOR's keys, and some of their own."""
    objects = fields.get("objects")
    return bool(_HOLODECK_KEYS & fields.keys()) or (
        isinstance(objects, list)
        and any(isinstance(o, dict) and "object_name" in o for o in objects)
    )


def _refuse_holodeck(_name: str) -> House:
    raise ValueError(
        "this is a Holodeck house, which execstate cannot read: the sizes of its Objaverse assets "
        "are not in the file; give a ProcTHOR house or a MolmoSpaces scene"
    )


def _check_procthor(_name: str, fields: dict[str, Any]) -> ThorHouse:
    return ThorHouse.model_validate(fields)


def _saved_house(name: str, fields: dict[str, Any], folder: Path) -> House:
    fields = fields | {"id": name}
    if (tag := fields.pop("format", HOUSE_FORMAT)) != HOUSE_FORMAT:
        raise ValueError(f"format: expected {HOUSE_FORMAT!r}, found {tag!r}")
    house = House.model_validate(fields)
    if fault := house_fault(house):
        raise ValueError(fault)
    if house.scene:
        return house.model_copy(update={"scene": str((folder / house.scene).resolve())})
    return house


def _plain(stem: str) -> str:
    return re.sub(r"[^\w.-]+", "-", stem) or "house"
