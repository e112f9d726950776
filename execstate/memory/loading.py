"""Loads a user's memory class from the text of its module."""

import linecache
import sys
import traceback
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from execstate.core.errors import UserError, did_you_mean
from execstate.core.seeding import digest
from execstate.memory.base import Memory


def find_source(module: str) -> str:
    """The text of a module in the working folder or on the import path."""
    *packages, name = module.split(".")
    folders = [str(Path(root or ".", *packages).resolve()) for root in (".", *sys.path)]
    PathFinder.invalidate_caches()
    spec = PathFinder.find_spec(name, folders)
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise UserError(f"cannot find {module}.py in the working folder or on the import path")
    try:
        return decode_source(Path(spec.origin or "").read_bytes())
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise UserError(f"{spec.origin}: {error}") from error


def load_class(design: str, source: str) -> type[Memory]:
    module_name, _, class_name = design.partition(":")
    members = vars(_execute(module_name, source))
    if class_name not in members:
        hint = did_you_mean(class_name, members)
        raise UserError(f"{module_name}.py defines no {class_name!r}{hint}")
    found = members[class_name]
    if not (isinstance(found, type) and issubclass(found, Memory)):
        raise UserError(f"{design} must be a subclass of execstate.memory.Memory")
    if found.read is Memory.read:
        raise UserError(f"{design} must define read(self, query, model)")
    return found


@cache
def _execute(module_name: str, source: str) -> ModuleType:
    filename = f"{module_name}.py"
    # A private name, so that it cannot displace a real module or another version of itself.
    module = ModuleType(f"_execstate_arm_{digest(module_name, source)}")
    sys.modules[module.__name__] = module
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        exec(compile(source, filename, "exec"), vars(module))
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = [frame.lineno for frame in frames if frame.filename == filename][-1]
        raise UserError(f"{filename}, line {line}: {type(error).__name__}: {error}") from error
    return module
