"""Importing this registers a look for every kind of object."""

from execstate.envs.shapes.objects import belongings, cleaning, food, household, kitchenware

__all__ = ["belongings", "cleaning", "food", "household", "kitchenware"]
