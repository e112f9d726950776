"""Measure how a robot policy's memory changes its execution of a known plan."""

__version__ = "0.1.0"
