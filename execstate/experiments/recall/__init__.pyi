from .experiment import plan_recall as plan_recall, recall as recall
from .figure import save_plot as save_plot
from .misses import Case as Case, find_misses as find_misses, find_question as find_question
from .printing import print_table as print_table
from .results import read_results as read_results
from .settings import RecallSettings as RecallSettings
from .table import RecallTable as RecallTable, make_table as make_table
