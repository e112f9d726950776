"""The flags that change how episodes are scored and which are kept."""

from dataclasses import asdict, dataclass

from execstate.core.record import Episode


def is_multi(episode: Episode) -> bool:
    return len(episode.units) >= 2


def is_manip2(episode: Episode) -> bool:
    return sum(step.task_type != "navigate" for step in episode.plan) >= 2


@dataclass(frozen=True)
class Variant:
    """``strict`` and ``immediate_free`` change the tokens; ``multi`` and ``manip2`` drop cells."""

    strict: bool = False
    immediate_free: bool = False
    multi: bool = False
    manip2: bool = False

    @property
    def flags(self) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name, on in asdict(self).items() if on]

    def keeps(self, episode: Episode) -> bool:
        return (not self.multi or is_multi(episode)) and (not self.manip2 or is_manip2(episode))


DEFAULT_VARIANT = Variant()
