"""Where houses come from: the seeded generator, and files in ProcTHOR's or MolmoSpaces' format."""

from execstate.envs.houses.checks import house_fault
from execstate.envs.houses.generator import generate_house
from execstate.envs.houses.reading import HouseSource, read_houses

__all__ = ["HouseSource", "generate_house", "house_fault", "read_houses"]
