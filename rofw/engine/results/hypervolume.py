"""The hypervolume of points in the unit cube, against a reference point of ones.

It is the volume of a union of boxes. Above `MAX_EXACT_OBJECTIVES` it is estimated by importance
sampling. Half of the samples are uniform in the bounding box, which suits boxes that overlap much.
The others lie in the boxes themselves (Karp and Luby, 1983), which bounds the relative error
however small a fraction of the bounding box the union is.
"""

import functools

import numpy as np

from rofw.jit.excluded_time import late_import
from rofw.utils.containers import Array

MAX_EXACT_OBJECTIVES = 4
_BATCH_SIZE = 2048
_BLOCK_SIZE = 2048  # boxes in one bitset table, whose memory is quadratic in this


def compute_unit_hypervolume(costs: Array, relative_error: float = 0.005) -> float:
    """Return the volume that `costs` dominate.

    An estimate is deterministic, and its relative standard error is at most `relative_error`.
    """
    costs = costs[(costs < 1).all(axis=1)]
    if not len(costs):
        return 0.0
    if costs.shape[1] <= MAX_EXACT_OBJECTIVES:
        return float(late_import("moocore").hypervolume(costs, ref=np.ones(costs.shape[1])))
    sides = 1 - costs
    bounds = sides.max(axis=0)
    return float(bounds.prod() * _estimate_union_volume(sides / bounds, relative_error))


def _estimate_union_volume(sides: Array, relative_error: float) -> float:
    """Estimate the union volume of boxes at the origin of the unit cube, one per row of `sides`."""
    cumulative_volumes = sides.prod(axis=1).cumsum()
    total_volume, counts = cumulative_volumes[-1], np.zeros((2, 0))
    if total_volume == 0:
        return 0.0
    while True:
        batch = _make_sobol_batch(sides.shape[1] + 1, counts.shape[1] // _BATCH_SIZE)
        boxes = np.searchsorted(cumulative_volumes, batch[:, 0] * total_volume)
        samples = np.vstack([batch[:, 1:], batch[:, 1:] * sides[boxes]])
        counts = np.hstack([counts, _count_covering_boxes(sides, samples).reshape(2, -1)])
        # Normalized inverse densities, so the error also vanishes as the union fills the cube.
        weights = total_volume / (counts + total_volume)
        weights /= weights.sum()
        volume = float(weights[counts > 0].sum())
        variances = (weights * ((counts > 0) - volume) / volume).var(axis=1)  # within each half
        if counts.shape[1] * variances.sum() <= relative_error**2:
            return volume


@functools.lru_cache(maxsize=64)
def _make_sobol_batch(dimension: int, batch_index: int) -> Array:
    """Return Sobol points. All fronts share them, so errors partly cancel in comparisons."""
    sequence = late_import("scipy.stats.qmc").Sobol(dimension, rng=batch_index)
    return np.asarray(sequence.random(_BATCH_SIZE))


def _count_covering_boxes(sides: Array, samples: Array) -> Array:
    """Count the boxes that contain each sample, by intersecting one bitset per axis."""
    counts = np.zeros(len(samples))
    for start in range(0, len(sides), _BLOCK_SIZE):
        block = sides[start : start + _BLOCK_SIZE]
        word_count = len(block) // 64 + 1
        covering = np.full((len(samples), word_count), ~np.uint64(0))
        for lengths, coordinates in zip(block.T, samples.T, strict=True):
            order = np.argsort(-lengths)
            bits = np.zeros((len(block) + 1, word_count), np.uint64)
            bits[np.arange(1, len(block) + 1), order // 64] = 1 << (order % 64).astype(np.uint64)
            longest = np.bitwise_or.accumulate(bits)  # row k holds the k longest boxes
            covering &= longest.take(np.searchsorted(-lengths[order], -coordinates, "right"), 0)
        counts += np.bitwise_count(covering).sum(axis=1)
    return counts
