"""Trace files: where they are in a run folder, and how they are written and read.

A trace is gzipped JSON Lines. Line 1 is the episode record, so the audit reads nothing else.
Line 2 is the summary (tokens, cost, times, the start view). Each further line is one turn.
"""

import gzip
import os
import re
import secrets
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from isal import igzip, isal_zlib

from execstate.core.errors import UserError
from execstate.core.messages import Image
from execstate.core.seeding import digest
from execstate.core.shared_starts import make_whole, stored_lines, whole_lines

Json = dict[str, Any]

MANIFEST = "run.json"
FRAMES = "frames"
TRACES = "traces"
TRACE_SUFFIX = ".jsonl.gz"
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Trace:
    record: Json
    summary: Json
    turns: list[Json]

    def to_bytes(self) -> bytes:
        head = orjson.dumps(self.record), orjson.dumps(self.summary)
        return igzip.compress(b"\n".join((*head, *stored_lines(self.turns), b"")), mtime=0)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Trace":
        record, summary, *turns = map(orjson.loads, gzip.decompress(stored).splitlines())
        return cls(record, summary, whole_lines(turns))


def safe_name(text: str) -> str:
    """A file name for any text, distinct for distinct texts even where case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", text):
        return text
    return f"{re.sub(r'[^a-z0-9]+', '-', text.lower())[:40].strip('-')}~{digest(text)[:10]}"


def trace_name(cell: str, arm: str, seed: int) -> str:
    """An episode's trace file, relative to the run folder."""
    return f"{TRACES}/{safe_name(cell)}/{safe_name(arm)}.{seed}{TRACE_SUFFIX}"


def trace_paths(run: Path) -> list[Path]:
    """Every trace of a run, in an order that does not depend on how the run went."""
    if not (run / MANIFEST).is_file():
        raise UserError(f"{run} is not a run folder: it has no {MANIFEST}")
    # macOS leaves a hidden "._" file beside each one that it copies.
    return sorted((run / TRACES).glob(f"[!.]*/[!.]*{TRACE_SUFFIX}"))


def read_lines(path: Path, count: int | None = None) -> list[Json]:
    """Parse a trace's first ``count`` lines, or all of them."""
    lines: list[Json] = []
    try:
        # ISA-L reads a whole trace in two thirds of the time, but it reads farther ahead.
        with (gzip.open if count else igzip.open)(path) as file:
            for line in islice(file, count):
                parsed = orjson.loads(line)
                if len(lines) > 2:
                    make_whole(parsed, lines[2:])
                lines.append(parsed)
    except (*_DAMAGE, isal_zlib.error) as error:  # type: ignore[misc]
        raise UserError(f"{path}, line {len(lines) + 1}: damaged trace: {error}") from error
    if len(lines) < (count or 2):
        raise UserError(f"{path}, line {len(lines) + 1}: damaged trace: the line is missing")
    return lines


def is_whole(path: Path) -> bool:
    """Whether a trace is complete. A file that was cut short may still have good first lines."""
    try:
        return gzip.decompress(path.read_bytes()).endswith(b"\n")
    except (OSError, EOFError, zlib.error):
        return False


def read_trace(path: Path) -> Trace:
    record, summary, *turns = read_lines(path)
    return Trace(record, summary, turns)


def frame_path(run: Path, image_id: str) -> Path:
    name = safe_name(image_id)
    return run / FRAMES / name[:2] / f"{name}.jpg"


def read_frame(run: Path, image_id: str) -> bytes | None:
    """The JPEG that a model was shown under this id, or None if the run holds none."""
    try:
        return frame_path(run, image_id).read_bytes() or None
    except FileNotFoundError:
        return None


def store_frames(run: Path, images: Iterable[Image]) -> None:
    """Store the new images. They can be rendered again, so they are written without fsync."""
    for image in images:
        path = frame_path(run, image.id)
        if not path.exists():
            write_atomically(path, image.jpeg(), durable=False)


def write_atomically(path: Path, data: bytes | Iterable[bytes], *, durable: bool = True) -> None:
    """Leave either the whole file or none. ``durable`` also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Shards on other machines may write the same file, so a process id would not be unique.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(6)}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
