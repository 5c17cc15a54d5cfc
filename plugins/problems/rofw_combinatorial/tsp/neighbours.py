"""Neighbour lists: the few cities that moves try to put next to each city."""

import numpy as np

from rofw import Array
from rofw_combinatorial.tsp.metrics import Cities

NEIGHBOUR_COUNT = 8
_BLOCK_SIZE = 50_000  # cities
_MAX_COINCIDENT_CITIES = 200  # above this, a k-d tree or a triangulation gets slow
_MIN_CITIES_TO_THIN = 10_000  # fewer cities are triangulated quickly in any arrangement


def build_neighbour_lists(cities: Cities, max_neighbours: int = NEIGHBOUR_COUNT) -> Array:
    """Return a row for each city with up to `max_neighbours` neighbours, nearest first."""
    n = len(cities.data)
    k = min(max_neighbours, n - 1)
    if k == 0:
        return np.zeros((1, 1), np.int32)
    if cities.embedding is None:
        return np.array(
            [_find_nearest(row, city, k) for city, row in enumerate(cities.data)], np.int32
        )
    return _find_spatial_neighbours(cities.embedding, k)


def find_nearest_in_subset(cities: Cities, subset: Array) -> Array:
    """Return, for each city of `subset`, the indices in `subset` of its nearest cities."""
    k = min(NEIGHBOUR_COUNT, len(subset) - 1)
    if cities.embedding is None:
        rows = (cities.data[city, subset] for city in subset)
        return np.array([_find_nearest(row, index, k) for index, row in enumerate(rows)], np.int32)
    from scipy.spatial import KDTree

    perturbed = _perturb_coincident_points(cities.embedding[subset])
    nearest: Array = KDTree(perturbed).query(perturbed, k + 1)[1]
    return nearest


def _find_nearest(distances: Array, city: int, k: int) -> Array:
    order = distances.argsort(kind="stable")[: k + 1]
    nearest: Array = order[order != city][:k]
    return nearest


def _find_spatial_neighbours(points: Array, k: int) -> Array:
    """Return `k` neighbours per point: Delaunay ones, which bridge clusters, then the nearest."""
    from scipy.spatial import KDTree

    n, perturbed = len(points), _perturb_coincident_points(points)
    nearest = KDTree(perturbed).query(perturbed, k + 1)[1].astype(np.int32)
    starts, adjacent = np.zeros(n + 1, int), np.zeros(0, np.int32)
    if n > k + 1 and points.shape[1] == 2 and np.ptp(points, axis=0).all():
        kept = (
            np.ones(n, bool)
            if n < _MIN_CITIES_TO_THIN
            else _mask_non_collinear(points, nearest) & _mask_first_per_cell(points)
        )
        starts, adjacent = _triangulate_cities(points, np.flatnonzero(kept))
    lists = np.empty((n, k), np.int32)
    for first in range(0, n, _BLOCK_SIZE):
        block = np.arange(first, min(first + _BLOCK_SIZE, n))
        bounds = starts[first : first + _BLOCK_SIZE + 1]
        delaunay_neighbours = adjacent[bounds[0] : bounds[-1]]
        cities = np.concatenate([np.repeat(block, np.diff(bounds)), np.repeat(block, k + 1)])
        others = np.concatenate([delaunay_neighbours, nearest[block].ravel()])
        lists[block] = _select_neighbours(
            points, cities, others, np.arange(len(cities)) >= len(delaunay_neighbours), k
        )
    return lists


def _select_neighbours(
    points: Array, cities: Array, others: Array, is_fallback: Array, k: int
) -> Array:
    """Return each city's `k` nearest among `others`, using fallback pairs only to fill the list."""
    distinct = np.unique(cities * len(points) + others, return_index=True)[1]
    distinct = distinct[cities[distinct] != others[distinct]]
    cities, others, is_fallback = cities[distinct], others[distinct], is_fallback[distinct]
    lengths = np.linalg.norm(points[cities] - points[others], axis=1)
    order = np.lexsort((lengths, is_fallback, cities))
    chosen = order[np.flatnonzero(np.diff(cities, prepend=-1))[:, np.newaxis] + np.arange(k)]
    nearest_first = np.take_along_axis(chosen, lengths[chosen].argsort(axis=1, kind="stable"), 1)
    lists: Array = others[nearest_first]
    return lists


def _perturb_coincident_points(points: Array) -> Array:
    """Return a copy of `points` in which large groups of identical points are slightly jittered."""
    generator = np.random.default_rng(0)
    keys = (points * generator.uniform(1, 2, points.shape[1])).sum(axis=1)
    _, point_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_coincident = counts[point_indices] > _MAX_COINCIDENT_CITIES
    perturbed, coincident_points = points.copy(), points[is_coincident]
    jitter = 1e-11 * np.abs(coincident_points).max(axis=1, keepdims=True) + 1e-100
    perturbed[is_coincident] += jitter * generator.random(coincident_points.shape)
    return perturbed


def _mask_non_collinear(points: Array, nearest: Array) -> Array:
    """Return a mask of the cities to triangulate: all, unless 90% lie on lines or smooth curves.

    A city inside a line has its tour neighbours among its nearest, so only the ends need bridges.
    """

    def is_inside_line(cities: slice) -> Array:
        flat = points[:, 0] + 1j * points[:, 1]
        offsets = flat[nearest[cities]] - flat[cities, np.newaxis]
        rotated = offsets * offsets[:, -1:].conj()  # the farthest now lies along the real axis
        straight = np.abs(rotated.imag).max(axis=1) <= 0.01 * rotated[:, -1].real
        within: Array = straight & (rotated.real.min(axis=1) < 0)
        return within

    n = len(points)
    if is_inside_line(np.s_[:: n // 1000]).mean() < 0.9:
        return np.ones(n, bool)
    within = np.concatenate(
        [is_inside_line(np.s_[i : i + _BLOCK_SIZE]) for i in range(0, n, _BLOCK_SIZE)]
    )
    within[:: n // 1000] = False  # some stay, to join lines that run side by side
    return ~within


def _mask_first_per_cell(points: Array) -> Array:
    """Return a mask that keeps at most `_MAX_COINCIDENT_CITIES` cities per cell of a fine grid."""
    grid_cells = ((points - points.min(axis=0)) / np.ptp(points, axis=0).max() * 1e5).astype(
        np.int64
    )
    keys = grid_cells[:, 0] * 10**6 + grid_cells[:, 1]
    order = keys.argsort(kind="stable")
    kept = np.ones(len(points), bool)
    kept[order[_MAX_COINCIDENT_CITIES:]] = (
        keys[order[_MAX_COINCIDENT_CITIES:]] != keys[order[:-_MAX_COINCIDENT_CITIES]]
    )
    return kept


def _triangulate_cities(points: Array, cities: Array) -> tuple[Array, Array]:
    """Return the Delaunay graph of `cities`: c borders `adjacent[starts[c]:starts[c + 1]]`."""
    from scipy.spatial import Delaunay, QhullError

    # QJ joggles the input, so that repeated and collinear cities are no obstacle.
    centred = points[cities] - points.mean(axis=0)
    counts = np.zeros(len(points) + 1, int)
    try:
        starts, adjacent = Delaunay(centred, qhull_options="QJ Qbb").vertex_neighbor_vertices
    except QhullError:  # fall back to the nearest neighbours
        return counts, np.zeros(0, np.int32)
    counts[cities + 1] = np.diff(starts)
    return counts.cumsum(), cities.astype(np.int32)[adjacent]
