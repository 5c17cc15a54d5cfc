"""Computation of landscape features from the data that the probes collect."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from rofw.model.evaluators.values import MAX_EXACT_INTEGER, WORST
from rofw.model.problems.problem import Problem
from rofw.model.spaces.named import Named
from rofw.model.spaces.reals import Reals
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array

_MIN_CORRELATION_SAMPLES = 8
_MAX_LAG_COUNT = 60
SAME_POINT_RADIUS = 0.05  # of a real variable's spread


def mask_nonfinite(costs: Sequence[Array] | Sequence[float] | Array) -> Array:
    """Return `costs` as a float array, with NaN wherever the magnitude is `WORST` or more."""
    array = np.array(costs, float)
    return np.where(np.abs(array) < WORST, array, np.nan)


def compute_correlation(first: Array, second: Array) -> float | None:
    """Return the Pearson correlation, ignoring NaN. Return None for constant or too few values."""
    known = ~np.isnan(first + second)
    pair = np.array([first[known], second[known]], float)
    if known.sum() < _MIN_CORRELATION_SAMPLES or not np.ptp(pair, axis=1).all():
        return None
    pair -= pair[:, :1]  # shift and scale, so that the squares cannot overflow
    return float(np.corrcoef(pair / np.abs(pair).max(axis=1, keepdims=True))[0, 1])


def compute_autocorrelations(walks: Array) -> dict[int, float]:
    """Return the autocorrelation by lag, pooled over `walks`, which has one walk per row."""
    lags = np.unique(
        np.geomspace(1, max(walks.shape[1] // 2, 1), _MAX_LAG_COUNT).astype(int)
    ).tolist()
    by_lag = {k: compute_correlation(walks[:, :-k].ravel(), walks[:, k:].ravel()) for k in lags}
    return {lag: value for lag, value in by_lag.items() if value is not None}


def _has_exact_integers(costs: Array) -> bool:
    """Whether `costs` are integers small enough that their sums have no rounding error."""
    return bool((costs % 1 == 0).all() and (np.abs(costs) < MAX_EXACT_INTEGER / 8).all())


def compute_neutrality(neighbourhoods: Array) -> float | None:
    """Return the fraction of neutral moves. A row has a solution's cost, then its neighbours'."""
    changes = np.abs(neighbourhoods[:, 1:] - neighbourhoods[:, :1])
    relative_tolerance = (
        0.0 if _has_exact_integers(neighbourhoods[~np.isnan(neighbourhoods)]) else 1e-12
    )
    is_neutral = changes <= relative_tolerance * np.abs(neighbourhoods[:, :1])
    return float(is_neutral[~np.isnan(changes)].mean()) if (changes >= 0).any() else None


def estimate_rounding_error(costs: Array) -> float:
    """Return the largest cost difference that summation order can explain, also in float32."""
    costs = costs[~np.isnan(costs)]
    with np.errstate(over="ignore"):
        is_single = (costs.astype(np.float32) == costs).all() and (costs * 64 % 1).any()
    magnitude = float(np.quantile(np.abs(costs), 0.9)) if costs.size else 0.0
    return min(
        magnitude * (1e-5 if is_single else 1e-11), 0.5 if _has_exact_integers(costs) else math.inf
    )


def normalize_rows(space: Reals, rows: Array) -> Array:
    """Divide `rows` by each variable's spread. Encodings of one discrete value become equal."""
    if isinstance(space, Named):
        numbers = np.nan_to_num(space.numbers(rows), nan=-1.0)
        is_discrete = np.array(
            [
                bool(getattr(v, "step", 1) or v.when) and not getattr(v, "log", False)
                for v in space.variables.values()
            ]
        )
        rows = np.where(is_discrete, numbers, rows)
    return np.asarray(rows / np.where(space.spread > 0, space.spread, 1.0))


def find_continuous_variables(space: Reals) -> Array:
    """Return a mask of the variables that are neither integers, choices nor on a grid."""
    if space.variables:
        return np.array([not getattr(v, "step", 1) for v in space.variables.values()])
    return np.ones(space.n, bool)


def compute_distances(
    problem: Problem, rows: Array, costs: Array, best_solutions: Sequence[Array], is_symmetric: bool
) -> Array:
    """Return each row's distance from the nearest of `best_solutions`.

    If `is_symmetric`, the distance is minimized over all relabellings. Permutations are compared by
    position or by adjacency, whichever correlates more with `costs`.
    """
    space = problem.space

    def compute_nearest(metric: Callable[[Array], Array]) -> Array:
        return np.asarray(np.min([metric(best) for best in best_solutions], axis=0))

    if box := space.box:
        points = normalize_rows(box, rows)
        return compute_nearest(
            lambda best: np.linalg.norm(points - normalize_rows(box, best[np.newaxis]), axis=1)
        )
    if is_symmetric:
        return compute_nearest(functools.partial(_compute_partition_distances, rows))
    by_position = compute_nearest(lambda best: (rows != best).sum(axis=1))
    if not space.is_permutation:
        return by_position
    by_adjacency = compute_nearest(functools.partial(_count_new_edges, rows))
    if problem.distances:
        return by_adjacency
    return max(
        by_position,
        by_adjacency,
        key=lambda candidate: abs(compute_correlation(candidate, costs) or 0),
    )


def _count_new_edges(rows: Array, best: Array) -> Array:
    """Return the number of undirected edges in each cyclic permutation that `best` lacks."""
    positions = best.argsort()[rows]
    steps = (np.roll(positions, 1, axis=1) - positions) % len(best)
    return np.asarray(((steps != 1) & (steps != len(best) - 1)).sum(axis=1))


def _compute_partition_distances(rows: Array, best: Array) -> Array:
    """Return each row's Hamming distance from `best` under the best matching of their labels."""
    from scipy.optimize import linear_sum_assignment

    label_count = int(max(rows.max(initial=0), best.max())) + 1
    matches = np.zeros(len(rows), int)
    for index, row in enumerate(rows):
        pairs = label_count * row.astype(int) + best
        overlaps = np.bincount(pairs, minlength=label_count**2).reshape(label_count, -1)
        matches[index] = overlaps[linear_sum_assignment(overlaps, maximize=True)].sum()
    return len(best) - matches


def estimate_optimum_count(counts: Sequence[int], space: Space) -> int:
    """Return the Chao1 lower bound (Chao, 1984) on the optimum count, from visit `counts`."""
    singleton_count, doubleton_count = counts.count(1), counts.count(2)
    max_count = round(math.exp(min(space.log_size, 30)))
    return min(
        len(counts)
        + math.floor(singleton_count * (singleton_count - 1) / (2 * (doubleton_count + 1))),
        max_count,
    )


def compute_component_sizes(interactions: Array) -> list[int]:
    """Return the sizes of the interaction graph's connected components, largest first."""
    from scipy.sparse.csgraph import connected_components

    return sorted(np.bincount(connected_components(interactions)[1]).tolist(), reverse=True)
