import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from execstate.envs.houses.thor import assets, kind_of
from execstate.envs.shapes import floor_material, kinds, shape_of, wall_material
from execstate.envs.shapes.kinds import FIXTURE_KINDS, OBJECT_KINDS

KINDS = OBJECT_KINDS | FIXTURE_KINDS
CONTAINERS = [kind for kind, spec in FIXTURE_KINDS.items() if spec.role == "container"]
APPLIANCES = [kind for kind, spec in FIXTURE_KINDS.items() if spec.role == "appliance"]
SURFACES = [kind for kind, spec in FIXTURE_KINDS.items() if spec.role == "surface"]


def usual(kind, plain=False):
    return shape_of(kind, KINDS[kind].size, KINDS[kind].colours[0], plain)


def all_parts(shape):
    return [*shape.parts, *(part for door in shape.doors for part in door.parts)]


def sizes(kind):
    """The usual size, and the extremes among ProcTHOR's assets of the kind."""
    real = [asset.size for asset in assets().values() if kind_of(asset.category) == kind]
    picks = [
        pick(real, key=lambda size: size[axis]) for axis in range(3) for pick in (min, max) if real
    ]
    return {KINDS[kind].size, *(tuple(max(side, 0.01) for side in size) for size in picks)}


def triangles(parts):
    return np.concatenate([part.vertices[part.faces] for part in parts]).astype(float)


def opened(shape):
    swung = [
        (triangles(door.parts) - door.pivot)
        @ Rotation.from_rotvec(np.multiply(door.axis, door.travel)).as_matrix().T
        + door.pivot
        if door.joint == "hinge"
        else triangles(door.parts) + np.multiply(door.axis, door.travel)
        for door in shape.doors
    ]
    return np.concatenate([triangles(shape.parts), *swung])


def meet(corners, eye, targets):
    """For each ray and triangle, where along the ray they meet (1 at its target) and how."""
    a, b, c = (corners - eye).transpose(1, 0, 2)
    weights = (targets - eye) @ np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)]).mT
    total = weights.sum(axis=0)
    facing = (weights <= 0).all(axis=0) & (total < 0)
    total = np.where(facing, total, 1)
    along = np.linalg.det(corners - eye) / total
    return np.where(facing & (along > 0), along, np.inf), weights / total


def seen(corners, eye, targets):
    return meet(corners, np.array(eye), targets)[0].min(axis=1) > 1


def pulled_out(shape, support):
    """The support as it lies once its drawer, if it has one, is open."""
    travel = 0 if support.door is None else shape.doors[support.door].travel
    return replace(support, centre=np.add(support.centre, (travel, 0, 0)))


def above(support, rise):
    grid = np.array(list(itertools.product((-0.8, 0, 0.8), repeat=2))) * support.half_size
    return np.column_stack([grid, np.full(len(grid), rise)]) + support.centre


def eye_before(size):
    return size[0] / 2 + 0.7, 0.013, 1.35


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_has_its_own_sound_look_in_few_parts(kind):
    shape = usual(kind)
    assert len(triangles(all_parts(shape))) < 600
    assert len(shape.parts) <= 5
    assert not np.array_equal(triangles(shape.parts), triangles(usual(kind, plain=True).parts))
    for part in (*all_parts(shape), *shape.light):
        corners = part.vertices[part.faces]
        facing = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        agree = (facing * part.normals[part.faces].sum(axis=1)).sum(axis=1) > 0
        assert agree.mean() > 0.95
        assert np.isfinite(part.uvs).all()
        assert part.material.texture is None or part.material.texture.pixels.shape[2] == 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_shape_fits_every_real_size_of_its_kind(kind):
    for size in sizes(kind):
        points = triangles(all_parts(shape_of(kind, size, "red"))).reshape(-1, 3)
        slack = 0.02 if kind in FIXTURE_KINDS else 1e-6
        assert (abs(points[:, :2]).max(axis=0) <= np.divide(size[:2], 2) + slack).all(), size
        assert -slack <= points[:, 2].min() <= 0.02, size
        assert points[:, 2].max() <= size[2] + slack, size


def test_an_object_is_turned_to_suit_its_size_and_not_stretched_out_of_shape():
    def extent(kind, size):
        return np.ptp(triangles(shape_of(kind, size, "red").parts).reshape(-1, 3), axis=0)

    assert extent("spatula", (0.3, 0.07, 0.03)) == pytest.approx((0.3, 0.07, 0.03))
    assert extent("baseball bat", (0.09, 0.09, 0.96)) == pytest.approx((0.09, 0.09, 0.96))
    assert extent("basketball", (0.2, 0.2, 0.9))[2] < 0.3


@pytest.mark.parametrize("kind", FIXTURE_KINDS)
def test_the_plain_look_works_the_same_way(kind):
    plain, detailed = usual(kind, plain=True), usual(kind)
    assert (plain.supports, plain.button) == (detailed.supports, detailed.button)
    assert [(d.pivot, d.axis, d.travel, d.handle) for d in plain.doors] == [
        (d.pivot, d.axis, d.travel, d.handle) for d in detailed.doors
    ]
    assert not any(part.material.texture for part in all_parts(plain))


@pytest.mark.parametrize("kind", SURFACES + CONTAINERS)
def test_objects_would_neither_float_nor_sink(kind):
    for size in sizes(kind):
        shape = shape_of(kind, size, "red")
        assert shape.supports
        for support in (pulled_out(shape, support) for support in shape.supports):
            eye = np.add(support.centre, (0, 0, 0.9 * min(support.headroom, 0.3)))
            assert seen(opened(shape), eye, above(support, 0.005)).all(), size
            assert seen(opened(shape), eye, above(support, -0.02)).mean() < 0.4, size


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_container_shows_its_inside_only_when_open(kind):
    for size in sizes(kind):
        shape = shape_of(kind, size, "red")
        support = shape.supports[0]
        within = above(pulled_out(shape, support), 0.05)
        x, y, z = eye_before(size)
        z = z if support.door is None else support.centre[2] + 0.68  # The head rises over a drawer.
        assert seen(opened(shape), (x, y, z), within).mean() > 0.6, size
        inside = np.concatenate([above(support, 0.01), above(support, 0.7 * support.headroom)])
        for eye in (eye_before(size), (1, 2, 1.7), (1, -2, 0.7), (-2, 0.1, 1.4)):
            assert not seen(triangles(all_parts(shape)), eye, inside).any(), size


@pytest.mark.parametrize("kind", CONTAINERS)
def test_an_open_container_stays_clear_of_the_wall_behind_it(kind):
    for size in sizes(kind):
        assert opened(shape_of(kind, size, "red"))[..., 0].min() > -size[0] / 2 - 0.025, size


def picture(parts, eye, size):
    """The colours of the points that a grid of rays meets, with the part that each belongs to."""
    axes = [
        np.linspace(-0.49, 0.49, count) * side for count, side in zip((4, 13, 6), size, strict=True)
    ]
    targets = np.array(list(itertools.product(*axes))) + np.array((0, 0, size[2] / 2))
    along, weights = meet(triangles(parts), np.array(eye), targets)
    owners = [(part, face) for part in parts for face in part.faces]
    for ray in np.flatnonzero(np.isfinite(along.min(axis=1))):
        nearest = along[ray].argmin()
        part, face = owners[nearest]
        colour = np.array(part.material.colour)
        if texture := part.material.texture:
            height, width, _ = texture.pixels.shape
            u, v = weights[:, ray, nearest] @ part.uvs[face]
            colour = colour * texture.pixels[int(v * height) % height, int(u * width) % width] / 255
        yield colour, part


@pytest.mark.parametrize("kind", OBJECT_KINDS)
def test_much_of_an_object_shows_its_named_colour(kind):
    size = KINDS[kind].size
    red, blue = (
        np.array([c for c, _ in picture(shape_of(kind, size, name).parts, (0.8, 0, 0.65), size)])
        for name in ("red", "blue")
    )
    assert (np.linalg.norm(red - blue, axis=1) > 0.4).mean() > 0.35


@pytest.mark.parametrize("kind", SURFACES)
def test_most_of_a_surface_shows_its_named_colour_to_a_robot_that_looks_down_on_it(kind):
    size = KINDS[kind].size
    red, blue = (
        np.array([c for c, _ in picture(shape_of(kind, size, name).parts, eye_before(size), size)])
        for name in ("red", "blue")
    )
    assert (np.linalg.norm(red - blue, axis=1) > 0.3).mean() > (0.7 if kind == "counter" else 0.4)


@pytest.mark.parametrize("kind", ["soap bottle", "wine bottle"])
def test_a_bottle_does_not_show_through_its_label(kind):
    *body, label = usual(kind).parts
    corners = triangles([label])
    points = (np.random.default_rng(0).dirichlet((1, 1, 1), 20) @ corners).reshape(-1, 3)
    assert all(seen(triangles(body), point * (9, 9, 1), point[None]) for point in points)


def test_a_dresser_has_a_drawer_that_carries_its_objects():
    shape = usual("dresser")
    assert [door.joint for door in shape.doors] == ["slide"] and shape.supports[0].door == 0


def test_objects_in_a_sink_stand_below_its_rim():
    shape = usual("sink")
    level = above(shape.supports[0], 0.05)
    for eye in ((2, 0), (-2, 0), (0, 2), (0, -2)):
        assert not seen(triangles(shape.parts), (*eye, level[0, 2]), level).any()


@pytest.mark.parametrize("kind", APPLIANCES)
def test_a_light_covers_much_of_its_appliance(kind):
    shape, size = usual(kind), KINDS[kind].size
    assert shape.button is not None
    parts = [part for _, part in picture(shape.parts + shape.light, eye_before(size), size)]
    assert np.mean([part in shape.light for part in parts]) > 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_the_colours_of_a_kind_differ_from_each_other(kind):
    role = FIXTURE_KINDS[kind].role if kind in FIXTURE_KINDS else None
    colours = [
        np.array(shape_of("crate", (1, 1, 1), name, role=role).parts[0].material.colour)
        for name in KINDS[kind].colours
    ]
    assert all(np.linalg.norm(a - b) > 0.19 for a, b in itertools.combinations(colours, 2))


def test_an_object_differs_from_furniture_of_its_own_colour():
    for name in set(kinds.PAINTS) & {*kinds.WOODS, *kinds.FABRICS, *kinds.ENAMELS}:
        mug, table = (
            np.array(shape_of(kind, (1, 1, 1), name, plain=True).parts[0].material.colour)
            for kind in ("mug", "dining table")
        )
        assert np.linalg.norm(mug - table) > 0.19, name


def test_every_wall_colour_and_floor_looks_different():
    assert len(set(map(wall_material, kinds.WALL_COLOURS))) == len(kinds.WALL_COLOURS)
    assert len(set(map(floor_material, kinds.FLOORS))) == len(kinds.FLOORS)


@pytest.mark.parametrize("kind", ["harpsichord", "mug", "sofa", "fridge", "toaster"])
@pytest.mark.parametrize("size", [(0.5, 1.4, 0.9), (0.01, 0.02, 0), (9, 9, 2.5)])
def test_any_kind_can_take_any_role(kind, size):
    for role in ("surface", "container", "appliance", "decor"):
        shape = shape_of(kind, size, "", role=role)
        assert bool(shape.supports) == (role in ("surface", "container"))
        assert bool(shape.doors) == (role == "container")
        assert bool(shape.button) == bool(shape.light) == (role == "appliance")
        assert np.isfinite(triangles(all_parts(shape))).all()
