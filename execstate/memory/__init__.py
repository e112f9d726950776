"""Memory arms: one small file each, behind the `Memory` class."""

from execstate.memory.arms import ARMS, DEFAULT_ARMS, Arm, parse_arm
from execstate.memory.base import Chunk, Memory, Model, Query, Truth, option
from execstate.memory.candidates import Candidate, Candidates, resolve
from execstate.memory.fields import Meaning
from execstate.prompts import Frame, Part

__all__ = [
    "ARMS",
    "DEFAULT_ARMS",
    "Arm",
    "Candidate",
    "Candidates",
    "Chunk",
    "Frame",
    "Meaning",
    "Memory",
    "Model",
    "Part",
    "Query",
    "Truth",
    "option",
    "parse_arm",
    "resolve",
]
