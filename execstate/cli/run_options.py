"""Command-line options made from a settings model."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from execstate import runs
from execstate.cli.audit_options import print_json
from execstate.core.conditions import Conditions
from execstate.core.progress import dollars
from execstate.core.settings import Metavar, Settings, UserPath, flag, is_switch
from execstate.models import ModelOptions
from execstate.runs.settings import EngineSettings

Command = TypeVar("Command", bound=Callable[..., None])

INCOMPLETE = 3
_CONFIG = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A TOML file with these options as keys. Flags override it, and --no-NAME turns a "
        "switch off.",
    ),
]


def with_settings(
    *models: type[Settings], without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command ``--config`` and a flag for each field of the ``models``.

    They arrive in its ``**settings``, ready for ``model.load(**settings)``.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        fields = {name: field for model in models for name, field in model.model_fields.items()}
        names = sorted((name for name in fields if name not in without), key=_place)
        options = {name: _option(name, fields[name]) for name in names}
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in (options | {"config": _CONFIG}).items()
        ]
        command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return command

    return decorate


def show_estimates(result: "runs.Estimate | list[runs.Estimate]", as_json: bool) -> None:
    """Print a dry run. A list is of the runs that a sweep or a fork is made of."""
    if not isinstance(result, list):
        print_json(result.to_json()) if as_json else runs.print_estimate(result)
        return
    bills = [estimate.dollars for estimate in result]
    whole = None if None in bills else sum(filter(None, bills))
    if as_json:
        print_json({"dollars": whole, "runs": [estimate.to_json() for estimate in result]})
        return
    for estimate in result:
        print(f"{estimate.folder}:")
        runs.print_estimate(estimate)
    if len(result) > 1:
        print(f"All {len(result)} together, under one --max-cost: {dollars(whole)}")


def exit_if_incomplete(*outcomes: "runs.RunOutcome | None") -> None:
    """End with a status that tells a script to run the command again."""
    if any(outcome and not outcome.complete for outcome in outcomes):
        raise typer.Exit(INCOMPLETE)


def _place(name: str) -> int:
    """The command's own options come first, then the model's, the engine's and the conditions."""
    groups = (ModelOptions.model_fields, EngineSettings.model_fields, Conditions.model_fields)
    return next((rank for rank, group in enumerate(groups) if name in group), -1)


def _option(name: str, field: FieldInfo) -> Any:
    """Values are passed on as text, so that the model checks flags and files alike."""
    text = field.description or ""
    default = field.default
    if is_switch(field):
        text += " Default: on." if default else ""
        switch = f"{flag(name)}/--no-{flag(name)[2:]}"
        return Annotated[bool | None, typer.Option(switch, help=text, show_default=False)]
    if default not in (None, ()) and "Default" not in text and not field.is_required():
        shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
        text += f" Default: {shown}."
    repeats = get_origin(field.annotation) is tuple
    option = typer.Option(
        flag(name),
        metavar=_metavar(name, field),
        help=text + (" Repeatable." if repeats else ""),
        show_default=False,
    )
    return Annotated[list[str] | None, option] if repeats else Annotated[str | None, option]


def _metavar(name: str, field: FieldInfo) -> str:
    for note in field.metadata:
        if isinstance(note, Metavar):
            return note.word
    hints = (field.annotation, *get_args(field.annotation))
    hints += tuple(inner for hint in hints[1:] for inner in get_args(hint)[:1])
    for hint in hints:
        if get_origin(hint) is Literal:
            return "|".join(get_args(hint))
    if UserPath in hints or Path in hints:
        return "PATH"
    return "N" if int in hints else "X" if float in hints else flag(name)[2:].upper()
