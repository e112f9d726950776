from bisect import bisect_left

from execstate.memory.base import FRAMES_PER_CHUNK, Chunk, Memory, Model, Query, option
from execstate.prompts import Frame, Part, render


class UniformFrames(Memory):
    """Shows frames evenly spaced in time, from the episode's start up to the current view.

    The time so far is cut into ``cap`` equal parts, and the frame nearest to the start of each part
    is shown. No frame is shown twice, and none that equals the current view. There are only four
    frames for each skill, so a long drive gets more of them than a quick press, whose light is
    easily lost.
    """

    cap: int = option(8, ge=1)
    frames: list[Frame] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        self.frames.extend(chunk.frames)

    def read(self, query: Query, model: Model) -> list[Part]:
        # The last frame is the current view, which the policy is shown anyway.
        view = self.frames[-1].id if self.frames else None
        earlier = [frame for frame in self.frames if frame.id != view]
        shown = _spaced(earlier, self.cap, self.frames[-1].time or 0) if earlier else []
        return render("uniform/read", frames=shown) if shown else []

    def most_frames_after(self, chunks: int) -> int:
        return min(FRAMES_PER_CHUNK * chunks, self.cap)


def _spaced(frames: list[Frame], count: int, now: float) -> list[Frame]:
    """The nearest frame to each of ``count`` equal steps in time, with none taken twice."""
    if len(frames) <= count:
        return frames
    times = [frame.time or 0 for frame in frames]
    taken = [-1]
    for step in range(count):
        wanted = times[0] + (now - times[0]) * step / count
        first, last = taken[-1] + 1, len(frames) - count + step
        after = bisect_left(times, wanted, first, last)
        nearest = (max(after - 1, first), after)
        taken.append(min((abs(times[index] - wanted), index) for index in nearest)[1])
    return [frames[index] for index in taken[1:]]
