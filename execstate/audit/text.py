"""Names and numbers as they are printed, and names as users type them."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.cells import cell_len, chop_cells

from execstate.core.errors import UserError, did_you_mean

ARM_LABELS = {"nomem": "NoMem", "uniform": "Unif", "mem": "MEM", "memer": "MemER", "rr": "R&R"}
DASH = "–"
_T = TypeVar("_T")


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
    """Break a long name into lines, after a space or a mark where there is one."""
    lines = [""]
    for piece in re.split(r"(?<=[ ,:/-])", name):
        for part in chop_cells(piece, width):
            if cell_len(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return [line.rstrip() for line in lines]


def format_fraction(k: float, n: int) -> str:
    return f"{k:.0f}/{n}" if float(k).is_integer() else f"{k:.1f}/{n}"


def format_share(share: float) -> str:
    """As in ``27.8%``. Rounding never gives 0.0% or 100% for anything else."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return "100%" if share == 1 else f"{share:.1%}"


def format_p(p: float | None) -> str:
    """As in ``<.001``, ``.049``, ``.18`` and ``1.00``. Rounding never carries a p across .05."""
    if p is None:
        return DASH
    if p < 0.001:
        return "<.001"
    if 0.0495 <= p < 0.05:
        return "<.05"
    text = f"{p:.3f}" if p < 0.0995 else f"{p:.2f}"
    return text.removeprefix("0")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    """As in ``a, b and c``."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def choose(what: str, name: str, choices: Iterable[str]) -> str:
    """Find a name that the user typed, in any letter case or as an arm's label."""
    found = list(dict.fromkeys(choices))
    if name in found:
        return name
    alike = [c for c in found if name.casefold() in (c.casefold(), arm_label(c).casefold())]
    if len(alike) == 1:
        return alike[0]
    known = "" if what == "cell" else f"; found: {printable(', '.join(found))}"  # too many
    raise UserError(f"no {what} is named {name!r}{did_you_mean(name, found)}{known}")


def choose_baseline(name: str | None, arms: Sequence[str]) -> str | None:
    """The arm that is named, or else ``nomem`` if it is there."""
    if name is not None:
        return choose("baseline arm", name, arms)
    return next((arm for arm in arms if arm.casefold() == "nomem"), None)


def narrow(episodes: Sequence[_T], **wanted: Sequence[object]) -> list[_T]:
    """Keep those whose fields have the given names. A name that matches nothing is an error."""
    for field, names in wanted.items():
        present = [str(getattr(episode, field)) for episode in episodes]
        chosen = {choose(field, str(name), present) for name in names} or set(present)
        episodes = [e for e, name in zip(episodes, present, strict=True) if name in chosen]
    return list(episodes)
