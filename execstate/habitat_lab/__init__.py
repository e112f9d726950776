"""Exchange with Habitat: our houses as scene datasets, and rearrange episodes both ways."""

from execstate.habitat_lab.exporting import export_episodes
from execstate.habitat_lab.importing import import_episodes
from execstate.habitat_lab.scenes import export_scenes

__all__ = ["export_episodes", "export_scenes", "import_episodes"]
