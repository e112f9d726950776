"""Lets a package name its heavy members without importing them."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from execstate.compat import moved_name


def import_name(package: str, name: str, modules: Iterable[str]) -> Any:
    """A name in the package's ``__all__``, from the first of its ``modules`` that has it."""
    if name in import_module(package).__all__:
        for module in modules:
            members = vars(import_module(f"{package}.{module}"))
            if name in members:
                return members[name]
    return moved_name(package, name)
