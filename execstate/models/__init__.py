"""Hosted models, each through its maker's SDK. An SDK is imported only when it is used."""

from execstate.models.base import Completion, Provider
from execstate.models.connect import check_key, connect, key_variables
from execstate.models.faults import CallFailed, Fault
from execstate.models.options import BUILTIN, MODEL_FACTORS, ModelOptions
from execstate.models.pricing import Pricing

__all__ = [
    "BUILTIN",
    "MODEL_FACTORS",
    "CallFailed",
    "Completion",
    "Fault",
    "ModelOptions",
    "Pricing",
    "Provider",
    "check_key",
    "connect",
    "key_variables",
]
