"""Turns ``memer:cap=16`` or ``my_module:MyMemory`` into an arm that any worker can build."""

import ast
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from execstate.core.errors import UserError, did_you_mean, naming_field
from execstate.core.seeding import digest
from execstate.core.usercode import Extension, UserCode
from execstate.memory.actionlog import ActionLog
from execstate.memory.base import Memory, check_needs
from execstate.memory.full import FullHistory
from execstate.memory.graph import SceneGraph
from execstate.memory.mem import RollingSummary
from execstate.memory.memer import Keyframes
from execstate.memory.nomem import NoMemory
from execstate.memory.notes import Notes
from execstate.memory.rr import RetrieveAndReason
from execstate.memory.textlog import TextLog
from execstate.memory.truth import TrueState
from execstate.memory.uniform import UniformFrames
from execstate.memory.verified import VerifiedLedger
from execstate.memory.window import Window
from execstate.prompts import fingerprints, read_prompts

ARMS: dict[str, type[Memory]] = {
    "nomem": NoMemory,
    "uniform": UniformFrames,
    "mem": RollingSummary,
    "memer": Keyframes,
    "rr": RetrieveAndReason,
    "actionlog": ActionLog,
    "textlog": TextLog,
    "notes": Notes,
    "truth": TrueState,
    "verified": VerifiedLedger,
    "window": Window,
    "full": FullHistory,
    "graph": SceneGraph,
}
"""The built-in memory designs, by the name that ``--arm`` takes."""
DEFAULT_ARMS = ("nomem", "uniform", "mem", "memer", "rr")
"""The source study's five arms, which a run compares unless others are named."""


@dataclass(frozen=True)
class Arm:
    """A memory design with its options, and all else of a user's that it runs under, as data."""

    design: str
    """A key of `ARMS`, or ``module:Class``."""
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """Those that differ from their defaults."""
    source: str | None = field(default=None, repr=False)
    """The text of a user's module, which thus needs no shared file system."""
    helpers: dict[str, str] = field(default_factory=dict, hash=False, repr=False)
    """The text of the user's further files that it imports."""
    folder: str = field(default=".", compare=False, repr=False)
    """Where those files were read."""
    prompts: dict[str, str] = field(default_factory=dict, hash=False, repr=False)
    """The user's templates that replace ours."""
    policy: Extension | None = field(default=None, repr=False)
    """The user's policy, if one replaces ours."""
    wrappers: tuple[Extension, ...] = field(default=(), repr=False)
    """The user's wrappers round the environment, the first innermost."""

    @cached_property
    def name(self) -> str:
        options = ",".join(
            f"{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in sorted(self.options.items())
        )
        return f"{self.design}:{options}" if options else self.design

    @property
    def spec(self) -> str:
        """The name, with the folder from which `parse_arm` would read the same file again."""
        is_in_folder = self.code and "." not in self.code.module
        return f"{self.folder}{os.sep}{self.name}" if is_in_folder else self.name

    @cached_property
    def code(self) -> UserCode | None:
        """The user's files, unless the design is built in."""
        module, _, member = self.design.partition(":")
        if self.source is None:
            return None
        return UserCode(module, member, self.source, self.helpers, self.folder)

    @property
    def all_code(self) -> list[UserCode]:
        """The user's files for the design, the policy and the wrappers."""
        around = [extension.code for all in self._extensions.values() for extension in all]
        return [self.code, *around] if self.code else around

    def data_read(self) -> dict[str, str]:
        """Digests of the data files that the user's code has read in this process."""
        return {name: value for code in self.all_code for name, value in code.data_read().items()}

    @property
    def memory_class(self) -> type[Memory]:
        """The design. For a user's arm, this executes the user's code."""
        return ARMS[self.design] if self.code is None else _checked(self.design, self.code.load())

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """Digests of the prompts and the code on which this arm's results depend, by file."""
        prompts = fingerprints("shared", "policy", *self._templates, prompts=self.prompts)
        design = self.code.fingerprint if self.code else _fingerprint(ARMS[self.design])
        around = {
            f"{role}/{file}": value
            for role, extensions in self._extensions.items()
            for extension in extensions
            for file, value in extension.code.fingerprint.items()
        }
        return prompts | design | around

    @property
    def conditions(self) -> dict[str, str]:
        """How a record names the user's templates, policy and wrappers, where there are any."""
        labels = {role: " + ".join(e.label for e in all) for role, all in self._extensions.items()}
        labels["prompts"] = self.name_prompts() or ""
        return {name: label for name, label in labels.items() if label}

    def name_prompts(self, *folders: str) -> str | None:
        """A name for the user's templates that this arm uses, with any in these further folders."""
        used = {
            name: text
            for name, text in self.prompts.items()
            if f"prompts/{name}" in self.fingerprint or name.partition("/")[0] in folders
        }
        names = "+".join(name.removesuffix(".jinja") for name in sorted(used))
        shown = names if len(used) <= 2 else f"{len(used)} templates"
        return f"{shown}@{digest(used)[:6]}" if used else None

    def create(self) -> Memory:
        """An empty memory."""
        return self.memory_class.model_validate(self.options)

    def with_options(self, options: Mapping[str, object]) -> "Arm":
        """The same design, with these options changed."""
        text = ",".join(f"{key}={value}" for key, value in (self.options | dict(options)).items())
        return replace(self, options=_parse_options(self, text))

    @property
    def _extensions(self) -> dict[str, tuple[Extension, ...]]:
        return {"policy": (self.policy,) if self.policy else (), "wrappers": self.wrappers}

    @property
    def _templates(self) -> list[str]:
        """The folders of its own templates. A user's arm may borrow those of ours that it names."""
        if self.code is None:
            return [self.design]
        text = "".join(self.code.files.values())
        return [
            name
            for name, ours in ARMS.items()
            if any(sign in text for sign in (ours.__name__, f"{name}/", "ARMS"))
        ]


def parse_arm(
    text: str,
    source: str | None = None,
    helpers: Mapping[str, str] | None = None,
    folder: str = ".",
) -> Arm:
    """Read an arm's name. A user's files are read from disk unless their ``source`` is given."""
    drive, text = (text[:2], text[2:]) if text[1:3] == ":\\" else ("", text)
    head, _, rest = (piece.strip() for piece in text.partition(":"))
    class_name, _, options = (piece.strip() for piece in rest.partition(":"))
    if head.lower() in ARMS:
        bare, options = Arm(head.lower()), rest
    elif class_name.isidentifier():
        code = (
            UserCode(head.removesuffix(".py"), class_name, source, dict(helpers or {}), folder)
            if source
            else UserCode.find(f"{drive}{head}:{class_name}")
        )
        if code.module.lower() in ARMS:
            raise UserError(f"{head} has the name of the built-in arm {code.module}: rename it")
        bare = Arm(code.name, {}, code.source, code.helpers, code.folder)
    else:
        raise UserError(
            f"unknown arm {head!r}{did_you_mean(head, ARMS)}; "
            f"use one of {', '.join(ARMS)}, or my_module:MyMemory for your own"
        )
    return replace(bare, options=_parse_options(bare, options))


def parse_arms(
    texts: Iterable[str], prompts: Path | None = None, read: Callable[[str], Arm] = parse_arm
) -> dict[str, Arm]:
    """The arms of one experiment by name, under the templates in the folder ``prompts``."""
    overrides: dict[str, Any] = {"prompts": read_prompts(prompts)} if prompts else {}
    arms: dict[str, Arm] = {}
    for arm in (replace(read(text), **overrides) for text in texts):
        if (first := arms.setdefault(arm.name, arm)) != arm:
            raise UserError(
                f"two arms are named {arm.name}, in {first.folder} and {arm.folder}: rename a file"
            )
    return arms


def _checked(design: str, found: object) -> type[Memory]:
    if not (isinstance(found, type) and issubclass(found, Memory)):
        raise UserError(f"{design} must be a subclass of execstate.memory.Memory")
    if found.read is Memory.read:
        raise UserError(f"{design} must define read(self, query, model)")
    check_needs(design, found)
    return found


@cache
def _fingerprint(design: type[Memory]) -> dict[str, str]:
    """Of a built-in arm's statements. Comments, docstrings, imports and its bound on frames are
    left out, since they shape no request.
    """
    path = Path(inspect.getfile(design))
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_inert(statement)]
    return {f"memory/{path.name}": digest(ast.unparse(tree))}


def _is_inert(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_bound = isinstance(statement, ast.FunctionDef) and statement.name == "most_frames_after"
    return is_text or is_bound or isinstance(statement, ast.Import | ast.ImportFrom)


def _parse_options(arm: Arm, text: str) -> dict[str, Any]:
    known = {name for name, info in arm.memory_class.model_fields.items() if info.frozen}
    given: dict[str, str] = {}
    for setting in filter(str.strip, text.split(",")):
        key, equals, value = (piece.strip() for piece in setting.partition("="))
        if key not in known:
            offered = f"its options are {', '.join(sorted(known))}" if known else "it takes none"
            hint = did_you_mean(key, sorted(known))
            raise UserError(f"arm {arm.design} has no option {key!r}{hint}; {offered}")
        if not equals or key in given:
            raise UserError(f"arm {arm.design}: give the option {key} once, as {key}=VALUE")
        given[key] = value
    with naming_field(f"arm {arm.design}"):
        memory = arm.memory_class.model_validate(given)
    fields = arm.memory_class.model_fields
    named = {name for name in known if fields[name].json_schema_extra == {"always_named": True}}
    changed = memory.model_dump(mode="json", include=known, exclude_defaults=True)
    return changed | memory.model_dump(mode="json", include=named)
