"""Prints a table of figures whole, however narrow the terminal."""

from rich.console import Console
from rich.table import Table

_ANY_WIDTH = 10_000


def print_whole(console: Console, grid: Table) -> None:
    """Left to itself, Rich makes room by cutting digits off and dropping columns."""

    def natural_width() -> int:
        return console.measure(grid, options=console.options.update_width(_ANY_WIDTH)).maximum

    if natural_width() > console.width:
        grid.padding, grid.show_edge = 0, False
        grid.width = natural_width()
    console.print(grid, crop=False)
