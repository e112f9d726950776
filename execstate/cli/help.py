"""`--help`: the commands and their options in groups, with examples."""

from collections.abc import Sequence
from typing import Any

from typer.core import TyperCommand, TyperGroup

from execstate.cli.help_topics import COMMAND_GROUPS, EXAMPLES, OPTION_GROUPS, OptionGroup

_NAME_COLUMN = 24


class Command(TyperCommand):
    """Its help gives examples first, and then the options in the order of `OPTION_GROUPS`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        name = ctx.command_path.partition(" ")[2]
        with formatter.section("Examples" if len(EXAMPLES[name]) > 1 else "Example"):
            for example in EXAMPLES[name]:
                formatter.write(f"  execstate {example}\n")
        params = self.get_params(ctx)
        arguments = [_argument_row(p) for p in params if p.param_type_name == "argument"]
        _write_section(formatter, "Arguments", arguments)
        rows = {p.opts[0]: _option_row(p, ctx) for p in params if p.param_type_name == "option"}
        for group in (*OPTION_GROUPS.get(name, ()), OptionGroup("Options", " ".join(rows))):
            taken = [rows.pop(flag) for flag in group.flags.split() if flag in rows]
            _write_section(formatter, group.title, taken, group.note)


class Commands(TyperGroup):
    """Its help gives each command's whole first sentence, and its first example."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        parent = ctx.command_path.split()[1:]
        groups = {"Commands": tuple(self.commands)} if parent else COMMAND_GROUPS
        for title, names in groups.items():
            rows = []
            for name in names:
                path = " ".join([*parent, name])
                example = next(v[0] for k, v in EXAMPLES.items() if f"{k} ".startswith(f"{path} "))
                summary = self.commands[name].get_short_help_str(limit=200)
                rows += [(name, summary), ("", f"$ execstate {example}")]
            _write_section(formatter, title, rows)


def _argument_row(argument: Any) -> tuple[str, str]:
    return argument.metavar, argument.help


def _option_row(option: Any, ctx: Any) -> tuple[str, str]:
    """A switch that is off needs its --no- form only to override a file, so that is left out."""
    term, text = option.get_help_record(ctx)
    is_on = option.default is True or "Default: on" in text
    return term if is_on else term.partition(" / ")[0], text


def _write_section(formatter: Any, title: str, rows: Sequence[Any], note: str = "") -> None:
    if rows:
        with formatter.section(title):
            if note:
                formatter.write_text(note)
                formatter.write_paragraph()
            formatter.write_dl(rows, col_max=_NAME_COLUMN)
