"""Checks that a cell's ids name things of its house, and things that can play their part."""

from collections.abc import Mapping, Sequence

from execstate.core.cell import Cell
from execstate.core.errors import UserError, did_you_mean
from execstate.core.house import Fixture, House, Thing
from execstate.core.mechanisms import NO_MECHANISMS
from execstate.core.record import FLOOR, USES_FIXTURE, USES_OBJECT, Action, State, Unit

_HOLDER = ("surface", "container")
_ROLES_NEEDED = {
    "place": _HOLDER,
    "pick_and_place": _HOLDER,
    "open": ("container",),
    "close": ("container",),
    "press": ("appliance",),
}
_ROLE_NAMES = {
    "surface": "a surface",
    "container": "a container",
    "appliance": "an appliance",
    "decor": "decor",
}


def check_references(
    house: House, start: State, units: Sequence[Unit], plan: Sequence[Action] = ()
) -> None:
    _check_start(house, start)
    for number, unit in enumerate(units, 1):
        if any(earlier >= number - 1 for earlier in unit.after):
            raise UserError(f"unit {number}: 'after' names earlier units only, counting from 0")
        for item in unit.object_ids or [None]:
            _check_use(house, start, f"unit {number}", unit.kind, item, unit.fixture)
    for number, step in enumerate(plan, 1):
        where = f"step {number}, {step}"
        if step.task_type in USES_OBJECT and step.object_id is None:
            raise UserError(f"{where}: it needs 'object_id'")
        if step.task_type in USES_FIXTURE and step.surface_id is None:
            raise UserError(f"{where}: it needs 'surface_id'")
        if step.task_type in ("done", "invalid", "wait"):
            raise UserError(f"{where}: a plan holds only the skills that come before done")
        _check_use(house, start, where, *step.key)


def check_mechanisms(house: House, cell: Cell) -> None:
    mechanisms = cell.mechanisms or NO_MECHANISMS
    for fixture in mechanisms.self_closing:
        _check_fixture(house, "mechanisms.self_closing", fixture, _ROLES_NEEDED["close"])
    for item in mechanisms.absent:
        _check_object(house, "mechanisms.absent", item)
        if item in cell.objects:
            raise UserError(f"mechanisms.absent: {item} is in play")
    if (site := mechanisms.call_site) is not None:
        _check_fixture(house, "mechanisms.call_site", site)
        if any(unit.kind == "visit" and unit.fixture == site for unit in cell.units):
            raise UserError(f"mechanisms.call_site: a call to {site} would do one of the visits")


def _check_start(house: House, start: State) -> None:
    if start.at is not None:
        _check_fixture(house, "start.at", start.at)
    if start.held is not None:
        _check_object(house, "start.held", start.held)
        if start.held in start.on:
            raise UserError(f"start: {start.held} is both held and on {start.on[start.held]}")
    for item, fixture in start.on.items():
        _check_object(house, "start.on", item)
        if fixture == FLOOR:
            raise UserError(f"start.on: {item} cannot start on the floor, where it is out of reach")
        _check_fixture(house, f"start.on.{item}", fixture, _HOLDER)
    for fixture in start.open:
        _check_fixture(house, "start.open", fixture, _ROLES_NEEDED["open"])
    for fixture in start.presses:
        _check_fixture(house, "start.presses", fixture, _ROLES_NEEDED["press"])


def _check_use(
    house: House, start: State, where: str, verb: str, item: str | None, fixture: str | None
) -> None:
    if item is not None:
        _check_object(house, where, item)
        if item not in start.on and item != start.held:
            raise UserError(f"{where}: {item} is not in play; give it a place in start.on")
    if fixture is not None:
        _check_fixture(house, where, fixture, _ROLES_NEEDED.get(verb, ()))


def _check_object(house: House, where: str, name: str) -> None:
    if name in house.fixture_by_id:
        raise UserError(f"{where}: {name} is a fixture, not an object")
    if name not in house.object_by_id:
        raise UserError(f"{where}: {_unknown(house, 'object', name, house.object_by_id)}")


def _check_fixture(house: House, where: str, name: str, roles: Sequence[str] = ()) -> None:
    if name in house.object_by_id:
        raise UserError(f"{where}: {name} is an object, not a fixture")
    if name not in house.fixture_by_id:
        usable: dict[str, Fixture] = {key: house.fixture_by_id[key] for key in house.sites}
        raise UserError(f"{where}: {_unknown(house, 'fixture', name, usable)}")
    role = house.fixture_by_id[name].role
    if roles and role not in roles:
        needed = " or ".join(_ROLE_NAMES[wanted] for wanted in roles)
        raise UserError(f"{where}: {name} is {_ROLE_NAMES[role]}, not {needed}")
    if name not in house.sites:
        raise UserError(f"{where}: the robot has no site from which to use {name}")


def _unknown(house: House, noun: str, name: str, things: Mapping[str, Thing]) -> str:
    words = name.casefold().replace("_", " ").strip()
    meant = [thing for thing in things.values() if words in (thing.kind, thing.description)]
    if len(meant) > 1:
        choices = ", ".join(f"{thing.id} ({thing.description})" for thing in meant[:6])
        return f"{name!r} is not an id, and could mean {choices}{', ...' * (len(meant) > 6)}"
    hint = f" (did you mean {meant[0].id!r}?)" if meant else did_you_mean(name, things)
    return f"house {house.id} has no {noun} {name!r}{hint}"
