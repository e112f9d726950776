"""Packs the reference result: `python -m tests.deep.packing reference reference-full`.

Frames can be drawn again, and the traces hold every reply. So frames and journal are left out.
"""

import gzip
import io
import lzma
import sys
import tarfile
from pathlib import Path

import execstate.runs.folder
from execstate.runs import open_run

ARCHIVE = Path(execstate.runs.folder.__file__).with_name("reference.tar.xz")
SOURCE = "The reference result is from Claude, through --exchange, and is model-labelled."
WRITER = "In it, one writer wrote a whole episode's memory, which favours MEM, MemER and R&R."
NOTES = {"reference": f"{SOURCE}\n{WRITER}", "reference-full": SOURCE}


def files_of(folder):
    run = open_run(folder)
    for start in run.manifest.invocations:  # The folder's path says nothing to other people.
        start.settings["exchange"] = "waves"
    run.manifest.note = NOTES[folder.name]
    yield "run.json", run.manifest.model_dump_json(indent=1).encode()
    for path in sorted([*folder.glob("suite/**/*.*"), *folder.glob("plans/*")]):
        yield path.relative_to(folder), path.read_bytes()
    for path in run.trace_paths():
        yield path.relative_to(folder).with_suffix(""), gzip.decompress(path.read_bytes())


if __name__ == "__main__":
    with tarfile.open(ARCHIVE, "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for folder in map(Path, sys.argv[1:]):
            for name, data in files_of(folder):
                member = tarfile.TarInfo(f"{folder.name}/{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
