"""Writes every form of the table into a folder."""

import json
import os
from pathlib import Path

from execstate.audit.markup import LATEX_DOCUMENT, to_latex, to_markdown
from execstate.audit.table import Table
from execstate.audit.tidy import episodes_csv, table_csv
from execstate.core.errors import UserError
from execstate.core.store import safe_name, write_atomically


def write_outputs(table: Table, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the table, the per-episode file and the trade-off figures, and return their paths."""
    try:
        return [*_write_texts(table, Path(folder)), *_write_pictures(table, Path(folder))]
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"cannot write to the folder {folder}: {cause}") from error


def _write_texts(table: Table, folder: Path) -> list[Path]:
    texts = {
        "table3.tex": to_latex(table),
        "table3-standalone.tex": LATEX_DOCUMENT,
        "table3.md": to_markdown(table),
        "table3.csv": table_csv(table),
        "table3.json": json.dumps(table.to_json(), indent=2) + "\n",
        "episodes.csv": episodes_csv(table),
    }
    for name, text in texts.items():
        write_atomically(folder / name, text.encode(errors="backslashreplace"), durable=False)
    return [folder / name for name in texts]


def _write_pictures(table: Table, folder: Path) -> list[Path]:
    from execstate.audit.plotting import plot_style, save_figure
    from execstate.audit.preview import write_previews
    from execstate.audit.tradeoff import tradeoff_figure

    paths = [folder / "table3.pdf", folder / "table3.png"]
    write_previews(table, *paths)
    for model in table.models:
        stem = "tradeoff" if len(table.models) == 1 else f"tradeoff-{safe_name(model)}"
        with plot_style():
            figure = tradeoff_figure(table, model)
            for suffix in ("pdf", "png"):
                paths.append(folder / f"{stem}.{suffix}")
                save_figure(figure, paths[-1])
    return paths
