"""`execstate check-arm`."""

from typing import Annotated

import typer

from execstate.core.errors import UserError


def check_arm(
    arm: Annotated[str, typer.Argument(metavar="ARM", help="Such as my_module:MyMemory.")],
) -> None:
    """Check that a memory arm keeps episodes apart and can be restored. Costs nothing."""
    from execstate.agent import check_arm

    if faults := check_arm(arm):
        raise UserError("\n".join(f"{arm} {fault}." for fault in faults))
    print(f"{arm} keeps episodes apart, repeats itself and can be restored.")
