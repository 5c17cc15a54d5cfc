"""Variable importance: each variable's fraction of the explained variance of the objective.

An additive model with one smooth term per variable is fitted to few, unevenly spread evaluations.
Automatic relevance determination (MacKay, 1992) shrinks the terms of irrelevant variables to zero.
A term's variance is taken over its variable's whole range, because a search concentrates its
evaluations where the terms are nearly constant.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rofw.utils.containers import Array
from rofw.utils.geometry import compute_squared_distances

_MAX_POINTS, _MAX_BASIS_FUNCTIONS = 600, 200  # so that a fit completes within one TUI frame
_ITERATION_COUNT, _MIN_NOISE_VARIANCE = 6, 0.01
_MAX_DEGREE, _GRID_SIZE = 6, 25  # polynomial degree; points at which a term's variance is computed
_MIN_DISTANCE, _INITIAL_POINT_COUNT = 0.1, 20  # the distance is a fraction of each variable's range
_OUTLIER_FACTOR = 3  # in multiples of the interdecile range of the values


class _Basis(NamedTuple):
    """The basis functions of one variable's term, one per column."""

    at_points: Array
    on_grid: Array  # scaled so that a term's sum of squares is its variance


def compute_importances(points: Array, is_choice: Sequence[bool], values: Array) -> list[float]:
    """Return the importance of each column of `points`, in which NaN marks an inactive variable.

    The importances sum to 1, or are all 0 if no variable explains `values`.
    """
    half = _MAX_POINTS // 2  # a search's first points are its most widely spread
    indices = np.union1d(np.arange(len(values))[:half], np.arange(half) * len(values) // half)
    points, values = points[indices], values[indices]
    degree = max(2, min(_MAX_DEGREE, _MAX_BASIS_FUNCTIONS // len(is_choice)))
    bases = [_make_basis(*pair, degree) for pair in zip(points.T, is_choice, strict=True)]
    weights = _fit_weights(bases, _standardize_values(values, _find_separated_points(points)))
    variances = np.array(
        [
            ((basis.on_grid @ basis_weights) ** 2).sum()
            for basis, basis_weights in zip(bases, weights, strict=True)
        ]
    )
    return list((variances / (variances.sum() or 1)).tolist())


def _find_separated_points(points: Array) -> Array:
    """Return a mask of the initial `points`, and of those that are far from all earlier ones."""
    points = np.nan_to_num(points - np.fmin.reduce(points))
    points /= np.maximum(points.max(axis=0), 1e-300)
    is_separated = ~np.tril(
        compute_squared_distances(points) < _MIN_DISTANCE**2 * points.shape[1], -1
    ).any(axis=1)
    return np.asarray(is_separated | (np.arange(len(is_separated)) < _INITIAL_POINT_COUNT))


def _standardize_values(values: Array, is_reference: Array) -> Array:
    """Clip outliers relative to `values[is_reference]`, and scale to mean 0 and variance 1."""
    values = values / (np.abs(values).max() or 1.0)
    low, high = np.quantile(values[is_reference], [0.1, 0.9], method="nearest")
    margin = _OUTLIER_FACTOR * (high - low) or np.inf
    values = values.clip(low - margin, high + margin) - low
    values /= np.abs(values).max() or 1.0
    return np.asarray((values - values.mean()) / (values.std() or 1.0))


def _make_basis(column: Array, is_choice: bool, degree: int) -> _Basis:
    """Return a centred one-hot or polynomial basis for the variable in `column`.

    The basis is 0 where the variable is inactive, since that effect belongs to its parent variable.
    """
    is_active = ~np.isnan(column)
    levels = np.unique(column[is_active])
    if len(levels) < 2:
        return _Basis(np.zeros((len(column), 1)), np.zeros((1, 1)))
    if is_choice or len(levels) == 2:
        at_points, on_grid = 1.0 * (column[:, np.newaxis] == levels), np.eye(len(levels))
    else:
        at_points, on_grid = (
            _evaluate_legendre_basis(positions, degree)
            for positions in (
                np.nan_to_num((column - levels[0]) / np.ptp(levels)),
                (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE,
            )
        )
    mean = on_grid.mean(axis=0)
    return _Basis(
        (at_points - mean) * is_active[:, np.newaxis],
        (on_grid - mean) * math.sqrt(is_active.mean() / len(on_grid)),
    )


def _evaluate_legendre_basis(positions: Array, degree: int) -> Array:
    """Evaluate the Legendre polynomials of degrees 1 to `degree` at `positions` in [0, 1].

    The scaling is a smoothness prior: degrees 1 and 2 have equal weight, and higher ones decay.
    """
    degrees = np.arange(1, degree + 1)
    scales = np.sqrt(2 * degrees + 1) / np.maximum(degrees - 1, 1) ** 2
    return np.asarray(np.polynomial.legendre.legvander(2 * positions - 1, degree)[:, 1:] * scales)


def _fit_weights(bases: Sequence[_Basis], values: Array) -> list[Array]:
    """Return the weights of each basis, by Bayesian ridge regression with one prior per basis."""
    widths = [basis.at_points.shape[1] for basis in bases]
    basis_indices = np.repeat(np.arange(len(bases)), widths)
    design = np.hstack([basis.at_points for basis in bases])
    # The QR decomposition reduces the row count to min(points, basis functions).
    rotation, design = np.linalg.qr(design - design.mean(axis=0))
    target = rotation.T @ values
    min_residual = values @ values - target @ target
    priors, noise = np.full(len(bases), 1 / len(bases)), 0.1
    for _ in range(_ITERATION_COUNT):
        scaled = design * priors[basis_indices]
        solved = np.linalg.solve(scaled @ design.T + noise * np.eye(len(design)), scaled)
        weights, effective_dof = target @ solved, (solved * design).sum(axis=0)
        priors = np.bincount(basis_indices, weights**2) / (
            np.bincount(basis_indices, effective_dof) + 1e-9
        )
        error = ((target - design @ weights) ** 2).sum() + min_residual
        noise = max(error / max(len(values) - 1 - effective_dof.sum(), 1), _MIN_NOISE_VARIANCE)
    return np.split(weights, np.cumsum(widths)[:-1])
