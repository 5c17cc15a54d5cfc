"""Helpers for CMA-ES, DE and PSO: population size, finite bounds and bulk random numbers."""

import math

import numpy as np

import rofw
from rofw import Array

MAX_MAGNITUDE = 1e60  # replaces an infinite bound, so that a diverging search never overflows
NOISE_RANGE = 2**16  # a noise value is a 16-bit integer


def get_real_space(run: rofw.Run) -> rofw.Reals:
    assert run.space.box
    return run.space.box


def get_finite_bounds(space: rofw.Reals) -> tuple[Array, Array]:
    """Return the lower and upper bounds, with infinite ones replaced using `MAX_MAGNITUDE`."""
    low = np.where(np.isfinite(space.low), space.low, np.minimum(space.high, 0) - MAX_MAGNITUDE)
    high = np.where(np.isfinite(space.high), space.high, np.maximum(space.low, 0) + MAX_MAGNITUDE)
    return low, high


def choose_population_size(run: rofw.Run, factor: float) -> int:
    """Return about `factor * sqrt(evals)`, to balance population size against generation count.

    With only a time limit, `evals` is an estimate.
    """
    n = run.space.n
    evals = run.expected_evals(each_iteration=100)
    return max(8, min(round(factor * math.sqrt(evals)), 20 + 10 * n, 300, 2**24 // n))


def allocate_noise(size: int, draw_count: int) -> Array:
    """Return a buffer of `size` rows of `draw_count` 16-bit values, padded to 64-bit words."""
    return np.zeros((size, -(-draw_count // 4) * 4), np.uint16)


@rofw.kernel
def fill_noise(noise: Array, rng: rofw.Rng) -> None:
    """Fill `noise` with random bits in advance, so that the loops that read it vectorize."""
    words = noise.reshape(noise.size).view(np.uint64)
    for i in range(words.size):
        words[i] = rofw.random_bits(rng)


@rofw.kernel
def find_best_individual(costs: Array) -> tuple[int, bool]:
    """Return the index of the lowest cost, and whether all `costs` are equal up to rounding."""
    best, lowest, highest = 0, costs[0], costs[0]
    for i in range(1, costs.size):
        highest = max(highest, costs[i])
        if costs[i] < lowest:
            best, lowest = i, costs[i]
    return best, highest - lowest <= 1e-14 * abs(lowest)
