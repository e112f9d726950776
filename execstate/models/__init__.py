"""Hosted models, each through its maker's SDK. An SDK is imported only when it is used."""

from execstate.models.base import Completion, Provider
from execstate.models.batches import (
    BatchApi,
    BatchLimits,
    BatchStatus,
    batch_limits,
    connect_batches,
)
from execstate.models.connect import check_key, connect, key_variables, setting_warnings
from execstate.models.exchange import exchange_line, read_answers
from execstate.models.faults import CallFailed, Fault
from execstate.models.options import BUILTIN, MODEL_FACTORS, ModelOptions
from execstate.models.pricing import Pricing, image_tokens

__all__ = [
    "BUILTIN",
    "MODEL_FACTORS",
    "BatchApi",
    "BatchLimits",
    "BatchStatus",
    "CallFailed",
    "Completion",
    "Fault",
    "ModelOptions",
    "Pricing",
    "Provider",
    "batch_limits",
    "check_key",
    "connect",
    "connect_batches",
    "exchange_line",
    "image_tokens",
    "key_variables",
    "read_answers",
    "setting_warnings",
]
