"""Runs: their settings and folders, and the engine that does any kind of job in them.

An experiment describes itself as `Work` made of `Job`s, and hands that to `execute`, or to
`estimate` for a dry run.
"""

import lazy_loader

from execstate.compat import moved_name

_own, _, _OWN = lazy_loader.attach_stub(__name__, __file__)
__all__ = [*_OWN, "EpisodeJob", "plan_run", "run"]


def __getattr__(name: str) -> object:
    return _own(name) if name in _OWN else moved_name(__name__, name)
