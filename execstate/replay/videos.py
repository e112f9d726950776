"""An episode as a video: the head camera, and beside it what the policy said and did."""

import io
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps

from execstate.core.errors import UserError, naming_file
from execstate.core.store import write_atomically
from execstate.replay.episode import Replay, ReplayTurn
from execstate.replay.examples import COLOURS, picture, provenance, title, verified_replays
from execstate.replay.source import PathLike, ReplaySource, Selection
from execstate.report.style import GREY, INK, drawable, wrap_to

_PICTURE = (640, 480)
_SIZE = (1024, 480)
_MARGIN = 18
_BEAT_MILLISECONDS = 500
_BEATS_TO_READ = 3
_BEATS_FOR_A_FAILURE = 6
_REASONING_LINES = 8

TimedImage = tuple[Image.Image, int]
"""A still, and for how many beats of half a second it is shown."""


def write_clip(
    run: PathLike, out: PathLike, selection: Selection, *, first: int = 0, last: int | None = None
) -> Path:
    """Verify one episode and write it as an MP4 or a GIF, by the suffix of ``out``.

    It shows the turns from ``first`` to ``last``, by default all.
    """
    out, source = Path(out), ReplaySource(run)
    kind = out.suffix.lower()
    if kind not in (".mp4", ".gif"):
        raise UserError(f"{out}: a clip's name must end in .mp4 or .gif")
    if kind == ".mp4" and find_spec("imageio_ffmpeg") is None:
        raise UserError("MP4 needs the video extra: pip install '.[video]', or write a .gif")
    source.refuse_probe("a clip")
    (replay,) = verified_replays(source, [source.select_one(selection)])
    if not replay.shots:
        raise UserError(f"a clip needs pictures, and the record of {title(replay)} names none")
    turns = [t for t in replay.turns if t.number >= first and (last is None or t.number <= last)]
    if not turns:
        raise UserError(f"no turn is in that range: the turns are 0 to {len(replay.turns) - 1}")
    data = (_mp4 if kind == ".mp4" else encode_gif)(_images(source, replay, turns))
    with naming_file(out):
        write_atomically(out, data, durable=False)
    return out


def _images(
    source: ReplaySource, replay: Replay, turns: Sequence[ReplayTurn]
) -> Iterator[TimedImage]:
    """For each turn: the view before it, shown long enough to read, and then its four frames."""
    for turn in turns:
        panel = _panel(source, replay, turn)
        is_notable = turn.failures or replay.open_step_at(turn.number)
        pause = _BEATS_FOR_A_FAILURE if is_notable else _BEATS_TO_READ
        for shot, beats in ((turn.view, pause), *((shot, 1) for shot in turn.frames)):
            still = panel.copy()
            if frame := picture(source, replay, shot):
                still.paste(ImageOps.pad(frame, _PICTURE))
            yield still, beats


def _panel(source: ReplaySource, replay: Replay, turn: ReplayTurn) -> Image.Image:
    image = Image.new("RGB", _SIZE, "white")
    pen = ImageDraw.Draw(image)
    left, top = _PICTURE[0] + _MARGIN, float(_MARGIN)

    def write(text: str, size: int, colour: str = INK, bold: bool = False, most: int = 2) -> None:
        nonlocal top
        width = (_SIZE[0] - left - _MARGIN) * (0.88 if bold else 0.97)
        lines = wrap_to(drawable(" ".join(text.split())[:1000]), size, width)
        for line in lines if len(lines) <= most else [*lines[: most - 1], "…"]:
            pen.text((left, top), line, colour, font(size, bold))
            top += size * 1.3
        top += 8

    write(title(replay), 13, GREY)
    write(
        f"Turn {turn.number} {turn.outcome}", 15, INK if turn.record.ok else COLOURS["forgetting"]
    )
    write(str(turn.action), 16, bold=True)
    for mark in turn.failures:
        write(mark.label, 18, COLOURS[mark.kind], bold=True)
    if step := replay.open_step_at(turn.number):
        colour = INK if step.recalled else COLOURS["false_belief"]
        write(f"Open step: {step.verdict}", 18, colour, bold=True)
        write(step.figures, 13, GREY)
    colour = COLOURS["false_belief"] if turn.hand.mistaken else GREY
    write(f"In hand: believed {turn.hand.believed}, truly {turn.hand.true}", 14, colour)
    write(f"{turn.event} {turn.action.reasoning or ''}", 14, most=_REASONING_LINES)
    top = _SIZE[1] - 58
    write(provenance(source, replay), 11, GREY, most=3)
    return image


def font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    face = FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")
    return ImageFont.truetype(findfont(face), size)


def encode_gif(stills: Iterator[TimedImage]) -> bytes:
    method = Image.Quantize.FASTOCTREE

    def timed(still: Image.Image, beats: int) -> Image.Image:
        frame = still.quantize(method=method)
        frame.info["duration"] = beats * _BEAT_MILLISECONDS
        return frame

    frames, data = starmap(timed, stills), io.BytesIO()
    next(frames).save(data, "GIF", save_all=True, append_images=frames, loop=0)
    return data.getvalue()


def _mp4(stills: Iterator[TimedImage]) -> bytes:
    import imageio_ffmpeg

    with TemporaryDirectory() as scratch:
        path = Path(scratch, "clip.mp4")
        film = imageio_ffmpeg.write_frames(str(path), _SIZE, fps=1000 / _BEAT_MILLISECONDS)
        film.send(None)
        try:
            for still, beats in stills:
                for _ in range(beats):
                    film.send(still.tobytes())
        finally:
            film.close()
        return path.read_bytes()
