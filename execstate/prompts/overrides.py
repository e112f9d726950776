"""A folder of a user's templates, each of which replaces the one of its name."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import TemplateSyntaxError, meta, nodes

from execstate.core.conditions import Conditions
from execstate.core.errors import UserError, did_you_mean
from execstate.prompts.templates import SUFFIX, environment, shipped

MAX_TEMPLATE_BYTES = 1_000_000
_ALSO_GIVEN = {f"policy/system{SUFFIX}": set(Conditions.model_fields)}


def write_prompts(folder: str | Path) -> list[Path]:
    """Write every template into a folder, to edit. A file that is there already is kept."""
    written = []
    for name, text in shipped().items():
        path = Path(folder, name)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            written.append(path)
    return written


def read_prompts(folder: str | Path) -> dict[str, str]:
    """The folder's templates that differ from ours, by name, such as ``mem/write.jinja``.

    An unknown name or variable, or a fault of syntax, raises `UserError` with its file and line.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise UserError(f"--prompts: {folder} is not a folder; `execstate prompts DIR` makes one")
    paths: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix().lower()
        is_meant = SUFFIX in path.suffixes or f"{name.partition('.')[0]}{SUFFIX}" in shipped()
        is_leftover = "/." in f"/{name}" or name.endswith(("~", ".bak", ".orig"))
        if is_leftover or not path.is_file() or not (is_meant or name.endswith(SUFFIX)):
            continue
        if name not in shipped():
            raise UserError(
                f"{path}: no template is named {name}{did_you_mean(name, shipped())}; "
                "`execstate prompts DIR` writes out those there are"
            )
        if paths.setdefault(name, path) != path:
            raise UserError(f"{path} and {paths[name]} are both the template {name}")
    if not paths:
        raise UserError(f"--prompts: {folder} holds no template, such as policy/system{SUFFIX}")
    texts = {name: _read(path) for name, path in paths.items()}
    changed = {name: text for name, text in texts.items() if text != shipped()[name]}
    trees = {name: _parse(text, paths[name]) for name, text in changed.items()}
    for name in changed:
        _check_variables(name, trees, paths)
    return changed


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_TEMPLATE_BYTES:
        raise UserError(f"{path}: over {MAX_TEMPLATE_BYTES:,} bytes, so not a template")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _parse(text: str, path: Path) -> nodes.Template:
    try:
        environment().compile(text)  # Parsing alone lets an unknown filter pass.
    except TemplateSyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.message}") from None
    tree = environment().parse(text)
    for node in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
        name = str(getattr(node.template, "value", ""))  # type: ignore[attr-defined]
        if name not in shipped():
            hint = did_you_mean(name, shipped())
            raise UserError(f"{path}, line {node.lineno}: no template is named {name!r}{hint}")
    return tree


def _check_variables(
    name: str, trees: Mapping[str, nodes.Template], paths: Mapping[str, Path]
) -> None:
    """Branches that no rehearsal would take are checked too."""
    given = {*_variables(name, {}), *_ALSO_GIVEN.get(name, ())}
    for variable in sorted(_variables(name, trees) - given):
        uses = (node.lineno for node in trees[name].find_all(nodes.Name) if node.name == variable)
        line = next(uses, None)
        where = f", line {line}" if line else ", in a template that it includes"
        raise UserError(
            f"{paths[name]}{where}: unknown variable {variable!r}{did_you_mean(variable, given)}; "
            f"this template is given {', '.join(sorted(given)) or 'none'}"
        )


def _variables(name: str, trees: Mapping[str, nodes.Template], *within: str) -> set[str]:
    """What a template needs from its caller, for itself and for those that it includes."""
    if name in within:
        raise UserError(f"--prompts: {name} includes itself")
    tree = trees.get(name) or environment().parse(shipped()[name])
    own = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    needed = meta.find_undeclared_variables(tree)
    for included in meta.find_referenced_templates(tree):
        needed |= _variables(str(included), trees, name, *within) - own
    return needed
