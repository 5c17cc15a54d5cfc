"""Distances between the rows of a matrix."""

import numpy as np

from rofw.utils.containers import Array


def compute_squared_distances(points: Array) -> Array:
    """Return the matrix of squared Euclidean distances between the rows of `points`."""
    # Not SciPy's `cdist`: it rounds differently in 70-90% of entries, which reorders tied
    # neighbours and so changes results. It also takes about 0.5 s to import and, from 100 columns,
    # 5 times as long per call (12 ms against 2.6 ms at 512 x 100), though it is faster up to 30.
    points = points - points[:1]  # a large common offset would cause cancellation below
    squares = (points * points).sum(axis=1)
    return np.asarray(squares + squares[:, np.newaxis] - 2 * points @ points.T)
