from .base import Completion as Completion, Provider as Provider
from .batches import (
    BatchApi as BatchApi,
    BatchLimits as BatchLimits,
    BatchStatus as BatchStatus,
    batch_limits as batch_limits,
    connect_batches as connect_batches,
)
from .connect import (
    check_key as check_key,
    connect as connect,
    key_variables as key_variables,
    setting_warnings as setting_warnings,
)
from .exchange import exchange_line as exchange_line, read_answers as read_answers
from .faults import CallFailed as CallFailed, Fault as Fault
from .options import (
    BUILTIN as BUILTIN,
    MODEL_FACTORS as MODEL_FACTORS,
    ModelOptions as ModelOptions,
)
from .pricing import Pricing as Pricing, image_tokens as image_tokens
