"""Takes a user's family, given as ``file:Name``, as a subclass of `Family` or as one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from execstate.core.errors import UserError, describe_crash, where_defined
from execstate.core.usercode import UserCode
from execstate.oracle_plan.draft import Draft, Family, Unsuitable
from execstate.oracle_plan.families import FAMILIES
from execstate.oracle_plan.suite import choose_families

AnyFamily = str | Family | type[Family]
_DEFAULT_CELLS = 50


def resolve_families(asked: Iterable[AnyFamily] | AnyFamily | None) -> dict[str, Family]:
    """By name: those of ours that were asked for, then the user's. All of ours if none was."""
    given: list[Any] = [asked] if isinstance(asked, str | Family | type) else list(asked or ())
    names = [one for one in given if isinstance(one, str) and ":" not in one]
    found = {n: FAMILIES[n] for n in choose_families(names, FAMILIES) if names or not given}
    for one in dict.fromkeys(one for one in given if one not in names):
        family = _checked(UserCode.find(one).load() if isinstance(one, str) else one, one)
        if FAMILIES.get(family.name, family) is not family or family.name in found:
            raise UserError(f"{one}: there is a family named {family.name} already")
        found[family.name] = family
    return found


def _checked(found: Any, given: object) -> Family:
    if isinstance(found, type) and issubclass(found, Family) and hasattr(found, "draw"):
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", found.__name__).lower()
        name, cells = getattr(found, "name", words), getattr(found, "cells", _DEFAULT_CELLS)
        found = Family(name, cells, object.__new__(found).draw, found.ordered)
    if not isinstance(found, Family) or not callable(found.draw):
        raise UserError(f"{given} must be a Family, or a subclass with draw(self, draft, units)")
    if any(found is ours for ours in FAMILIES.values()):
        return found
    if not (isinstance(found.name, str) and re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", found.name)):
        raise UserError(f"{given}: a name is up to 40 of a-z, 0-9, _ and -, not {found.name!r}")
    if type(found.cells) is not int:
        raise UserError(f"{given}: cells must be a whole number, not {found.cells!r}")
    return replace(found, draw=partial(_draw, found.draw))


def _draw(draw: Callable[[Draft, int], str], draft: Draft, units: int) -> str:
    try:
        instruction = draw(draft, units)
    except Unsuitable:
        raise
    except (Exception, SystemExit) as error:
        raise UserError(f"--family failed in {draft.house.id}: {describe_crash(error)}") from error
    if not (isinstance(instruction, str) and instruction.strip() and draft.units):
        raise UserError(
            f"{where_defined(draw)}: draw() must add units to the draft, as draft.move does, and "
            f"return the instruction; it added {len(draft.units)} and returned {instruction!r:.60}"
        )
    return instruction
