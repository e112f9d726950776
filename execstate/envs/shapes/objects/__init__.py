"""Importing this registers a look for every kind of object.

To add a kind, give its size and colours in ``kinds.py``, and write a function under ``@item`` here.
It draws in centimetres, with the front toward +x. ``PAINT``, ``MATT`` and ``SHADE`` take the
thing's colour. Naming the kind in ``houses/recipes.py`` changes every generated house.
"""

from execstate.envs.shapes.objects import belongings, cleaning, food, household, kitchenware

__all__ = ["belongings", "cleaning", "food", "household", "kitchenware"]
