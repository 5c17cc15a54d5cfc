"""Nelder-Mead matches SciPy's, and uses little memory in high dimensions."""

import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize, rosen

import rofw


@pytest.mark.parametrize("n", [2, 5, 120])
def test_points_match_scipy(n):
    start, count = np.random.default_rng(0).uniform(0.5, 1, n), n + 100
    points, expected = [], []
    options = {"start": start, "evals": count, "seed": 0}
    space = rofw.Reals(n, scale=1)
    rofw.minimize(lambda x: points.append(x) or rosen(x), space, "nelder-mead", **options)
    simplex = np.vstack([start, start + 0.25 * np.eye(n)])
    minimize(
        lambda x: expected.append(x.copy()) or rosen(x),
        start,
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "adaptive": True, "maxfev": count, "xatol": 0},
    )
    assert np.allclose(points, expected, rtol=0, atol=1e-9)


def test_simplex_is_never_copied():
    n = 500
    rofw.minimize(lambda x: x @ x, rofw.Reals(2), "nelder-mead", evals=5, seed=0)
    tracemalloc.start()
    try:
        rofw.minimize(lambda x: x @ x, rofw.Reals(n), "nelder-mead", evals=n + 20, seed=0)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2 * 8 * n**2
