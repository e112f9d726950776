"""Hosted models, each through its maker's SDK. An SDK is imported only when it is used."""

from execstate.agent.providers.base import Completion, Provider
from execstate.agent.providers.connect import check_key, connect, key_variables
from execstate.agent.providers.faults import CallFailed, Fault
from execstate.agent.providers.options import BUILTIN, MODEL_FACTORS, ModelOptions
from execstate.agent.providers.pricing import Pricing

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
