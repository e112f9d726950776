"""Keeps the import paths of earlier releases working. Nothing in execstate uses them."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def _into(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}{name}": f"{new}{name}" for name in names.split()}


MOVED_MODULES = {
    **_into("", "core.", "errors goal jsonfiles messages record seeding store"),
    **_into("envs.", "core.", "caption cell conditions house"),
    **_into("envs.", "envs.scene.", "geometry robot scenery structure view"),
    **_into("envs.", "envs.camera.", "culling perception slots stage"),
    **_into("envs.", "envs.motion.", "arrangement poses"),
    **_into("agent.providers.", "models.providers.", "anthropic gemini ollama openai"),
    **_into("", "experiments.", "recall sweeps"),
    "audit.plotting": "report.style",
    "agent.builtin": "models.builtin",
    "agent.providers": "models",
    "envs.backends.protocol": "envs.scene.backend",
    "envs.floorplan": "envs.houses.floorplan",
    "envs.kinds": "envs.shapes.kinds",
    "envs.recording": "envs.world.recording",
    "envs.skills": "envs.world.rules",
    "replay.forks": "experiments.forks",
    "runs.experiment": "experiments.episodes",
}
"""A package takes its modules along."""

MOVED_NAMES = {
    **_into("audit.", "report:", "print_study print_table write_outputs"),
    **_into("runs.", "experiments:", "EpisodeJob plan_run run"),
}

FIELD_MEANINGS = {
    **_into("", "", "summary keyframes skill room hand door light"),
    "skill_in_words": "action",
    "fixture_id": "fixture",
    "object_ids": "objects",
    "resting_ids": "resting",
    "held_id": "held",
}
"""A user's reply field of such a name needs no `Meaning` for `builtin` to answer it."""


def with_moved_names(
    package: str, own: Callable[[str], Any], names: list[str]
) -> tuple[Callable[[str], Any], list[str]]:
    """A lazy package's ``__getattr__`` and ``__all__``, with the members that have left it."""
    start = f"{package.removeprefix('execstate.')}."
    moved = {old[len(start) :]: new for old, new in MOVED_NAMES.items() if old.startswith(start)}

    def find(name: str) -> Any:
        return resolve_name(f"execstate.{moved[name]}") if name in moved else own(name)

    return find, [*names, *moved]


class _Aliases(MetaPathFinder, Loader):
    """An old path gives the very module that the new one does, so classes are not doubled."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.startswith("execstate."):
            for old in sorted(MOVED_MODULES, key=len, reverse=True):
                if f"{name}.".startswith(f"execstate.{old}."):
                    new = name.replace(f".{old}", f".{MOVED_MODULES[old]}", 1)
                    return ModuleSpec(name, self, loader_state=new) if find_spec(new) else None
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def install() -> None:
    sys.meta_path.insert(0, _Aliases())
