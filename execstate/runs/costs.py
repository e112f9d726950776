"""Where a run's money and time went."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import get_args

from execstate.core.messages import Purpose, Usage
from execstate.core.store import MANIFEST, Json, read_lines
from execstate.models import ModelOptions, Pricing
from execstate.runs.journal import read_history
from execstate.runs.stored import StoredRun, open_run


@dataclass
class ArmCosts:
    traces: int = 0
    usage: dict[str, Usage] = field(default_factory=lambda: {p: Usage() for p in get_args(Purpose)})
    simulator_seconds: float = 0.0

    @property
    def total(self) -> Usage:
        total = Usage()
        for usage in self.usage.values():
            total.add(usage)
        return total


@dataclass(frozen=True)
class CostReport:
    """The tokens, dollars and time that a run folder took."""

    model: str
    arms: dict[str, ArmCosts]
    """From the traces, those that ended in ``error`` included."""
    paid: float | None
    """From the journal, so with unfinished and replaced episodes too."""
    unconfirmed: float
    served_by: Counter[str]

    def to_json(self) -> Json:
        return {
            "model": self.model,
            "paid": self.paid,
            "unconfirmed": self.unconfirmed,
            "served_by": dict(self.served_by),
            "arms": {
                name: asdict(arm) | {"total": asdict(arm.total)} for name, arm in self.arms.items()
            },
        }


def cost_report(folder: str | Path) -> CostReport:
    """Calls, tokens, dollars and seconds for each arm, split by what they were spent on."""
    run = open_run(folder)
    pricing = _pricing(run)
    found: dict[str, ArmCosts] = defaultdict(ArmCosts)
    for path in run.trace_paths():
        record, summary = read_lines(path, 2)
        arm = found[summary.get("label") or record.get("arm", "")]
        arm.traces += 1
        arm.simulator_seconds += summary.get("simulator_seconds", 0.0)
        for purpose, counts in summary.get("usage", {}).items():
            arm.usage[purpose].add(Usage(**counts))
    arms = {name: found[name] for name in (*run.manifest.arms, *found) if name in found}
    history = read_history(run.folder, (), pricing)
    paid = history.cost if pricing.known else None
    return CostReport(run.model, arms, paid, history.unconfirmed, history.served_by)


def charged_within(root: Path, options: ModelOptions, but: Path | None = None) -> float:
    """The most that the runs in a folder may have cost. ``options`` price their own model."""
    manifests = (path for depth in ("", "*/", "*/*/") for path in root.glob(depth + MANIFEST))
    charged = 0.0
    for run in (open_run(path.parent) for path in manifests if path.parent != but):
        pricing = Pricing(options) if run.model == options.model else _pricing(run)
        charged += sum(read_history(run.folder, (), pricing).charged.values())
    return charged


def _pricing(run: StoredRun) -> Pricing:
    prices = {name: run.settings.get(name) for name in ("input_price", "output_price")}
    return Pricing(ModelOptions.model_validate({"model": run.model} | prices))
