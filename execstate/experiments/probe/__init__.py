"""The probe: the oracle drives, and the policy is asked what it would do at each decision."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
