"""Houses as a suite saves them, one JSON file each, and the ids by which cells name them."""

import json
from functools import partial
from pathlib import Path
from urllib.parse import quote

from execstate.core.errors import UserError, did_you_mean
from execstate.core.house import House
from execstate.envs.houses import HouseSource, read_houses
from execstate.envs.houses.reading import HOUSE_FORMAT
from execstate.oracle_plan.pools import generated_house

_json = partial(json.dumps, ensure_ascii=False)


def save_house(house: House, folder: Path) -> None:
    """Write one line for each room, wall, fixture and object."""
    entries = []
    for key, value in {"format": HOUSE_FORMAT, **house.model_dump(mode="json")}.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            text = "[\n" + ",\n".join(f"  {_json(part)}" for part in value) + "\n ]"
        else:
            text = _json(value)
        entries.append(f" {_json(key)}: {text}")
    with (folder / f"{quote(house.id, safe='')}.json").open("x", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(entries) + "\n}\n")


def load_house(name: str, houses: Path | None = None) -> House:
    """The house with this id in the file or folder ``houses``, or else the generated one."""
    if houses is None:
        return _generated(name, "no --houses was given")
    names = []
    for source in read_houses(houses):
        if source.name.casefold() == name.casefold():
            return source.load()
        names.append(source.name)
    raise UserError(f"{houses} has no house {name!r}{did_you_mean(name, names)}")


class HouseFolder:
    """The houses that a file's cells may name: those in a folder, and any generated one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sources: dict[str, HouseSource] = {}
        self._loaded: dict[str, House] = {}
        # File by file, since a copy that kept its id must not pass for the original.
        for path in sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")):
            for source in read_houses(path):
                other = self._sources.setdefault(source.name.casefold(), source)
                if other is not source:
                    raise UserError(f"{path}: its id {source.name!r} is taken by {other.where}")

    def find(self, name: str) -> House:
        key = name.casefold()
        if key in self._sources and key not in self._loaded:
            self._loaded[key] = self._sources[key].load()
        if key not in self._loaded:
            hint = did_you_mean(name, [source.name for source in self._sources.values()])
            self._loaded[key] = _generated(name, f"no .json file in {self._folder} has it{hint}")
        return self._loaded[key]


def _generated(name: str, otherwise: str) -> House:
    if house := generated_house(name.lower()):
        return house
    raise UserError(f"house {name!r} is not a generated one, such as house-0-17, and {otherwise}")
