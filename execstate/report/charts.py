"""A chart as data. `execstate.report.plotting` draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from execstate.audit.stats import Ratio, TestedRatio


@dataclass(frozen=True)
class Panel:
    """``curves`` has each arm's share at each x. ``references`` are grey lines, such as chance."""

    title: str
    x_label: str
    ticks: Mapping[float, str]
    curves: Mapping[str, Mapping[float, Ratio | TestedRatio]]
    references: Mapping[str, Mapping[float, float]] = field(default_factory=dict)
    joined: bool = True
    """Whether lines join an arm's points. They must not where x has no order."""


@dataclass(frozen=True)
class Chart:
    """Panels that share a legend. ``note`` goes into the methods paragraph."""

    title: str
    y_label: str
    panels: Sequence[Panel]
    note: str = ""
