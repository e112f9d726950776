from collections.abc import Iterable
from statistics import median_low
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue

from execstate.memory.base import (
    FRAMES_PER_CHUNK,
    Chunk,
    Memory,
    Model,
    Query,
    evenly_spaced,
    option,
)
from execstate.memory.fields import Meaning
from execstate.prompts import Frame, Part, render


def _numbers(most: int, **limits: int) -> Any:
    """Limits for a server to decode under. Without them small models count -1, -2, -3 and on."""
    items: JsonValue = {"type": "integer", "minimum": 1, **limits}
    return Field(json_schema_extra={"items": items, "maxItems": most})


class Nomination(BaseModel):
    keyframes: Annotated[list[int], _numbers(4, maximum=4), Field(description=Meaning.keyframes)]


class NominationAndDrops(Nomination):
    drop: Annotated[list[int], _numbers(8), Field(description=Meaning.outdated)] = []


def cluster(nominations: Iterable[int], gap: int) -> dict[int, list[int]]:
    """Group frame indices, starting anew at a step over ``gap``; key each by its lower median."""
    groups: list[list[int]] = []
    for index in sorted(nominations):
        if not groups or index - groups[-1][-1] > gap:
            groups.append([])
        groups[-1].append(index)
    return {median_low(group): group for group in groups}


class Keyframes(Memory):
    """Keeps the frames that the model nominates, one for each cluster of nominations.

    After each skill the model sees the kept frames and the four new ones, and nominates some of the
    new ones. A repeated nomination is a further vote. The lower median of each cluster is kept.

    - ``cap`` is the number of frames that are shown.
    - ``gap`` is the widest step within a cluster, in frames.
    - ``evict`` says which frames stay beyond the cap: ``oldest`` keeps the latest ones, and
      ``spread`` keeps early, middle and late ones.
    - ``force`` keeps the third frame of a skill that got no nomination.
    - ``drop`` lets the model remove a kept frame, with its whole cluster.

    The published MemER trains its model to nominate, and clusters a dense stream with a gap of 5.
    Here a skill has only four frames, so that gap would join a whole episode into one cluster.
    """

    cap: int = option(8, ge=1)
    # At four frames a skill, a wider gap would chain separate skills into one keyframe.
    gap: int = option(1, ge=0)
    force: bool = option(False)
    evict: Literal["oldest", "spread"] = option("oldest")
    drop: bool = option(True)
    frames: list[Frame] = []
    nominations: list[int] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        kept = self._kept()
        shown = [self.frames[index] for index in kept]
        options = self.model_dump(include={"cap", "gap", "evict", "drop"})
        prompt = render("memer/write", chunk=chunk, keyframes=shown, **options)
        reply = model.ask(prompt, NominationAndDrops if self.drop else Nomination)
        if isinstance(reply, NominationAndDrops):
            clusters = cluster(self.nominations, self.gap)
            dropped = {i for n in reply.drop if 1 <= n <= len(kept) for i in clusters[kept[n - 1]]}
            self.nominations = [index for index in self.nominations if index not in dropped]
        chosen = [n - 1 for n in reply.keyframes if 1 <= n <= len(chunk.frames)] if reply else []
        if self.force and not chosen:
            chosen = [len(chunk.frames) // 2]
        self.nominations.extend(len(self.frames) + index for index in chosen)
        self.frames.extend(chunk.frames)

    def read(self, query: Query, model: Model) -> list[Part]:
        shown = [self.frames[index] for index in self._kept()]
        return render("memer/read", frames=shown) if shown else []

    def most_frames_after(self, chunks: int) -> int:
        return min(FRAMES_PER_CHUNK * chunks, self.cap)

    def _kept(self) -> list[int]:
        medians = list(cluster(self.nominations, self.gap))
        return medians[-self.cap :] if self.evict == "oldest" else evenly_spaced(medians, self.cap)
