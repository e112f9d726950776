from .dry_run.estimating import Estimate as Estimate, estimate as estimate
from .dry_run.printing import print_estimate as print_estimate
from .engine import execute as execute
from .folder.cost_table import print_costs as print_costs
from .folder.costs import CostReport as CostReport, cost_report as cost_report
from .folder.reference import find_run as find_run
from .folder.stored import StoredRun as StoredRun, open_run as open_run
from .settings import EngineSettings as EngineSettings
from .work import (
    Batch as Batch,
    Job as Job,
    JobGroup as JobGroup,
    RunOutcome as RunOutcome,
    Work as Work,
)
