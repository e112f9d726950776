"""The table's rows and the text of each entry, shared by every output format."""

from dataclasses import dataclass

from execstate.audit.compare import PValue
from execstate.audit.groups import Group
from execstate.audit.metrics import METRICS
from execstate.audit.stats import ALPHA
from execstate.audit.table import Table
from execstate.audit.text import DASH, format_fraction, format_p
from execstate.report.tables import TableCell

MARKS = "Marks: *p<.05; **also after Holm; †the test over cells eligible in both arms disagrees."


@dataclass(frozen=True)
class MetricRow:
    """A metric as printed. ``of_episodes`` shows a rate or mean as a share of episodes."""

    key: str
    label: str
    of_episodes: bool = False


@dataclass(frozen=True)
class EntryText:
    """The texts of one entry. Those that do not apply are empty."""

    value: str
    fraction: str = ""
    marks: str = ""
    discordant: str = ""
    p: str = ""  # raw [adjusted]
    both: str = ""  # the test that † points to

    def cell(self) -> TableCell:
        return TableCell(
            self.value, self.marks, self.fraction, style="bold" if "*" in self.marks else ""
        )


@dataclass(frozen=True)
class Section:
    title: str
    lines: tuple[MetricRow, ...]


_SECTIONS = {
    "Outcomes and redo": (
        *("success", "goal", "steps", "forgetting", "false_belief"),
        *("redo_narrow", "redo_wide", "redo_units"),
    ),
    "Departures from the plan": (
        "repeat",
        "overrun",
        "insertions",
        "insertions_strict",
        "distance",
    ),
    "Forgetting (A) and false belief (B)": ("A1", "A2", "A3", "A4", "B1", "B2", "B3"),
}


def sections(table: Table) -> list[Section]:
    """The table's metrics in print order. A metric that no section names joins the last."""
    present = table.groups[0].metrics
    placed = {key for keys in _SECTIONS.values() for key in keys}
    contents = [[key for key in keys if key in present] for keys in _SECTIONS.values()]
    contents[-1] += [key for key in present if key not in placed]
    return [
        Section(title, tuple(line for key in keys for line in _lines(key)))
        for title, keys in zip(_SECTIONS, contents, strict=True)
    ]


def _lines(key: str) -> list[MetricRow]:
    metric = METRICS[key]
    lines = [MetricRow(key, metric.label)]
    if metric.kind != "share" and metric.has_mcnemar:
        # McNemar's p tests a share of episodes, so it is printed beside that and not the mean.
        lines.append(
            MetricRow(
                key, f"{metric.label.split()[0].removesuffix('s')} episodes", of_episodes=True
            )
        )
    return lines


def format_value(key: str, value: float) -> str:
    if METRICS[key].kind == "mean":
        return f"{value:.2f}"
    return "100%" if value == 1 else f"{value:.1%}"


def format_interval(group: Group, line: MetricRow) -> str:
    interval = None if line.of_episodes else group.intervals[line.key]
    if interval is None:
        return ""
    low, high = (format_value(line.key, limit) for limit in interval)
    return f"[{low.removesuffix('%')}, {high.removesuffix('%')}]"


def entry_text(group: Group, line: MetricRow) -> EntryText:
    entry = group.metrics[line.key]
    k, n = (
        (entry.episodes_with, entry.episodes_eligible) if line.of_episodes else (entry.k, entry.n)
    )
    if not n:
        return EntryText(DASH, "0/0")
    value = format_value("success" if line.of_episodes else line.key, k / n)
    fraction = format_fraction(k, n)
    compared = entry.comparison
    is_share = line.of_episodes or entry.metric.kind == "share"
    test = compared and (compared.episodes if is_share else compared.mean)
    if not compared or not test:
        return EntryText(value, fraction)
    p = f"{format_p(test.p)} [{format_p(test.p_holm)}]"
    if not is_share:
        return EntryText(value, fraction, _stars(test), p=p)
    both = f"{format_p(compared.p_both)} of {compared.n_both}" if compared.disagree else ""
    marks = _stars(test) + "†" * compared.disagree
    return EntryText(value, fraction, marks, f"{compared.b}:{compared.c}", p, both)


def _stars(test: PValue) -> str:
    return "*" * ((test.p < ALPHA) + (test.p_holm < ALPHA))
