"""`execstate replay`, `execstate clip` and `execstate sheet`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import Field

from execstate import audit, replay as replays
from execstate.audit.text import plural
from execstate.cli.audit_options import Metrics
from execstate.cli.run_options import with_settings
from execstate.core.errors import UserError
from execstate.core.settings import Metavar, Repeatable, Settings, UserPath

Run = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run or fork folder, or a file of records.")
]
AnyRun = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run, fork or probe folder, or a file of records.")
]


class _Chosen(Settings):
    cell: Annotated[Repeatable[str], Metavar("ID")] = Field(
        (), description="Only the cell with this id."
    )
    arms: Repeatable[str] = Field((), description="Only this arm.")
    families: Repeatable[str] = Field((), description="Only this family.")
    seeds: Repeatable[int] = Field((), description="Only this seed.")


class _ReplaySettings(_Chosen):
    model: Repeatable[str] = Field((), description="Only this model's episodes.")
    turn: int | None = Field(None, description="In the terminal, start at this turn, from 0.")
    requests: bool = Field(False, description="In the terminal, show requests and replies too.")
    verify: bool = Field(False, description="Re-execute the traces, and fail if one differs.")
    run_code: bool = Field(
        False, description="With --verify, run the user's code that the folder stores, to check it."
    )
    html: UserPath | None = Field(None, description="Write a copy that works offline here.")
    failures: bool = Field(False, description="Copy only episodes with a failure or a miss.")
    pixels: bool = Field(True, description="Copy pictures, and not only captions.")
    port: int = Field(0, ge=0, le=65535, description="The viewer's port; 0 is any.")
    browser: bool = Field(True, description="Open the viewer, and not only print its address.")


@with_settings(_ReplaySettings)
def replay(run: AnyRun, own_metrics: Metrics = None, **settings: Any) -> None:
    """Open a run in the browser, or with --cell and --arm step through it in the terminal."""
    asked = _ReplaySettings.load(**settings)
    chosen = replays.Selection(asked.families, asked.cell, asked.arms, asked.seeds, asked.model)
    verify, html = asked.verify, asked.html
    in_terminal = bool(asked.cell and asked.arms) and not (verify or html)
    if (asked.failures or not asked.pixels) and not html:
        raise UserError("--failures and --no-pixels go with --html")
    if asked.run_code and not verify:
        raise UserError("--run-code goes with --verify")
    if (asked.turn is not None or asked.requests) and not in_terminal:
        raise UserError("--turn and --requests go with --cell and --arm, in the terminal")
    if asked.port and (in_terminal or verify or html):
        raise UserError("--port has no use with --html, --verify, or both --cell and --arm")
    if own_metrics and (in_terminal or (verify and not html)):
        raise UserError("--metric goes with the viewer, served or copied by --html")
    metrics = [*map(audit.load_metric, own_metrics or ())]
    if verify:
        result = replays.verify(run, chosen, run_code=asked.run_code)
        result.raise_if_different()
        counts = f"{plural(result.episodes, 'episode')}, {plural(result.turns, 'turn')}"
        print(
            f"Verified {counts}: re-execution gives what the traces hold.", *result.notes, sep="\n"
        )
    if html:
        copied = asked.model_dump(include={"failures", "pixels"})
        print(replays.write_html(run, html, chosen, metrics=metrics, **copied))
    elif in_terminal:
        replays.step_through(run, chosen, turn=asked.turn, requests=asked.requests)
    elif not verify:
        replays.serve(run, chosen, port=asked.port, browser=asked.browser, metrics=metrics)


def clip(
    run: Run,
    cell: Annotated[str, typer.Option(metavar="ID", help="The episode's cell.")],
    arm: Annotated[str, typer.Option("--arm", metavar="ARM", help="Its arm.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .mp4 or .gif to write.")],
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="Its seed. Default: the lowest.")
    ] = None,
    first: Annotated[int, typer.Option(metavar="N", help="The first turn to show.")] = 0,
    last: Annotated[int | None, typer.Option(metavar="N", help="The last turn to show.")] = None,
) -> None:
    """Write an episode as an MP4 or a GIF."""
    chosen = replays.Selection(cells=[cell], arms=[arm], seeds=() if seed is None else [seed])
    print(replays.write_clip(run, out, chosen, first=first, last=last))


class _SheetSettings(_Chosen):
    cells: int = Field(1, ge=1, description="How many cells of each family to show.")
    failure: str | None = Field(None, description="Show this failure, A1 to B3. Default: any.")
    rows: int = Field(8, ge=0, description="Turns shown, around the failure; 0 is all.")


@with_settings(_SheetSettings)
def sheet(
    run: Run,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    **settings: Any,
) -> None:
    """Write example sheets for a paper, as PDF, PNG and LaTeX, of each family or --cell."""
    asked = _SheetSettings.load(**settings)
    chosen = replays.Selection(asked.families, asked.cell, asked.arms, asked.seeds)
    options = asked.model_dump(include={"failure", "rows", "cells"})
    print(*replays.write_sheets(run, out, chosen, **options), sep="\n")
