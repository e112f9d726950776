"""The ``hard`` and ``long`` suites: the four families, in a house that hides their progress."""
