"""The probe's figures as data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field

from execstate.core.store import Json
from execstate.experiments.probe.reach import Reach
from execstate.experiments.probe.rows import DecisionSet
from execstate.report.results import ArmScores, Results
from execstate.report.scores import Contribution, Scores


@dataclass(frozen=True, kw_only=True)
class ProbedArm(ArmScores):
    """``scores`` is its accuracy in each row that has decisions."""

    tallies: Sequence[Contribution] = field(repr=False)
    """Each episode's counts, in the same order for every arm. Empty if it has no scores."""
    retained: Scores
    """By row, the share of open steps whose fact it still shows. Empty if that was not measured."""
    reach: dict[str, Reach]
    """By the row that holds all the decisions of a section."""
    invalid: int
    """Decisions at which two replies could not be used. They count as wrong."""

    def to_json(self) -> Json:
        return {
            "arm": self.arm,
            "model": self.model,
            "privileged": self.privileged or bool(self.needs),
            "accuracy": {row: asdict(entry) for row, entry in self.scores.items()},
            "retained": {row: asdict(entry) for row, entry in self.retained.items()},
            "reach": {row: reach._asdict() for row, reach in self.reach.items()},
            **self.tokens.to_json(),
            "unscored": self.unscored or None,
            "invalid": self.invalid,
        }


@dataclass(frozen=True, kw_only=True)
class ProbeScores(Results[ProbedArm]):
    """Every arm's accuracy on the very same decisions."""

    sections: Sequence[DecisionSet]
    decisions: dict[str, int]
    """How many were asked in each row."""
    chance: dict[str, float]
    """In each row of open steps, the accuracy of a guess."""
    best: dict[int, dict[str, float]]
    """In each other row, the accuracy of the best reader of the last 0, 1 and 4 chunks."""

    def references(self, rows: Iterable[str]) -> dict[str, dict[str, float]]:
        """What to set beside the arms in these rows, by its printed name."""
        lines = {"Chance": self.chance} | {f"Best {k}": line for k, line in self.best.items()}
        wanted = set(rows)
        return {name: line for name, line in lines.items() if wanted <= line.keys()}

    def to_json(self) -> Json:
        return super().to_json() | {
            "groups": [group.to_json() for group in self.groups],
            "depth": self.sections[0].axes[0].field,
            "decisions": self.decisions,
            "chance": self.chance,
            "best": self.best,
        }

    def records(self) -> Iterator[Json]:
        for group in self.groups:
            for row, entry in group.scores.items():
                retained, reach = group.retained.get(row), group.reach.get(row)
                yield {
                    **{"arm": group.arm, "row": row, **asdict(entry)},
                    "chance": self.chance.get(row),
                    **{f"best_{k}": line.get(row) for k, line in self.best.items()},
                    "retained": retained and retained.value,
                    "reach": reach and reach.delay,
                    **group.tokens.to_json(),
                }
