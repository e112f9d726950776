"""The prompts, as Jinja templates: ``shared/``, ``policy/`` and one folder for each arm."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
