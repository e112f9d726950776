"""Others' data, which some tests read as well as their own if it lies beside the checkout."""

from pathlib import Path


def outside(name):
    """A list, to add to a test's parameters: the file or folder if it is there, or nothing."""
    path = Path(__file__).resolve().parents[2] / "shared" / name
    # The folder's name is a common one, so one that merely has it is not enough.
    return (
        [path] if path.exists() and (path.parents[name.count("/")] / "audit-cases").is_dir() else []
    )
