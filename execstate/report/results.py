"""What the probe, the read phase, forks and sweeps hand over to be printed, drawn and saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

from execstate.audit.identity import USERS_CONDITIONS, describe_users_parts
from execstate.audit.provenance import (
    USUAL_CONDITIONS,
    builtin_notice,
    explain_marks,
    name_in_figure,
)
from execstate.audit.shown import ShownTokens, describe_tokens
from execstate.audit.stats import TestedRatio
from execstate.audit.text import DASH, arm_label, format_fraction, format_p, format_share
from execstate.core.store import Json
from execstate.report.charts import Chart
from execstate.report.scores import Scores
from execstate.report.settings import ReportSettings
from execstate.report.tables import RULE, Report, Row, TableCell


@dataclass(frozen=True, kw_only=True)
class ArmScores:
    """One arm's figures, and what it was run with."""

    arm: str
    scores: Scores
    label: str = ""
    """Its printed name, if that is not the usual one."""
    model: str = ""
    """Its model, where that may be another than the first arm's."""
    privileged: bool = False
    needs: tuple[str, ...] = ()
    conditions: Mapping[str, object] = field(default_factory=dict)
    tokens: ShownTokens = field(default_factory=ShownTokens)
    unscored: str = ""
    """Why it has no scores, if that is so."""

    @property
    def marks(self) -> str:
        return "‡" * self.privileged + "§" * bool(self.needs)


ArmT = TypeVar("ArmT", bound=ArmScores, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Results(ABC, Generic[ArmT]):
    """An experiment's figures. A subclass says how they are laid out, and nothing about formats."""

    name: str
    """The start of its files' names."""
    model: str
    groups: Sequence[ArmT]
    size: str
    """A sentence on what was counted."""
    benchmark: str = ""
    """A sentence on how much of the benchmark that is."""
    method: Sequence[str] = ()
    """Sentences on how it was counted. Empty ones are dropped."""
    baseline: str | None = None
    warnings: Sequence[str] = ()

    @abstractmethod
    def tables(self, view: "ResultsView") -> Report:
        """Without the caption and the warnings, which `ResultsView` adds."""

    @abstractmethod
    def charts(self, view: "ResultsView") -> Mapping[str, Chart]:
        """By what follows `name` in the names of their files."""

    def to_json(self) -> Json:
        """What ``--json`` prints. A subclass adds its figures."""
        return {
            "model": self.model,
            "baseline": self.baseline,
            "caption": self.caption,
            "warnings": ResultsView(self).warnings,
        }

    @property
    def caption(self) -> str:
        """All that must go with the figures, apart from the warnings."""
        view = ResultsView(self)
        return f"{view.caption} {view.methods}"

    def row_names(self) -> Iterable[str]:
        """The rows that ``--label`` can rename."""
        return ()

    def records(self) -> Iterator[Json]:
        """The rows of the CSV file."""
        for group in self.groups:
            for key, entry in group.scores.items():
                yield {"arm": group.arm, "row": key, **asdict(entry)}

    def describe_tests(self, labels: Mapping[str, str]) -> str:
        if self.baseline is None:
            return "Nothing is tested, as there is no baseline arm." * (len(self.groups) > 1)
        return (
            f"Tests are two-sided sign flips of whole cells against {labels[self.baseline]}, and "
            "Holm's adjustment covers every arm and row."
        )


class ResultsView:
    """Results as their author wants them shown. ``choices`` are the fields of `ReportSettings`."""

    def __init__(self, results: Results[ArmScores], *, full: bool = False, **choices: Any) -> None:
        self.results, self.full, self.chosen = results, full, ReportSettings.load(**choices)
        arms = [group.arm for group in results.groups]
        models = [group.model for group in results.groups if group.model]
        self.models = [*dict.fromkeys(models or [results.model])]
        self._labels = self.chosen.labels([*arms, *self.models, *results.row_names()])
        self.model = " and ".join(map(self.label, self.models))
        self.arms = {
            g.arm: self.label(g.arm, g.label or arm_label(g.arm)) + g.marks for g in results.groups
        }
        """Each arm's printed name."""

    def label(self, name: str, default: str = "") -> str:
        return self._labels.get(name) or default or name

    def title(self, default: str) -> str:
        return self.chosen.title or default

    @property
    def warnings(self) -> list[str]:
        unscored = [group for group in self.results.groups if group.unscored]
        reasons = (f"No score for {self.arms[g.arm]}: {g.unscored.rstrip('.')}." for g in unscored)
        return [*self.results.warnings, *reasons]

    @property
    def caption(self) -> str:
        """Short enough for a float. `methods` has the rest."""
        results, notice = self.results, builtin_notice(self.models)
        return _joined(
            f"Model: {self.model}.",
            notice,
            results.size,
            results.benchmark,
            *explain_marks(self.results.groups),
        )

    @property
    def figure_caption(self) -> str:
        """Shorter still, as a figure is only one column wide."""
        counted = self.results.benchmark or self.results.size
        return _joined(
            name_in_figure(self.model, self.models) + ".",
            counted,
            *explain_marks(self.results.groups),
        )

    @property
    def methods(self) -> str:
        results, groups = self.results, self.results.groups
        unusual = {
            f"{name} = {value}": None
            for group in groups
            for name, value in sorted(group.conditions.items())
            if name not in (*USERS_CONDITIONS, "needs") and USUAL_CONDITIONS.get(name) != value
        }
        users = {self.arms[g.arm]: {**g.conditions, "needs": ", ".join(g.needs)} for g in groups}
        return _joined(
            *results.method,
            describe_tokens([group.tokens for group in groups]),
            f"Conditions: {'; '.join(sorted(unusual))}." * bool(unusual),
            describe_users_parts(users),
            "95% intervals resample houses.",
            results.describe_tests(self.arms),
        )

    def share(self, entry: TestedRatio | None, counts: bool = False) -> TableCell:
        """A share with its star. ``counts`` says whether this table usually prints k/n."""
        if entry is None or entry.value is None or entry.k is None:
            return TableCell(DASH)
        fraction = format_fraction(entry.k, entry.n) * self.chosen.shows_counts(counts)
        return TableCell(format_share(entry.value), entry.mark, fraction)

    def details(self, entries: Sequence[TestedRatio], names: int = 1) -> Iterator[Row]:
        """The rows under a share: its interval and tests. ``names`` columns precede the arms'."""
        rows = {"95% interval": [format_interval(e.ci_low, e.ci_high) for e in entries]}
        if any(entry.p is not None for entry in entries):
            rows["p"] = [format_p(entry.p) for entry in entries]
            rows["Holm p"] = [format_p(entry.p_holm) for entry in entries]
        for name, texts in rows.items():
            cells = [f"  {name}", *[""] * (names - 1), *texts]
            yield [TableCell(text, style="faint") for text in cells]

    def tokens_rows(self, names: int = 1) -> list[Row]:
        """A last row for a table whose columns are the arms, if any arm's tokens are known."""
        tokens = [group.tokens for group in self.results.groups]
        row = ["Tokens shown", *[""] * (names - 1), *map(str, tokens)]
        return [RULE, row] if any(one.decisions for one in tokens) else []


def format_interval(low: float | None, high: float | None) -> str:
    """In whole percent, as in ``35–64``."""
    return DASH if low is None or high is None else f"{100 * low:.0f}–{100 * high:.0f}"


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
