"""Distance kernels `get_distance(data, a, b)`. The rounded ones are defined by TSPLIB."""

import math
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

MAX_DISTANCE = 1e30  # in a matrix, where huge numbers stand for missing edges
MISSING_EDGE_ADVICE = "For a missing edge, give a distance longer than any tour, such as 1e9."
_EARTH_RADIUS = 6371.0088  # the mean, in kilometres


class Cities(NamedTuple):
    """A TSP instance.

    `data` is the first argument of `get_distance`. `embedding` has points whose Euclidean distances
    reflect the cities' proximity, for the neighbour search.
    """

    get_distance: rofw.Kernel
    data: Array
    embedding: Array | None = None
    display_points: Array | None = None
    names: Array | None = None


@rofw.kernel
def get_matrix_distance(matrix: Array, a: int, b: int) -> float:
    return float(matrix[np.uint64(a), np.uint64(b)])


@rofw.kernel
def _compute_squared_distance(points: Array, a: int, b: int) -> float:
    i, j = np.uint64(a), np.uint64(b)
    dx, dy = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1]
    return float(dx * dx + dy * dy)


@rofw.kernel
def compute_euclidean_2d(points: Array, a: int, b: int) -> float:
    return math.sqrt(_compute_squared_distance(points, a, b))


@rofw.kernel
def compute_euclidean(points: Array, a: int, b: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[a, axis] - points[b, axis]) ** 2
    return math.sqrt(total)


@rofw.kernel
def compute_rounded_2d(points: Array, a: int, b: int) -> float:
    return float(np.floor(compute_euclidean_2d(points, a, b) + 0.5))


@rofw.kernel
def compute_rounded_euclidean(points: Array, a: int, b: int) -> float:
    return float(np.floor(compute_euclidean(points, a, b) + 0.5))


@rofw.kernel
def compute_ceiling_2d(points: Array, a: int, b: int) -> float:
    return float(np.ceil(compute_euclidean_2d(points, a, b)))


@rofw.kernel
def compute_pseudo_euclidean(points: Array, a: int, b: int) -> float:
    return float(np.ceil(math.sqrt(_compute_squared_distance(points, a, b) / 10)))


@rofw.kernel
def compute_manhattan(points: Array, a: int, b: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += abs(points[a, axis] - points[b, axis])
    return float(np.floor(total + 0.5))


@rofw.kernel
def compute_chebyshev(points: Array, a: int, b: int) -> float:
    longest = 0.0
    for axis in range(points.shape[1]):
        longest = max(longest, abs(points[a, axis] - points[b, axis]))
    return float(np.floor(longest + 0.5))


@rofw.kernel
def compute_great_circle(on_unit_sphere: Array, a: int, b: int) -> float:
    """Return the distance in kilometres, via the chord, which is accurate for close points."""
    return 2 * _EARTH_RADIUS * math.asin(min(compute_euclidean(on_unit_sphere, a, b) / 2, 1.0))


@rofw.kernel
def compute_geographical(radians: Array, a: int, b: int) -> float:
    """Return TSPLIB's GEO distance, from (latitude, longitude) rows in `radians`."""
    q1 = math.cos(radians[a, 1] - radians[b, 1])
    q2, q3 = math.cos(radians[a, 0] - radians[b, 0]), math.cos(radians[a, 0] + radians[b, 0])
    cosine = min(max(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1.0), 1.0)
    return float(np.floor(6378.388 * math.acos(cosine) + 1))


INTEGER_METRICS = (
    compute_rounded_2d,
    compute_rounded_euclidean,
    compute_ceiling_2d,
    compute_pseudo_euclidean,
    compute_manhattan,
    compute_chebyshev,
    compute_geographical,
)
COSTLY_METRICS = (compute_geographical, compute_great_circle)


def make_euclidean_cities(points: Array) -> Cities:
    """Return cities at `points`, with unrounded Euclidean distances."""
    if points.shape[1] == 2:
        return Cities(compute_euclidean_2d, points, points, points)
    return Cities(compute_euclidean, points, points, points[:, [0, min(points.shape[1], 2) - 1]])


def to_unit_sphere(radians: Array) -> Array:
    """Convert (latitude, longitude) rows in `radians` to 3D points on the unit sphere."""
    latitude, longitude = radians.T
    cos_latitude = np.cos(latitude)
    return np.column_stack(
        [cos_latitude * np.cos(longitude), cos_latitude * np.sin(longitude), np.sin(latitude)]
    )


def compute_distance_bound(cities: Cities) -> float:
    """Return an integer upper bound on the distance between any two cities."""
    if cities.get_distance is get_matrix_distance:
        return float(np.ceil(np.abs(cities.data).max()) + 1)
    return (
        21_000.0
        if cities.get_distance in COSTLY_METRICS
        else float(np.ceil(np.ptp(cities.data, axis=0).sum()) + 1)
    )


def has_safe_distance_range(cities: Cities) -> bool:
    """Return whether short distances survive rounding in a sum with the longest distance."""
    if cities.get_distance is not get_matrix_distance:
        return True
    sizes = np.abs(cities.data)
    shortest = np.median(sizes.min(axis=1, where=sizes > 0, initial=np.inf))
    return bool(sizes.max() <= 1e11 * shortest)


def build_distance_matrix(cities: Cities) -> Array:
    get_distance = cities.get_distance

    @rofw.kernel
    def fill_matrix(data: Array, matrix: Array) -> None:
        for a in range(len(data)):
            for b in range(len(data)):
                matrix[a, b] = get_distance(data, a, b) if a != b else 0.0

    matrix = np.empty((len(cities.data),) * 2)
    rofw.compiled(fill_matrix)(cities.data, matrix)
    return matrix
