"""The look that all of the project's figures share. Importing this imports matplotlib."""

import io
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

from execstate.audit.text import ARM_LABELS, printable
from execstate.core.store import write_atomically

INK = "#1a1a1a"
GREY = "#666666"

# The Okabe-Ito colours come first; readers with colour blindness can tell them apart.
_COLOURS = (
    *("#333333", "#E69F00", "#D55E00", "#009E73", "#0072B2", "#CC79A7", "#56B4E9"),
    *("#882255", "#999933", "#332288", "#8C613C"),
)
_MARKERS = "osD^vPX<>ph*"


@contextmanager
def plot_style() -> Iterator[None]:
    """Build and save figures inside this. Text is never read as mathtext or TeX."""
    with matplotlib.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "text.hinting": "no_hinting",  # so that a PNG's text is as wide as measured
            "text.color": INK,
            "font.family": "DejaVu Sans",
            "font.size": 7,
            "axes.titlesize": 7.5,
            "axes.titleweight": "bold",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.linewidth": 0.6,
            "axes.axisbelow": True,
            "grid.color": "#e8e8e8",
            "grid.linewidth": 0.6,
            "legend.frameon": False,
            "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
            "savefig.dpi": 300,
            "savefig.facecolor": "white",
        }
    ):
        yield


def arm_styles(arms: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each arm. The five standard arms always get the same ones."""
    free, spare = {arm: slot for slot, arm in enumerate(ARM_LABELS)}, count(len(ARM_LABELS))
    slots = {}
    for arm in arms:
        name = arm.partition("@")[0]  # Of two folders' `mem`, the first gets the usual look.
        slots[arm] = free.pop(name) if name in free else next(spare)
    return {
        arm: (_COLOURS[slot % len(_COLOURS)], _MARKERS[slot % len(_MARKERS)])
        for arm, slot in slots.items()
    }


def save_figure(figure: Figure, path: Path) -> None:
    """Write a PDF or PNG, by the path's suffix, with no date in it."""
    data = io.BytesIO()
    kind = path.suffix.removeprefix(".").lower()
    figure.savefig(data, format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
    write_atomically(path, data.getvalue(), durable=False)


@lru_cache(4096)  # Saves 6% of the CPU of `table --out`, on 16 episodes of the hard suite.
def text_width(text: str, size: float, *, bold: bool = False) -> float:
    """The width of one line of text, in points like its size."""
    font = FontProperties(family="DejaVu Sans", size=size, weight="bold" if bold else "normal")
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def wrap_to(text: str, size: float, width: float) -> list[str]:
    """Break text into lines no wider than ``width`` points."""
    characters = int(len(text) * width / max(1.0, text_width(text, size)))
    while True:
        lines = textwrap.wrap(text, max(1, characters))
        if characters <= 1 or all(text_width(line, size) <= width for line in lines):
            return lines
        characters -= 2


@lru_cache(4096)  # Saves 9% of the same.
def drawable(text: str) -> str:
    """Show a character that the font lacks as its code point, and not as an empty box."""
    font = get_font(findfont("DejaVu Sans"))
    return "".join(
        char if font.get_char_index(ord(char)) else f"[U+{ord(char):04X}]"
        for char in printable(text)
    )
