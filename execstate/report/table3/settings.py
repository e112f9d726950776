"""What the author of a table may choose."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from execstate.core.settings import Metavar, Repeatable, Settings, UserPath
from execstate.report.settings import ReportSettings, any_case

if TYPE_CHECKING:
    from execstate.audit import Metric, Table

_ANY_CASE = BeforeValidator(any_case)
LayoutName = Literal["summary", "redo", "edit-distance", "failure-types", "across"]
Dimension = Literal["model", "family", "metric", "arm"]


class _Selection(Settings):
    arms: Repeatable[str] = Field(
        default=(), description="Keep only these arms and the baseline, in this order."
    )
    families: Repeatable[str] = Field(
        default=(),
        description="Keep only these families, in this order. The name all gives one pooled row.",
    )


class LayoutSettings(ReportSettings, _Selection):
    """How a table that has been audited is shown."""

    layout: Annotated[Repeatable[Annotated[LayoutName, _ANY_CASE]], Metavar("NAME")] = Field(
        default=(), description="summary, redo, edit-distance, failure-types or across."
    )
    metric: Annotated[Repeatable[str], Metavar("KEY")] = Field(
        default=(), description="Show these metrics, in this order; or add one as FILE:FUNCTION."
    )
    columns: Annotated[Annotated[Dimension, _ANY_CASE] | None, Metavar("WHAT")] = Field(
        default=None, description="What the columns are: arm, metric, family or model."
    )
    rows: Annotated[Repeatable[Annotated[Dimension, _ANY_CASE]], Metavar("WHAT")] = Field(
        default=(), description="What the rows are, outermost first."
    )
    tokens: bool = Field(
        default=False, description="Add the model's input tokens for one decision, under each arm."
    )


class AuditSettings(_Selection):
    """Which episodes count, and what they are compared with."""

    baseline: Annotated[str | None, Metavar("ARM")] = Field(
        default=None, description="The arm to compare with. Default: nomem."
    )
    rename: Annotated[Repeatable[str], Metavar("[SOURCE:]ARM=NAME")] = Field(
        default=(), description="Name an arm's column, such as a re-run beside the old one."
    )
    across: Annotated[str | None, Metavar("WHAT")] = Field(
        default=None,
        description="Test across model, run, or a condition such as prompts, policy or slip.",
    )
    reference: Annotated[str | None, Metavar("LEVEL")] = Field(
        default=None,
        description="The model, run or value that --across tests the others against. It is not the "
        "reference result. Default: the first source's.",
    )
    common: bool = Field(default=False, description="Count only the cells that every arm finished.")
    pool: bool = Field(
        default=False,
        description="Let one column mix episodes whose conditions or code differ. It does not pool "
        "families: --family all does that.",
    )
    strict: bool = Field(
        default=False,
        description="Also count failed tries, and drives to another place than the plan's.",
    )
    immediate_free: bool = Field(
        default=False, description="Do not count a step that is repeated at once."
    )
    multi: bool = Field(
        default=False, description="Keep only cells whose goal has two parts or more."
    )
    manip2: bool = Field(
        default=False, description="Keep only plans with two manipulation steps or more."
    )

    def audit(self, sources: Sequence[Path], metrics: Iterable["Metric"] = ()) -> "Table":
        """The table of these sources."""
        from execstate import audit

        return audit.make_table(
            sources,
            audit.Variant(self.strict, self.immediate_free, self.multi, self.manip2),
            **self.model_dump(include={"baseline", "rename", "arms", "families", "common", "pool"}),
            across=self.across and self.across.strip().replace("-", "_").lower(),
            metrics=list(metrics),
            reference=self.reference,
        )


class TableSettings(AuditSettings, LayoutSettings):
    """The options of ``execstate table``."""

    out: Annotated[UserPath | None, Metavar("DIR")] = Field(
        default=None,
        description="Also write LaTeX, PDF, PNG, Markdown, HTML, CSV and JSON to this folder.",
    )

    @cached_property
    def own_metrics(self) -> dict[str, "Metric"]:
        """Those given as ``FILE:FUNCTION``, loaded."""
        from execstate.audit import load_metric

        return {text: load_metric(text) for text in self.metric if ":" in text}

    @property
    def choices(self) -> dict[str, Any]:
        """The keywords for `print_table` and `write_outputs`.

        A user's metrics join the usual ones, unless built-in ones are named beside them.
        """
        own = self.own_metrics
        keys = [own[text].key if text in own else text for text in self.metric]
        chosen = self.model_dump(include=set(LayoutSettings.model_fields), exclude_unset=True)
        return chosen | {"metric": keys if self.layout or len(own) < len(keys) else ()}
