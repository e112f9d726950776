"""Between our axes, with z up, and Habitat's, with y up. Both are right-handed and share x."""

import numpy as np
from numpy.typing import ArrayLike

from execstate.envs.scene.geometry import Floats

Y_UP = np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)])


def y_up(points: ArrayLike) -> Floats:
    turned: Floats = np.asarray(points, dtype=float) @ Y_UP.T
    return turned


def z_up(points: ArrayLike) -> Floats:
    turned: Floats = np.asarray(points, dtype=float) @ Y_UP
    return turned


def y_up_matrices(positions: ArrayLike, rotations: Floats) -> Floats:
    """The 4 × 4 poses of assets whose own vertices have been turned y up too."""
    matrices = np.zeros((*rotations.shape[:-2], 4, 4))
    matrices[..., :3, :3] = Y_UP @ rotations @ Y_UP.T
    matrices[..., :3, 3] = y_up(positions)
    matrices[..., 3, 3] = 1
    return matrices
