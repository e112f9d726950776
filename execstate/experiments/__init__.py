"""Each experiment says what to do, and `execstate.runs` does it. `run` is the main one."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
