"""`execstate prompts`."""

from pathlib import Path
from typing import Annotated

import typer


def prompts(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")]) -> None:
    """Write out the prompt templates, to edit and pass to --prompts. Overwrites nothing."""
    from execstate.prompts import write_prompts

    print(f"Wrote {len(write_prompts(folder))} templates. Edit some, and add --prompts {folder}")
