"""Forks: restore a turn, change one thing, and ask again, to learn what caused a failure."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
