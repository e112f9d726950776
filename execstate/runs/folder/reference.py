"""The reference result: probe folders that come with the package, under names of their own."""

import gzip
import os
import tarfile
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from execstate.core import store
from execstate.core.benchmark import current_benchmark
from execstate.core.errors import naming_file
from execstate.core.progress import say
from execstate.core.settings import REFERENCES


def find_run(name: str | os.PathLike[str]) -> Path:
    """The folder that a name stands for. A file or run folder of that name comes first.

    ``reference`` and ``reference-full`` are unpacked into ``./runs`` when they are first used.
    """
    path = Path(name).expanduser()
    reference = str(path).casefold()
    if reference not in REFERENCES or path.is_file() or (path / store.MANIFEST).exists():
        return path
    folder = Path("runs", f"v{current_benchmark().version}", reference)
    if not (folder / store.MANIFEST).exists():
        with naming_file(folder):
            _unpack(reference, folder)
        say(f"Unpacked the {reference} result into {folder}")
    return folder


def _unpack(reference: str, folder: Path) -> None:
    """The archive holds the traces as plain text, so that xz finds what they have in common."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        (files("execstate.runs.folder") / "reference.tar.xz").open("rb") as packed,
        tarfile.open(fileobj=packed, mode="r|xz") as archive,
        TemporaryDirectory(dir=folder.parent, prefix=".") as scratch,
    ):
        for member in archive:
            if Path(member.name).parts[0] == reference and (file := archive.extractfile(member)):
                path, data = Path(scratch, member.name), file.read()
                if path.parent.parent.name == store.TRACES:
                    path, data = Path(f"{path}.gz"), gzip.compress(data, 1, mtime=0)
                store.write_atomically(path, data, durable=False)
        try:
            Path(scratch, reference).replace(folder)
        except OSError:
            if not (folder / store.MANIFEST).exists():  # Else another process was quicker.
                raise
