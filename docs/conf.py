"""The docs site: `sphinx-build docs site`. Any warning fails it in CI."""

import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path
from textwrap import indent

import typer
from pydantic import BaseModel

import execstate
from execstate.cli import app
from execstate.core.settings import Settings, flag
from execstate.mechanisms.registry import MECHANISMS
from execstate.memory.arms import ARMS

project = "execstate"
release = execstate.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
myst_heading_anchors = 4
myst_enable_extensions = ["html_image"]  # Else the files of <img> tags are not copied.
smartquotes = False  # It would turn --flag into a dash.
default_role = "code"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "exclude-members": "model_config, model_post_init",
}


def section(title, text):
    return f"\n{title}\n{'-' * len(title)}\n\n{text}\n\n"


def command_help(command, name):
    context = typer.Context(command, info_name=name, terminal_width=80)
    yield section(name, ".. code-block:: text\n\n" + indent(command.get_help(context), "   "))
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_help(inner, f"{name} {word}")


def arm_sections():
    for name, arm in ARMS.items():
        yield section(name, inspect.getdoc(arm))
        options = [f"``{key}={f.default}``" for key, f in arm.model_fields.items() if f.frozen]
        yield f"Options, with their defaults: {', '.join(options) or 'none'}.\n"


def mechanism_sections():
    for mechanism in MECHANISMS:
        yield section(mechanism.__name__, inspect.getdoc(mechanism))
        for dial in mechanism.dials:
            yield f"- ``{flag(dial.name)}``: {dial.label}. Default: {dial.default_in_words}.\n"


def from_root(name):
    """Its links start from the root of the repository, and must start from this folder."""
    text = (Path(__file__).parent.parent / name).read_text("utf-8")
    text = text.replace('src="docs/', 'src="')
    text = text.replace("](CHANGELOG.md", "](docs/reference/changelog.rst")
    text = text.replace("](CONTRIBUTING.md", "](docs/architecture.md#contributing")
    return re.sub(r"\]\((?!https?:|#)", "](../", text).replace("](../docs/", "](")


def fill_page(_, page, source):
    if page == "index":
        source[0] = from_root("README.md") + source[0]
    if page == "architecture":
        source[0] += "\n#" + from_root("CONTRIBUTING.md")
    if page == "reference/arms":
        source[0] += "".join(arm_sections())
    if page == "reference/mechanisms":
        source[0] += "".join(mechanism_sections())
    if page == "reference/commands":
        source[0] += "".join(command_help(typer.main.get_command(app), "execstate"))


def hide_fields_signature(_, kind, name, value, *__):
    """Such a class lists its fields below, so its long signature says nothing more."""
    has_fields = kind == "class" and (is_dataclass(value) or issubclass(value, BaseModel))
    return ("", None) if has_fields else None


def list_settings(_, kind, name, value, options, lines):
    """Each setting with its default and its help, the inherited ones too."""
    if kind == "class" and issubclass(value, Settings):
        for key, field in value.model_fields.items():
            default = "" if field.is_required() else f" = {field.default!r}"
            lines.append(f"- ``{key}{default}``: {field.description or ''}")


def setup(sphinx):
    sphinx.connect("source-read", fill_page)
    sphinx.connect("autodoc-process-signature", hide_fields_signature)
    sphinx.connect("autodoc-process-docstring", list_settings)
