"""Keeps names and other free text as text in each output format, and formats numbers."""

import re
import unicodedata
from collections.abc import Iterable

from rich.cells import cell_len, chop_cells

from execstate.core.errors import UserError, did_you_mean

ARM_LABELS = {"nomem": "NoMem", "uniform": "Unif", "mem": "MEM", "memer": "MemER", "rr": "R&R"}
DASH = "–"

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # after \\ these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "×": r"$\times$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "’": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True)
)


def arm_label(arm: str) -> str:
    """The name that tables print for an arm."""
    return ARM_LABELS.get(arm, arm)


def arm_order(arm: str) -> tuple[int, str]:
    """A sort key: the five standard arms first, then the others by name."""
    standard = list(ARM_LABELS)
    return standard.index(arm) if arm in standard else len(standard), arm


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and other control characters."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def wrap_name(name: str, width: int) -> list[str]:
    """Break a long name into lines, after a space, comma or colon where there is one."""
    lines = [""]
    for piece in re.split(r"(?<=[ ,:])", name):
        for part in chop_cells(piece, width):
            if cell_len(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return [line.rstrip() for line in lines]


def csv_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$#]|&(?=#?\w+;)", r"\\\g<0>", printable(text))


def latex_text(text: str) -> str:
    """Escape text for pdflatex. A character that it cannot set appears as its code point."""
    escaped = re.sub(r"([-,'])(?=\1)", "\\1\0", unicodedata.normalize("NFC", printable(text)))
    return "".join("{}" if char == "\0" else _latex_character(char) for char in escaped)


def _latex_character(char: str) -> str:
    if char in _LATEX or char.isascii():
        return _LATEX.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[marks[0]]}{{{letter}}}"
    greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", unicodedata.name(char, ""))
    if greek and "\u03b1" <= char <= "\u03c9":
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def format_p(p: float | None) -> str:
    """As in ``<.001``, ``.049``, ``.18`` and ``1``. Rounding never carries a p across .05."""
    if p is None:
        return DASH
    if p < 0.001:
        return "<.001"
    if 0.0495 <= p < 0.05:
        return "<.05"
    text = f"{p:.3f}" if p < 0.0995 else f"{p:.2f}"
    return "1" if text == "1.00" else text.removeprefix("0")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def choose(what: str, name: str, choices: Iterable[str]) -> str:
    """Find a name that the user typed, in any letter case or as an arm's label."""
    found = list(dict.fromkeys(choices))
    if name in found:
        return name
    alike = [c for c in found if name.casefold() in (c.casefold(), arm_label(c).casefold())]
    if len(alike) == 1:
        return alike[0]
    listed = printable(", ".join(found))
    raise UserError(f"no {what} is named {name!r}{did_you_mean(name, found)}; found: {listed}")
