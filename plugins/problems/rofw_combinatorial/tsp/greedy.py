"""The greedy edge heuristic: add the shortest feasible edges, then repeat on the path ends."""

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.tsp.candidates import compute_edge_lengths, to_unique_edges
from rofw_combinatorial.tsp.metrics import Cities
from rofw_combinatorial.tsp.neighbours import find_nearest_in_subset

_GREEDY_SECONDS_PER_CITY = 2e-6


@rofw.kernel
def _join_fragments(edges: Array, links: Array, opposite_ends: Array) -> None:
    """Add to `links` each of `edges` that joins the ends of two different paths.

    `opposite_ends` maps the city at one end of a path to the city at its other end.
    """
    for edge in range(len(edges)):
        a, b = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        if links[a, 1] < 0 and links[b, 1] < 0 and opposite_ends[a] != b:
            links[a, int(links[a, 0] >= 0)], links[b, int(links[b, 0] >= 0)] = b, a
            first, last = opposite_ends[a], opposite_ends[b]
            opposite_ends[first], opposite_ends[last] = last, first


@rofw.kernel
def _extract_tour(links: Array, city: int, tour: Array) -> None:
    """Write to `tour` the path in `links` that starts at `city`."""
    previous = -1
    for i in range(tour.size):
        tour[i], previous, city = city, city, links[city, int(links[city, 0] == previous)]


def construct_tour(cities: Cities, neighbours: Array, max_seconds: float) -> Array:
    """Return the greedy tour, or if that would exceed `max_seconds`, a sweep along strips."""
    city_count, points = len(neighbours), cities.display_points
    if points is None or city_count * _GREEDY_SECONDS_PER_CITY <= max_seconds:
        return build_greedy_tour(cities, neighbours)
    x, y = ((points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1.0)).T
    strips = (x * np.sqrt(city_count / 3)).astype(np.int64)
    return np.argsort(strips + np.where(strips % 2, 1 - y, y) / 2)


def build_greedy_tour(cities: Cities, neighbours: Array) -> Array:
    n = len(neighbours)
    links, opposite_ends, tour = np.full((n, 2), -1), np.arange(n), np.arange(n)
    endpoints, lists = np.arange(n), neighbours
    while True:
        edges = endpoints[to_unique_edges(lists)].astype(np.uint32)
        order = compute_edge_lengths(cities.get_distance, cities.data, edges).argsort(kind="stable")
        rofw.compiled(_join_fragments)(edges[order], links, opposite_ends)
        if len(endpoints := np.flatnonzero(links[:, 1] < 0)) <= 2:
            rofw.compiled(_extract_tour)(links, endpoints[0], tour)
            return tour
        lists = find_nearest_in_subset(cities, endpoints)
