"""The shapes and materials of things, made from numbers alone, for any back end to draw."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
