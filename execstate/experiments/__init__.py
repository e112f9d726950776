"""Each experiment says what to do, and `execstate.runs` does it. `run` is the main one."""

from typing import TYPE_CHECKING, Any

from execstate.core.lazy import import_name

if TYPE_CHECKING:
    from execstate.experiments.episodes import EpisodeJob, plan_run, run

__all__ = ["EpisodeJob", "plan_run", "run"]


def __getattr__(name: str) -> Any:
    return import_name(__name__, name, ("episodes",))
