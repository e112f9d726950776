"""Where houses come from: the seeded generator, and files in ProcTHOR's or MolmoSpaces' format."""

from execstate.envs.houses.generator import generate_house

__all__ = ["generate_house"]
