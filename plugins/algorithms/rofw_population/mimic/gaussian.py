"""The model for real variables: each is Gaussian, with a mean that is linear in its parent."""

import math
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population.mimic.structure import DependencyTree

# Selection alone shrinks the variance faster than the mean moves, causing premature convergence.
_DEVIATION_INFLATION = 1.15
_MEAN_LAG = 0.7  # a fraction of the mean's last step


class GaussianModel(NamedTuple):
    z_scores: Array  # variables × samples, standardized
    means: Array
    deviations: Array
    sampled: Array
    low: Array
    high: Array


def allocate_model(space: rofw.Space, elite_count: int, population: int) -> GaussianModel:
    box = space.box
    assert box
    z_scores, sampled = np.zeros((space.n, elite_count)), np.zeros((space.n, population))
    means = np.full(space.n, np.nan)
    return GaussianModel(z_scores, means, box.spread.copy(), sampled, box.low, box.high)


@rofw.kernel
def summarize_samples(model: GaussianModel, rows: Array, elite: Array, entropies: Array) -> None:
    """Standardize the `elite` rows into `model`, and set each variable's entropy to its log SD."""
    for i in range(entropies.size):
        z_scores, mean, squares = model.z_scores[i], 0.0, 0.0
        for s in range(elite.size):
            z_scores[s] = rows[elite[s], i]
            mean += z_scores[s] / elite.size
        # Deviations from a lagged mean preserve the variance along the direction of descent.
        lag = 0.0 if math.isnan(model.means[i]) else _MEAN_LAG * (mean - model.means[i])
        for s in range(elite.size):
            z_scores[s] += lag - mean
            squares += z_scores[s] ** 2
        deviation = max(math.sqrt(squares / elite.size), 1e-150)
        for s in range(elite.size):
            z_scores[s] /= deviation
        model.means[i], model.deviations[i], entropies[i] = mean, deviation, math.log(deviation)


@rofw.kernel(fastmath=True)
def _compute_correlation(model: GaussianModel, i: int, j: int) -> float:
    first, second, total = model.z_scores[i], model.z_scores[j], 0.0
    for s in range(first.size):
        total += first[s] * second[s]
    return min(max(total / first.size, -0.999), 0.999)


@rofw.kernel
def compute_mutual_information(
    model: GaussianModel, entropies: Array, i: int, others: Array, out: Array
) -> None:
    """Write the mutual information between variable `i` and each of `others` to `out`."""
    for index in range(others.size):
        out[index] = -0.5 * math.log(1 - _compute_correlation(model, i, others[index]) ** 2)


@rofw.kernel
def sample_rows(
    model: GaussianModel, structure: DependencyTree, smoothing: float, rows: Array, rng: rofw.Rng
) -> None:
    """Fill `rows` by ancestral sampling, reflecting values at the bounds."""
    sample_count = model.z_scores.shape[1]
    for i in structure.order:
        parent = structure.parents[i]
        # Smoothing acts as that many extra samples with zero correlation.
        slope = (
            0.0
            if parent == i
            else _compute_correlation(model, i, parent) / (1 + smoothing / sample_count)
        )
        residual_sd = math.sqrt(1 - slope * slope)
        for r in range(len(rows)):
            model.sampled[i, r] = slope * model.sampled[parent, r] + residual_sd * rofw.normal(rng)
            value = (
                model.means[i] + _DEVIATION_INFLATION * model.deviations[i] * model.sampled[i, r]
            )
            rows[r, i] = rofw.reflect(value, model.low[i], model.high[i])
