from .costs import CostReport as CostReport, cost_report as cost_report
from .dry_run import Estimate as Estimate, estimate as estimate
from .engine import execute as execute, preflight as preflight
from .printing import print_costs as print_costs, print_estimate as print_estimate
from .settings import (
    EngineSettings as EngineSettings,
    Repeatable as Repeatable,
    RunSettings as RunSettings,
    WorldSettings as WorldSettings,
)
from .stored import StoredRun as StoredRun, open_run as open_run
from .work import Batch as Batch, Job as Job, Outcome as Outcome, Work as Work
