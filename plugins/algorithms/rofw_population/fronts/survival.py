"""Survivor selection: by non-domination rank, then by crowding distance or hypervolume.

Each selector takes a row of costs per individual, and returns the survivors' indices, best first.
"""

import numpy as np

import rofw
from rofw import Array

_BOUNDARY_DISTANCE = 1e6  # replaces the infinite crowding distance of a boundary point
_MAX_HYPERVOLUME_OBJECTIVES = 3


def _compute_pareto_ranks(costs: Array) -> Array:
    if costs.shape[1] == 1:
        return np.unique(costs, return_inverse=True)[1].ravel()
    ranks: Array = rofw.late_import("moocore").pareto_rank(costs)
    return ranks


@rofw.kernel
def _compute_crowded_sort_keys(
    costs: Array, sorted_indices: Array, ranks: Array, scratch: Array, sort_keys: Array
) -> None:
    """Set each of `sort_keys` (initially 0) to rank + 1 / (2 + crowding distance).

    Ascending keys give NSGA-II's crowded-comparison order. Column k of `sorted_indices` sorts the
    individuals by objective k.
    """
    # The first and last individual of each front, and each individual's predecessor in its front.
    first, last, previous = scratch[0], scratch[1], scratch[2]
    for k in range(costs.shape[1]):
        for i in range(ranks.size):
            first[i] = last[i] = -1
        for i in sorted_indices[:, k]:
            previous[i], last[ranks[i]] = last[ranks[i]], i
            first[ranks[i]] = i if previous[i] < 0 else first[ranks[i]]
        for i in range(ranks.size):
            low, high, left = first[ranks[i]], last[ranks[i]], previous[i]
            if left >= 0:
                gap = (costs[i, k] - costs[left, k]) / max(costs[high, k] - costs[low, k], 1e-300)
                sort_keys[i] += gap
                sort_keys[left] += gap
            sort_keys[i] += _BOUNDARY_DISTANCE * (i in (low, high))
    for i in range(ranks.size):
        sort_keys[i] = ranks[i] + 1 / (2 + sort_keys[i])


class CrowdingSurvival:
    """NSGA-II's selection (Deb, Pratap, Agarwal and Meyarivan, 2002): keep the least crowded."""

    def __init__(self) -> None:
        self._compute_sort_keys = rofw.compiled(_compute_crowded_sort_keys)

    def __call__(self, costs: Array, size: int) -> Array:
        sort_keys, scratch = np.zeros(len(costs)), np.empty((3, len(costs)), np.int64)
        self._compute_sort_keys(
            costs, costs.argsort(0, "stable"), _compute_pareto_ranks(costs), scratch, sort_keys
        )
        return sort_keys.argsort(kind="stable")[:size]


@rofw.kernel
def _compute_shifted_distances(points: Array, distances: Array) -> None:
    """Set `distances[i, j]` to the squared distance over the objectives in which i beats j."""
    for i in range(len(points)):
        for j in range(len(points)):
            total = 0.0 if i != j else np.inf
            for k in range(points.shape[1]):
                total += max(points[j, k] - points[i, k], 0.0) * max(
                    points[j, k] - points[i, k], 0.0
                )
            distances[i, j] = total


@rofw.kernel
def _drop_by_shifted_distance(
    points: Array, distances: Array, nearest: Array, is_kept: Array, count: int
) -> None:
    """Clear `is_kept` for `count` points, each time the one closest to its nearest neighbour.

    Shift-based density estimation (Li, Yang and Liu, 2014) replaces the slower hypervolume.
    `nearest` caches each point's nearest kept neighbour, and is initially -1.
    """
    _compute_shifted_distances(points, distances)
    for _ in range(count):
        worst = -1
        for i in range(len(points)):
            if is_kept[i] and (nearest[i] < 0 or not is_kept[nearest[i]]):
                nearest[i] = i
                for j in range(len(points)):
                    nearest[i] = (
                        j
                        if is_kept[j] and distances[i, j] < distances[i, nearest[i]]
                        else nearest[i]
                    )
            if is_kept[i] and (
                worst < 0 or distances[i, nearest[i]] <= distances[worst, nearest[worst]]
            ):
                worst = i
        is_kept[worst] = False


class HypervolumeSurvival:
    """SMS-EMOA's selection (Beume, Naujoks and Emmerich, 2007), by hypervolume contribution."""

    def __init__(self) -> None:
        self._drop = rofw.compiled(_drop_by_shifted_distance)
        self._contributions = rofw.late_import("moocore").hv_contributions

    def __call__(self, costs: Array, size: int) -> Array:
        ranks = _compute_pareto_ranks(costs)
        order = ranks.argsort(kind="stable")
        ranks = ranks[order]
        first, end = np.searchsorted(ranks, ranks[size - 1] + np.arange(2))
        return np.append(
            order[:first],
            order[first:end][self._truncate_front(costs[order[first:end]], size - first)],
        )

    def _truncate_front(self, costs: Array, count: int) -> Array:
        """Return the indices of `count` rows of a front, after greedily dropping the others."""
        kept, low = np.arange(len(costs)), costs.min(axis=0)
        points = (costs - low) / np.maximum(costs.max(axis=0) - low, 1e-300)
        if not 1 < costs.shape[1] <= _MAX_HYPERVOLUME_OBJECTIVES:
            is_kept, distances = np.ones(len(kept), bool), np.empty((len(kept), len(kept)))
            self._drop(points, distances, np.full(len(kept), -1), is_kept, len(kept) - count)
            return kept[is_kept]
        reference = np.full(costs.shape[1], 2.0)
        while len(kept) > count:
            least = self._contributions(points[kept], ref=reference).argmin()
            kept = np.concatenate([kept[:least], kept[least + 1 :]])
        return kept
