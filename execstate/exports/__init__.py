"""Runs as data for other tools: one row a turn, and examples to train a policy on."""

from execstate.exports.training import write_training_data
from execstate.exports.turns import turn_rows, turns_frame, write_turns

__all__ = ["turn_rows", "turns_frame", "write_training_data", "write_turns"]
