"""Fruit, vegetables, eggs and bread."""

import numpy as np

from execstate.envs.shapes.canvas import Canvas, picture
from execstate.envs.shapes.design import Look, item
from execstate.envs.shapes.materials import LEAF, MATT, Tinted
from execstate.envs.shapes.mesh import merge
from execstate.envs.shapes.parts import Material
from execstate.envs.shapes.solids import ball, bow, lathe, polygon, tube

PEEL = Tinted((1, 1, 1), gloss=0.6)
STALK = Material((0.27, 0.18, 0.08))


@picture(64, 32, gloss=0.5)
def apple_skin(canvas: Canvas) -> None:
    canvas.mottle(28, 2, "#e8c04048")


@item("apple")
def apple() -> Look:
    profile = [(0, 0.5), (2.2, 0), (4.2, 2.4), (5, 5.8), (4.3, 8.4), (2.4, 9.4), (0, 8.2)]
    leaf = polygon([(0, 0), (1.2, 1.6), (0.8, 3.2), (0, 4.4), (-1, 3), (-1, 1.4)]).two_sided()
    return {
        apple_skin(): lathe(profile),
        STALK: tube([(0, 0, 8.2), (0, -0.2, 10.4), (0, -0.8, 11.8)], 0.3, 3),
        LEAF: leaf.turned("x", 20).turned("y", 25).at(z=10.2),
    }


@item("tomato")
def tomato() -> Look:
    sepal = polygon([(0, 0), (1.3, -0.6), (4, 0), (1.3, 0.6)]).two_sided().turned("y", 4)
    calyx = merge(sepal.turned("z", 60 * leaf + 20) for leaf in range(6)).at(z=7.3)
    profile = [(0, 0), (2.8, 0.4), (4.6, 2.2), (5, 4.2), (4.1, 6.2), (2.2, 7), (0, 6.8)]
    stalk = tube([(0, 0, 7), (0, 0.5, 8.8)], 0.35, 3)
    return {PEEL: lathe(profile, 14).turned("y", 18), LEAF: (calyx + stalk).turned("y", 18)}


@item("banana")
def banana() -> Look:
    path = bow(11, 205, 335, 7)
    fruit = tube(path, [0.4, 1.5, 2, 2.1, 2.1, 1.8, 0.9, 0.5], 6)
    tips = ball(0.6, 4).at(*path[0]) + tube([path[-1], (0, 10.6, -2.8)], 0.55, 4)
    return {MATT: fruit.turned("y", -55), STALK: tips.turned("y", -55)}


@item("egg")
def egg() -> Look:
    profile = [(0, 0), (1.6, 0.4), (2.7, 1.7), (3, 3.3), (2.6, 5.3), (1.8, 6.9), (0.9, 7.7), (0, 8)]
    return {Tinted((1, 0.97, 0.92), gloss=0.15): lathe(profile)}


@picture(64, 64)
def potato_skin(canvas: Canvas) -> None:
    canvas.mottle(12, 9, "#6b4a2290")
    canvas.speckle(120, 0.8, "#6b4a22b0")
    canvas.speckle(22, 1.8, "#3d2810e0")


@item("potato")
def potato() -> Look:
    path = [
        (0, -6, 3),
        (0, -5.4, 3),
        (0.3, -3.6, 3.2),
        (0.4, -1, 3.5),
        (0, 2, 3.3),
        (0, 4.8, 3),
        (0, 5.8, 3),
        (0, 6, 3),
    ]
    return {potato_skin(): tube(path, [0, 1.7, 3, 3.4, 3.6, 2.7, 1.2, 0], 9).scaled(x=1.15)}


@picture(64, 64)
def lettuce_leaf(canvas: Canvas) -> None:
    canvas.mottle(10, 10, "#e4f5a880")
    canvas.polygon([(43, 100), (50, 8), (57, 100)], "#ecf8c8e0")
    for y in (30, 48, 66, 84):
        canvas.line(
            [(12, y - 24), (34, y - 12), (50, y + 6), (66, y - 12), (88, y - 24)], "#e4f5b8c0", 2
        )


@item("lettuce")
def lettuce() -> Look:
    leaf = lathe([(2, 0), (6.5, 3), (7.4, 8), (8.5, 11.5)], 6, 115)
    frill = np.cos(np.arange(len(leaf.vertices)) % 7 * np.pi) * (leaf.vertices[:, 2] > 11)
    leaf.vertices[:] += frill[:, None] * (0.7, 0, 0.6)
    outer = [leaf.two_sided().turned("z", 90 * turn + 15) for turn in range(4)]
    wrap = lathe([(5, 2), (6.6, 7.5), (5, 12), (1.5, 14.5)], 4, 150)
    heart = [wrap.scaled(1 - turn / 16, 1 - turn / 16).turned("z", 120 * turn) for turn in range(3)]
    return {lettuce_leaf(): merge([*outer, *heart, ball(3, 5).at(z=11)])}


@picture(64, 128)
def crust(canvas: Canvas) -> None:
    canvas.mottle(8, 14, "#a85e1c88")
    for y in (26, 42, 58, 74):
        canvas.polygon([(34, y + 6), (47, y - 3), (66, y - 6), (53, y + 3)], "#f6e2b0")
        canvas.line([(34, y + 6), (47, y - 3), (66, y - 6)], "#7a4212", 1.5)
    canvas.speckle(120, 0.7, "#fff4dcb0")


@item("bread")
def bread() -> Look:
    profile = [(0, -14), (3.5, -13), (6, -9.5), (7, -3.5), (7, 3.5), (6, 9.5), (3.5, 13), (0, 14)]
    return {crust(): lathe(profile, 10).sideways().turned("y", -70).scaled(z=0.85)}
