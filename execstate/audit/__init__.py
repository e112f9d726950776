"""From episode records to metrics, statistics and tables. Imports no simulator and no model."""

import lazy_loader

from execstate.compat import with_moved_names

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__, __all__ = with_moved_names(__name__, __getattr__, __all__)
