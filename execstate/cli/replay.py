"""`execstate replay`, `execstate clip` and `execstate sheet`."""

from pathlib import Path
from typing import Annotated

import typer

from execstate.cli.audit_options import Metrics
from execstate.core.errors import UserError

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run or fork folder.")]
Cells = Annotated[
    list[str] | None, typer.Option("--cell", metavar="ID", help="Only this cell. Repeatable.")
]
Arms = Annotated[
    list[str] | None, typer.Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
]
Families = Annotated[
    list[str] | None,
    typer.Option("--family", metavar="FAMILY", help="Only this family. Repeatable."),
]
Seeds = Annotated[
    list[int] | None, typer.Option("--seed", metavar="S", help="Only this seed. Repeatable.")
]


def replay(
    run: Annotated[
        Path,
        typer.Argument(metavar="RUN", help="A run, fork or probe folder, or a file of records."),
    ],
    cells: Cells = None,
    arms: Arms = None,
    families: Families = None,
    seeds: Seeds = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="Only this model. Repeatable."),
    ] = None,
    own_metrics: Metrics = None,
    turn: Annotated[
        int | None, typer.Option(metavar="N", help="In the terminal, start at this turn, from 0.")
    ] = None,
    requests: Annotated[
        bool, typer.Option("--requests", help="In the terminal, show requests and replies too.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Re-execute the traces, and fail if one differs.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a copy that works offline.")
    ] = None,
    failures: Annotated[
        bool, typer.Option("--failures", help="Copy only episodes with an A or B failure.")
    ] = False,
    no_pixels: Annotated[
        bool, typer.Option("--no-pixels", help="Copy captions, and no pictures.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The viewer's port; 0 is any.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the viewer's address, and open nothing.")
    ] = False,
) -> None:
    """Open a run in the browser, or with --cell and --arm step through it in the terminal."""
    from execstate import replay
    from execstate.audit import load_metric
    from execstate.audit.text import plural

    chosen = replay.Selection(families or (), cells or (), arms or (), seeds or (), models or ())
    in_terminal = bool(cells and arms) and not (verify or html)
    if (failures or no_pixels) and not html:
        raise UserError("--failures and --no-pixels go with --html")
    if (turn is not None or requests) and not in_terminal:
        raise UserError("--turn and --requests go with --cell and --arm, in the terminal")
    if port and (in_terminal or verify or html):
        raise UserError("--port has no use with --html, --verify, or both --cell and --arm")
    if own_metrics and (in_terminal or (verify and not html)):
        raise UserError("--metric goes with the viewer, served or copied by --html")
    metrics = [*map(load_metric, own_metrics or ())]
    if verify:
        result = replay.verify(run, chosen)
        result.raise_if_different()
        counts = f"{plural(result.episodes, 'episode')}, {plural(result.turns, 'turn')}"
        print(
            f"Verified {counts}: re-execution gives what the traces hold.", *result.notes, sep="\n"
        )
    if html:
        pixels = not no_pixels
        print(
            replay.write_html(run, html, chosen, failures=failures, pixels=pixels, metrics=metrics)
        )
    elif in_terminal:
        replay.step_through(run, chosen, turn=turn, requests=requests)
    elif not verify:
        replay.serve(run, chosen, port=port, browser=not no_browser, metrics=metrics)


def clip(
    run: Run,
    cell: Annotated[str, typer.Option(metavar="ID", help="The episode's cell.")],
    arm: Annotated[str, typer.Option("--arm", metavar="ARM", help="Its arm.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .mp4 or .gif to write.")],
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="Its seed.  [default: the lowest]")
    ] = None,
) -> None:
    """Write an episode as an MP4 or a GIF."""
    from execstate import replay

    chosen = replay.Selection(cells=[cell], arms=[arm], seeds=() if seed is None else [seed])
    print(replay.write_clip(run, out, chosen))


def sheet(
    run: Run,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    cells: Cells = None,
    arms: Arms = None,
    families: Families = None,
    seeds: Seeds = None,
    failure: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Show this failure, A1 to B3.  [default: any]"),
    ] = None,
    rows: Annotated[
        int, typer.Option(min=0, metavar="N", help="Turns shown, around the failure; 0 is all.")
    ] = 8,
) -> None:
    """Write example sheets for a paper, as PDF and PNG: one episode of each family or --cell."""
    from execstate import replay

    chosen = replay.Selection(families or (), cells or (), arms or (), seeds or ())
    print(*replay.write_sheets(run, out, chosen, failure=failure, rows=rows), sep="\n")
