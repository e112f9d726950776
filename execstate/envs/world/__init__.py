"""The rules of the house, on symbolic state. They need no simulator."""
