from .experiment import plan_probe as plan_probe, probe as probe
from .figure import save_outputs as save_outputs
from .printing import print_table as print_table
from .results import read_results as read_results
from .settings import ProbeSettings as ProbeSettings
from .table import ProbeTable as ProbeTable, make_table as make_table
