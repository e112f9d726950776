"""Crockery, cookware and cutlery."""

from execstate.envs.shapes.canvas import Canvas, picture
from execstate.envs.shapes.design import Look, item
from execstate.envs.shapes.materials import BLACK, PAINT, SHADE, STEEL, WHITE
from execstate.envs.shapes.mesh import Mesh, merge
from execstate.envs.shapes.parts import Material
from execstate.envs.shapes.solids import ball, bow, box, disc, lathe, polygon, prism, tube

COFFEE = Material((0.25, 0.14, 0.07), gloss=0.5)


@item("mug")
def mug() -> Look:
    body = lathe([(4, 0), (4.5, 0.8), (4.5, 10), (4, 10), (4, 7.5)], 14)
    handle = tube(bow(3.1, -100, 100, 6), 0.65, 4).at(0, 4.7, 5.2)
    return {PAINT: body + handle, COFFEE: disc(4.1, 14).at(z=8)}


@item("cup")
def cup() -> Look:
    rim = lathe([(5.4, 14.2), (5.7, 15), (5.1, 15), (3.6, 5), (0, 5)], 14)
    return {PAINT: lathe([(3.5, 0), (4.6, 9), (4.9, 9.3), (5.4, 14.4)], 14), WHITE: rim}


@item("bowl")
def bowl() -> Look:
    outside = lathe([(4.5, 0), (4.5, 1), (8.3, 4), (10, 9)], 16)
    inside = lathe([(9.2, 9), (7.6, 4.4), (4, 2), (0, 1.6)], 16)
    return {PAINT: outside + inside, WHITE: lathe([(10, 9), (9.2, 9)], 16)}


@picture(64, 64, gloss=0.3)
def plate_well(canvas: Canvas) -> None:
    for radius, ink in ((46, "#fffd"), (44, "#0000"), (33, "#0005"), (30, "#fff3")):
        canvas.dot(50, 50, radius, ink)


@item("plate")
def plate() -> Look:
    return {PAINT: lathe([(7, 0), (12, 2), (12, 2.5)], 20), plate_well(): disc(12, 20).at(z=2.5)}


@item("pot")
def pot() -> Look:
    body = lathe([(10, 0), (11, 1.2), (11, 11), (11.6, 11.5)], 14)
    ear = tube(bow(3.6, -90, 90, 4), 0.75, 4).turned("y", 90).at(0, 10.6, 9.5)
    lid = lathe([(11.6, 11.5), (10.5, 12), (6, 13.4), (0, 13.8)], 14)
    knob = lathe([(0.8, 13.6), (2, 15.6), (0, 16)], 8)
    return {
        PAINT: body + lid,
        STEEL: lathe([(11.7, 11), (11.7, 11.8), (10.6, 12.2)], 14),
        BLACK: ear.paired() + knob,
    }


@item("frying pan")
def frying_pan() -> Look:
    wall = lathe([(10, 0), (13, 5), (12.3, 5), (9.6, 0.8)], 18)
    handle = tube([(0, 12.4, 4), (0, 16, 5), (0, 29, 6), (0, 30, 6)], [0.7, 1.3, 1.6, 0.3])
    return {PAINT: wall + handle, Material((0.24, 0.24, 0.26), gloss=0.4): disc(9.9, 18).at(z=1)}


@item("kettle")
def kettle() -> Look:
    body = lathe([(8, 0), (9, 2), (8.4, 8), (5.5, 12.5), (0, 13.5)], 12)
    spout = tube(
        [(0, -7, 4), (0, -11, 7), (0, -12.5, 11.5), (0, -14.5, 13.5)], [2.4, 1.7, 1.2, 0.9]
    )
    handle = tube(bow(7.5, -15, 195, 7), 0.9, 4).scaled(y=0.9).at(z=13.5)
    lid = lathe([(4.6, 12.7), (3.5, 13.8), (0, 14.2)], 10)
    return {PAINT: body + spout, STEEL: lid, BLACK: handle + ball(1.3, 6).at(z=15)}


def _handle(start: float, end: float, wide: float) -> Mesh:
    """Flat, and widening from its neck at ``start`` to its rounded end, to the right."""
    right = [(0.45 * wide, start), (wide, end - 2 * wide), (0.6 * wide, end)]
    return prism([*right, *((-x, y) for x, y in reversed(right))], 0.6)


@item("fork")
def fork() -> Look:
    tine = polygon([(0, -11), (0.3, -9), (0.3, -6), (-0.3, -6), (-0.3, -9)]).two_sided()
    head = prism(
        [(1.85, -6.2), (1.5, -4.5), (0.45, -3), (-0.45, -3), (-1.5, -4.5), (-1.85, -6.2)], 0.6
    )
    tines = [tine.at(x, 0, 0.6) for x in (-1.55, -0.52, 0.52, 1.55)]
    return {PAINT: merge([head, *tines, _handle(-3, 11, 1)]).turned("x", -3)}


@item("spoon")
def spoon() -> Look:
    scoop = lathe([(0, 0), (1.6, 0.4), (2.3, 1.3), (1.5, 0.7), (0, 0.4)], 12).scaled(y=1.5)
    return {PAINT: scoop.at(y=-6.5) + _handle(-3.3, 10, 1).at(z=0.7)}


@item("knife")
def knife() -> Look:
    blade = prism([(-1.8, 3), (-1.8, -10), (-1, -16), (1, -12), (2.4, -6), (2.6, 3)], 0.3).at(z=0.8)
    grip = prism([(-1.8, 14), (-1.8, 3), (0.8, 3), (0.7, 11), (1.6, 13.5), (0, 15)], 1.8)
    return {
        PAINT: grip,
        STEEL: merge([blade, *(disc(0.4, 5).at(-0.5, y, 1.9) for y in (5.5, 9, 12.5))]),
    }


@item("ladle")
def ladle() -> Look:
    scoop = lathe([(0, 0), (3, 1), (4.5, 4.2), (4.1, 4.2), (2.7, 1.4), (0, 0.6)], 12)
    path = [(0, 4, 3.8), (0, 8, 6), (0, 20, 5), (0, 23, 4), (0, 23, 2)]
    return {PAINT: scoop + tube(path, [0.5, 0.5, 0.8, 0.6, 0.3], 4)}


@item("spatula")
def spatula() -> Look:
    bars = [box(1.1, 6, 0.4).at(x, -10.5) for x in (-3.2, -1.07, 1.07, 3.2)]
    heel = prism([(3.75, -7.5), (3, -5.5), (0, -4.5), (-3, -5.5), (-3.75, -7.5)], 0.4)
    neck = tube([(0, -5, 0.3), (0, -1, 2), (0, 4, 2.3)], 0.45, 4)
    grip = _handle(3, 15, 1.3).scaled(z=2).at(z=1.7)
    return {PAINT: merge([*bars, heel, box(7.5, 1.6, 0.4).at(y=-14.3), grip]), STEEL: neck}


@picture(32, 32, "#c4c8cc", gloss=0.6)
def shaker_holes(canvas: Canvas) -> None:
    for x, y in ((50, 50), (24, 50), (76, 50), (37, 27), (63, 27), (37, 73), (63, 73)):
        canvas.dot(x, y, 7, "#111")


@picture(128, 64, gloss=0.4)
def shaker_side(canvas: Canvas) -> None:
    canvas.rect(37, 38, 26, 36, "#23407a", 2)
    canvas.text(50, 56, "SALT", 21, "#fff")


@item("salt shaker")
def salt_shaker() -> Look:
    return {
        shaker_side(): lathe([(2.8, 0), (3, 1), (2.1, 8)]),
        STEEL: lathe([(2.3, 8), (2.3, 9.8), (1.8, 10.6)]),
        shaker_holes(): disc(1.8).at(z=10.6),
    }


@item("bottle")
def bottle() -> Look:
    body = lathe([(3.4, 0), (4, 1), (4, 6), (3.6, 7), (4, 8), (4, 16), (3, 19.5), (1.5, 22)], 10)
    cap = lathe([(1.9, 22), (1.9, 25), (0, 25)], 10)
    return {PAINT: body, WHITE: cap + lathe([(4.1, 10), (4.1, 14)], 10)}


@picture(128, 64, "#efe6cc")
def wine_label(canvas: Canvas) -> None:
    canvas.text(50, 26, "Merlot", 30, "#5a1020")
    for x, y in ((44, 55), (50, 55), (56, 55), (47, 68), (53, 68), (50, 81)):
        canvas.dot(x, y, 3.2, "#5a1a50")


@item("wine bottle")
def wine_bottle() -> Look:
    return {
        PAINT: lathe([(3.8, 0), (4, 0.6), (4, 18), (3.2, 21), (1.5, 23.5), (1.4, 28)], 10),
        SHADE: lathe([(1.6, 27), (1.6, 32), (0, 32)], 8),
        wine_label(): lathe([(4.15, 6), (4.15, 14)], 4, 144),
    }
