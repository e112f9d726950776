"""What is kept in bathrooms and under sinks."""

import numpy as np

from execstate.envs.shapes.canvas import Canvas, picture
from execstate.envs.shapes.design import Look, item
from execstate.envs.shapes.materials import BLACK, MATT, PAINT, SHADE, STEEL, WHITE, WOOD
from execstate.envs.shapes.mesh import Mesh, merge
from execstate.envs.shapes.parts import Material
from execstate.envs.shapes.solids import (
    box,
    disc,
    lathe,
    panel,
    prism,
    rounded,
    sculpted,
    sheet,
    tube,
)

CARDBOARD = Material((0.45, 0.32, 0.2))


@picture(64, 64)
def check(canvas: Canvas) -> None:
    for place in range(8, 100, 16):
        canvas.rect(place, 0, 4, 100, "#fff9")
        canvas.rect(0, place, 100, 4, "#fff9")


@item("cloth")
def cloth() -> Look:
    y, x = np.meshgrid(np.linspace(-10, 10, 7), np.linspace(9, -9, 6))
    folds = 0.7 * np.sin(0.62 * y + 0.3 * x) - 0.16 * x
    points = np.stack([x + 1.2 * np.sin(0.3 * y), y + np.cos(0.3 * x), folds], -1)
    return {check(): sculpted(points).two_sided()}


@picture(64, 64)
def terry(canvas: Canvas) -> None:
    canvas.mottle(40, 40, "#00000040")
    for y, height in ((22, 2), (27, 5), (35, 2)):
        canvas.rect(0, y, 100, height, "#f4f4f4")


@picture(64, 64)
def spiral(canvas: Canvas) -> None:
    turns = np.linspace(0, 6.5 * np.pi, 60)
    canvas.line([(50 + 2.3 * t * np.cos(t), 50 + 2.3 * t * np.sin(t)) for t in turns], "#000a", 4)


@item("towel")
def towel() -> Look:
    """Half rolled up."""
    roll = lathe([(0, -10), (3.8, -10), (3.8, 10)], 10).forward().at(0, -8, 3.8)
    y, x = np.meshgrid(np.linspace(-8, 15, 5), (10.0, -10.0))
    rest = sculpted(np.stack([x, y, 0.7 + 0.5 * np.sin(0.4 * y)], -1)).two_sided()
    return {terry(): roll + rest, spiral(): disc(3.8, 10).forward().at(10, -8, 3.8)}


@picture(64, 64)
def quilting(canvas: Canvas) -> None:
    for x in range(-100, 100, 14):
        canvas.line([(x, 0), (x + 100, 100)], "#0002", 1.5)
        canvas.line([(x + 100, 0), (x, 100)], "#0002", 1.5)


def _roll(radius: float, height: float, tail: Mesh) -> Look:
    return {
        quilting(): lathe([(radius, 0), (radius, height)], 14) + tail.two_sided(),
        MATT: lathe([(radius, height), (2.1, height)], 14),
        CARDBOARD: lathe([(2.1, height), (1.9, height), (1.9, 0)], 10),
    }


@item("toilet paper")
def toilet_paper() -> Look:
    return _roll(5.5, 10.5, panel(7.5, 10.5).at(5.5, 3.75, 5.25).turned("z", 20))


@item("paper towel roll")
def paper_towel_roll() -> Look:
    roll = _roll(5.2, 22, panel(7, 22).at(5.2, 3.5, 11).turned("z", 20))
    holder = lathe([(6.2, -1), (6.2, 0), (0.6, 0), (0.6, 24), (1.3, 25), (0, 26)], 8)
    return {**roll, STEEL: holder}


@picture(64, 64)
def petals(canvas: Canvas) -> None:
    for x, y in ((14, 26), (38, 72), (62, 26), (86, 72)):
        for dx, dy in ((-4, 0), (4, 0), (0, -9), (0, 9)):
            canvas.oval(x + dx, y + dy, 2.6, 6, "#fff9")


@item("tissue box")
def tissue_box() -> Look:
    across, up = np.meshgrid(np.linspace(-1, 1, 5), np.linspace(0, 1, 3))
    peak = 8 + up * (7.5 - 3.5 * np.abs(across - 0.3))
    tissue = sculpted(np.stack([up * 1.3 * np.cos(6 * across), across * (3 + 3 * up), peak], -1))
    return {
        petals(): box(12, 22, 8),
        BLACK: disc(1, 10).scaled(2, 6.5).at(z=8.2),
        WHITE: tissue.two_sided(),
    }


@picture(64, 32)
def soap_stamp(canvas: Canvas) -> None:
    canvas.oval(50, 50, 48, 46, "#0003")
    canvas.text(50, 50, "SOAP", 56, "#fffd")


@item("soap bar")
def soap_bar() -> Look:
    return {PAINT: rounded(7, 10.5, 3.2, 1.1), soap_stamp(): sheet(4.6, 8).at(z=3.3)}


@picture(64, 64, "#f6f6f2")
def soap_label(canvas: Canvas) -> None:
    canvas.text(50, 30, "SOAP", 30, "#234")
    for x, y, radius in ((34, 72, 12), (58, 66, 9), (70, 82, 6)):
        canvas.dot(x, y, radius, "#7bc0e8")


@item("soap bottle")
def soap_bottle() -> Look:
    pump = lathe([(1.6, 13), (1.6, 15), (0.5, 15), (0.5, 18), (1.5, 18), (1.5, 19.3), (0, 19.5)], 6)
    nozzle = tube([(0, 0, 18.7), (0, -3.8, 18.7), (0, -4.4, 17.6)], 0.55, 4)
    return {
        PAINT: lathe([(3.6, 0), (4, 0.8), (4, 10), (3, 12.3), (1.4, 13)], 10),
        WHITE: pump + nozzle,
        soap_label(): lathe([(4.15, 3), (4.15, 8.5)], 4, 144),
    }


@item("spray bottle")
def spray_bottle() -> Look:
    body = lathe([(4.4, 0), (5, 1), (5, 9), (2.2, 15), (1.6, 19)], 10).scaled(x=0.7)
    head = prism(
        [(-20.5, 1.5), (-21.5, 3.5), (-24, 3), (-25, 0), (-24.6, -5), (-22.4, -5), (-21, -1.5)],
        2.6,
    )
    trigger = tube([(0, -3, 22), (0, -3.6, 19.5), (0, -5.2, 17)], [0.8, 0.7, 0.4], 4)
    collar = lathe([(1.8, 18.6), (1.8, 21)], 8)
    return {
        PAINT: body + box(2, 1.6, 2).at(0, -5.8, 22.5),
        WHITE: merge(
            [head.forward().at(-1.3), trigger, collar, disc(2.2, 8).forward().at(3.55, 0, 5)]
        ),
    }


@picture(64, 64)
def pores(canvas: Canvas) -> None:
    canvas.speckle(70, 3.6, "#0006")


@item("sponge")
def sponge() -> Look:
    return {
        pores(): rounded(8, 13, 3.4, 0.5).at(z=1.1),
        Material((0.08, 0.28, 0.14)): box(8, 13, 1.4),
    }


@picture(64, 16, "#efe8d0")
def bristles(canvas: Canvas) -> None:
    for x in range(3, 100, 7):
        canvas.rect(x, 0, 1.6, 100, "#7d7460")


@item("scrub brush")
def scrub_brush() -> Look:
    head = lathe([(3.8, 3.8), (3.8, 5), (2.6, 5.8), (0, 6)], 10).scaled(y=1.5)
    tufts = lathe([(5, 0), (3.5, 3.8)], 10).tiled(2, 1).scaled(y=1.35)
    path = [(0, 2, 5.2), (0, 7, 7), (0, 12, 7), (0, 18, 6), (0, 19, 5.8)]
    return {PAINT: head + tube(path, [1, 0.9, 1.2, 1.3, 0.2]), bristles(): tufts}


@item("plunger")
def plunger() -> Look:
    cup = lathe([(7, 0), (7, 1.4), (6.3, 1.6), (5.6, 5), (3.4, 7.8), (1.9, 8.4), (1.8, 11)])
    grip = lathe([(1.4, 34), (1.5, 41), (0, 42)], 6)
    return {MATT: cup, SHADE: grip, WOOD: lathe([(1.1, 10), (1.1, 35)], 6)}
