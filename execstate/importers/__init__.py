"""Other simulators' logs as episode records. Each format is one file."""

from execstate.importers.alfworld import import_alfworld
from execstate.importers.embodiedbench import import_embodiedbench
from execstate.importers.recorder import AlfworldRecorder

__all__ = ["AlfworldRecorder", "import_alfworld", "import_embodiedbench"]
