"""Importing this registers a look for every kind of object."""
