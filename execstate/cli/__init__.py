"""The command line. Each command is a thin module over a Python function."""

import io
import os
import sys
from typing import Annotated

import typer

from execstate import __version__, startup
from execstate.cli.check_arm import check_arm
from execstate.cli.cost import cost
from execstate.cli.doctor import doctor
from execstate.cli.evidence import evidence
from execstate.cli.export import export
from execstate.cli.fork import fork
from execstate.cli.habitat import habitat
from execstate.cli.help import Command, Commands
from execstate.cli.import_logs import import_logs
from execstate.cli.power import power
from execstate.cli.probe import probe
from execstate.cli.prompts import prompts
from execstate.cli.recall import recall
from execstate.cli.replay import clip, replay, sheet
from execstate.cli.run import run
from execstate.cli.run_options import INCOMPLETE
from execstate.cli.schema import schema
from execstate.cli.suite import suite
from execstate.cli.sweep import sweep
from execstate.cli.table import table
from execstate.core.completion import NothingFinished
from execstate.core.errors import UserError
from execstate.core.progress import say

app = typer.Typer(
    cls=Commands,
    help="Measure how a robot policy's memory changes its execution of a known plan.\n\n"
    "A cell is one task in one house. An arm is one memory design. The policy is the model that "
    "chooses each action, and the oracle is a program that always chooses correctly.",
    epilog="`execstate COMMAND --help` gives a command's options and more examples.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run,
    doctor,
    cost,
    sweep,
    probe,
    recall,
    suite,
    check_arm,
    prompts,
    table,
    evidence,
    replay,
    fork,
    sheet,
    clip,
    power,
    export,
    schema,
):
    app.command(cls=Command)(command)
app.add_typer(habitat, name="habitat")
app.add_typer(import_logs, name="import")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"execstate {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output has a code page that lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        startup.finish()
        app(prog_name="execstate")
    except KeyboardInterrupt:
        sys.exit(130)
    except UserError as error:
        say(f"execstate: {error}")
        sys.exit(INCOMPLETE if isinstance(error, NothingFinished) else 1)
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe. Python's last flush must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"execstate: {where}{error.strerror or error}")
        sys.exit(1)
