"""The plain look: a few untextured boxes around the supports, doors and button of a design."""

from dataclasses import replace

from execstate.envs.shapes.design import Design, Drawer, Flap
from execstate.envs.shapes.materials import LINING, MATT
from execstate.envs.shapes.mesh import Mesh, merge
from execstate.envs.shapes.solids import box

BOARD = 0.02


def simplified(design: Design, depth: float, width: float, height: float) -> Design:
    if design.flaps:
        return _container(design, depth, width, height)
    if not design.supports:
        return replace(design, look={MATT: box(depth, width, height)})
    lowest, *others = sorted(support.centre[2] for support in design.supports)
    boards = [box(depth, width, lowest)]
    boards += [box(depth, width, BOARD).at(z=level - BOARD) for level in others]
    if height > lowest + BOARD:
        boards.append(box(BOARD, width, height).at(x=(BOARD - depth) / 2))
    return replace(design, look={MATT: merge(boards)})


def _container(design: Design, depth: float, width: float, height: float) -> Design:
    lowest, *others = sorted(support.centre[2] for support in design.supports)
    inner, first = depth - 2 * BOARD, design.flaps[0]
    walls = [
        box(inner, width, lowest - BOARD),
        box(inner, BOARD, height).at(y=(width - BOARD) / 2).paired(),
        box(BOARD, width, height).at(x=(BOARD - depth) / 2),
    ]
    if isinstance(first, Drawer) or first.axis == "z":
        walls.append(box(inner, width, BOARD).at(z=height - BOARD))
    shelves = [box(inner, width - BOARD, BOARD).at(z=z - BOARD) for z in (lowest, *others)]
    flaps = tuple(replace(flap, look={MATT: _plain_door(flap)}) for flap in design.flaps)
    return replace(design, look={MATT: merge(walls), LINING: merge(shelves)}, flaps=flaps)


def _plain_door(door: Flap | Drawer) -> Mesh:
    if isinstance(door, Drawer):  # Its box would hide what it holds.
        return merge(door.look.values())
    vertices = merge(door.look.values()).vertices
    low, high = vertices.min(0), vertices.max(0)
    middle = (low + high) / 2
    return box(*(high - low)).at(middle[0], middle[1], low[2])
