import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from execstate.envs.shapes import ball, box, cylinder, panel, prism, rounded, sheet, tube
from execstate.envs.shapes.solids import bow, disc

lengths = st.floats(0.05, 3)
quick = settings(max_examples=25, derandomize=True, deadline=None)


def volume(mesh):
    """Right only for a closed mesh that faces outward."""
    return np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6


@quick
@given(lengths, lengths, lengths, st.floats(-180, 180))
def test_moving_turning_and_mirroring_keep_a_box_whole(depth, width, height, degrees):
    moved = box(depth, width, height).turned("y", degrees).at(1, 2, 3).scaled(y=-1)
    assert volume(moved) == pytest.approx(depth * width * height)


@quick
@given(lengths, lengths, lengths, st.floats(0.001, 5))
def test_a_rounded_box_is_closed_and_keeps_its_size(depth, width, height, bevel):
    mesh = rounded(depth, width, height, bevel)
    assert np.ptp(mesh.vertices, axis=0) == pytest.approx((depth, width, height))
    assert volume(mesh.at(5, 5, 5)) == pytest.approx(volume(mesh))
    assert 0 < volume(mesh) < depth * width * height


@pytest.mark.parametrize(
    ("mesh", "expected"),
    [
        (cylinder(2, 3, 90), math.pi * 12),
        (ball(2, 90), math.pi * 32 / 3),
        (prism([(0, 0), (2, 0), (2, 1), (0, 3)], 5), 20),
        (tube(bow(3, steps=900), 0.5, 60), 2 * math.pi**2 * 3 * 0.25),
    ],
)
def test_solids_have_their_textbook_volumes(mesh, expected):
    assert volume(mesh) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("mesh", "down"), [(panel(2, 2), (0, 0, -1)), (sheet(2, 2), (1, 0, 0)), (disc(1), (1, 0, 0))]
)
def test_pictures_are_neither_mirrored_nor_upside_down(mesh, down):
    expected = np.column_stack([mesh.vertices[:, 1], mesh.vertices @ down]) / 2 + 0.5
    assert mesh.uvs == pytest.approx(expected)
