"""Candidate lists for Lin-Kernighan, selected by alpha-nearness (Helsgaun, 2000).

Subgradient ascent finds node penalties that make the minimum spanning tree more like a tour (Held
and Karp, 1971). An edge's alpha-nearness is the increase in the tree's length if it must contain
that edge.
"""

import functools
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

_CANDIDATES_PER_CITY = 6
_MAX_ROUNDS, _MAX_CITY_UPDATES = 300, 3_000_000
_FIRST_STEP, _LAST_STEP = 0.1, 0.002  # relative to a city's distance to its neighbours
_MAX_BRIDGES = 8


class CandidateLists(NamedTuple):
    """Each city's candidates, cheapest first. `costs` include both ends' `node_penalties`."""

    cities: Array
    costs: Array
    node_penalties: Array


def to_unique_edges(lists: Array) -> Array:
    """Return the distinct undirected edges between each row's index and its entries."""
    n, rows = len(lists), np.arange(len(lists))[:, np.newaxis]
    keys = np.sort((np.minimum(rows, lists) * n + np.maximum(rows, lists))[rows != lists])
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], n)).astype(np.uint32)


@functools.cache
def _make_length_kernel(get_distance: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def measure_edges(data: object, edges: Array, lengths: Array) -> None:
        for edge in range(len(edges)):
            lengths[edge] = get_distance(data, edges[edge, 0], edges[edge, 1])

    return measure_edges


def compute_edge_lengths(get_distance: rofw.Kernel, data: object, edges: Array) -> Array:
    rofw.compiled(_make_length_kernel(get_distance))(data, edges, lengths := np.empty(len(edges)))
    return lengths


@functools.cache
def _make_bridge_kernel(get_distance: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def find_bridges(data: object, lists: Array, remaining: Array, distances: Array) -> None:
        for city in range(len(lists)):
            count = 0
            for other in range(len(lists)):
                remaining[count], distances[count] = other, get_distance(data, city, other)
                count += other != city
            for slot in range(lists.shape[1]):
                nearest = 0
                for i in range(count):
                    nearest = i if distances[i] < distances[nearest] else nearest
                chosen, kept = remaining[nearest] if count else city, 0
                for i in range(count):
                    other, distance = remaining[i], distances[i]
                    remaining[kept], distances[kept] = other, distance
                    kept += (other != chosen) & (get_distance(data, chosen, other) > distance)
                lists[city, slot], count = chosen, kept

    return find_bridges


def find_bridge_neighbours(get_distance: rofw.Kernel, data: object, n: int) -> Array:
    """Return each city's neighbours that lead out of its cluster, in O(n²) time.

    Repeatedly take the nearest remaining city, and discard those that are at least as near to it.
    """
    lists = np.zeros((n, _MAX_BRIDGES), np.int32)
    rofw.compiled(_make_bridge_kernel(get_distance))(
        data, lists, np.zeros(n, np.int32), np.zeros(n)
    )
    return lists


class _BoruvkaWorkspace(NamedTuple):
    """Buffers for Borůvka's algorithm. A key packs an edge's cost (high bits) and its index."""

    ends: Array  # of the edges that still join two trees, as their roots
    keys: Array
    min_keys: Array
    parents: Array
    degrees: Array


@rofw.kernel
def _find_root(parents: Array, city: int) -> int:
    while parents[city] != city:
        parents[city] = parents[parents[city]]
        city = parents[city]
    return city


@rofw.kernel
def _compute_tree_degrees(
    forest: _BoruvkaWorkspace, edges: Array, lengths: Array, node_penalties: Array
) -> None:
    """Set `forest.degrees` to the degrees in the minimum spanning tree under `node_penalties`."""
    ends, keys, min_keys = forest.ends, forest.keys, forest.min_keys
    parents, degrees = forest.parents, forest.degrees
    count, no_edge = len(edges), 2**63 - 1
    for edge in range(count):
        a, b = ends[edge, 0], ends[edge, 1] = edges[edge, 0], edges[edge, 1]
        bits = np.int64(
            np.float32(lengths[edge] + node_penalties[a] + node_penalties[b]).view(np.int32)
        )
        keys[edge] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | edge  # in the order of the floats
    for city in range(parents.size):
        parents[city], degrees[city], min_keys[city] = city, 0, no_edge
    while count:
        for i in range(count):
            a, b = ends[i, 0], ends[i, 1]
            min_keys[a], min_keys[b] = min(min_keys[a], keys[i]), min(min_keys[b], keys[i])
        for city in range(parents.size):
            if min_keys[city] != no_edge:
                edge, min_keys[city] = min_keys[city] & 0xFFFFFFFF, no_edge
                a, b = edges[edge, 0], edges[edge, 1]
                first, second = _find_root(parents, a), _find_root(parents, b)
                parents[max(first, second)] = min(first, second)
                degrees[a] += first != second
                degrees[b] += first != second
        for city in range(parents.size):  # a parent comes before its children
            parents[city] = parents[parents[city]]
        kept = np.uint64(0)
        for i in range(count):
            a, b = parents[ends[i, 0]], parents[ends[i, 1]]
            ends[kept, 0], ends[kept, 1], keys[kept] = a, b, keys[i]
            kept += np.uint64(a != b)
        count = int(np.int64(kept))


@rofw.kernel
def _optimize_node_penalties(
    shared: _BoruvkaWorkspace,
    edges: Array,
    lengths: Array,
    steps: Array,
    step_decay: float,
    rounds: int,
    node_penalties: Array,
) -> None:
    """Update `node_penalties` by subgradient ascent, pushing each tree degree towards 2."""
    forest, previous_subgradient = rofw.local(shared), np.zeros(node_penalties.size)
    for _ in range(rounds):
        _compute_tree_degrees(forest, edges, lengths, node_penalties)
        for city in range(node_penalties.size):
            subgradient = min(forest.degrees[city] - 2, 4)
            node_penalties[city] += steps[city] * (
                0.7 * subgradient + 0.3 * previous_subgradient[city]
            )
            previous_subgradient[city], steps[city] = subgradient, steps[city] * step_decay


@rofw.kernel
def _compute_alpha_nearness(
    edges: Array, costs: Array, parents: Array, joined_at: Array, nearness: Array
) -> None:
    """Fill `nearness` with each edge's cost minus that of the tree edge that connected its ends.

    `edges` must be sorted by cost. This is Kruskal's algorithm, with a union-find that records in
    `joined_at` the edge of each union.
    """
    sizes = np.ones(parents.size, np.int64)
    for edge in range(len(edges)):
        a, b, latest = np.int64(edges[edge, 0]), np.int64(edges[edge, 1]), 0
        while a != b and min(joined_at[a], joined_at[b]) < edge:
            a, b = (a, b) if joined_at[a] < joined_at[b] else (b, a)
            a, latest = parents[a], joined_at[a]
        if a != b:
            a, b = (a, b) if sizes[a] < sizes[b] else (b, a)
            parents[a], joined_at[a], sizes[b], latest = b, edge, sizes[a] + sizes[b], edge
        nearness[edge] = costs[edge] - costs[latest]


@rofw.kernel
def _fill_candidate_lists(
    edges: Array, costs: Array, order: Array, candidate_lists: CandidateLists, counts: Array
) -> None:
    """Give each city its first incident edges in `order`, insertion-sorted by cost."""
    for edge in order:
        for end in range(2):
            city = edges[edge, end]
            slot = counts[city]
            if slot < candidate_lists.cities.shape[1]:
                while slot and candidate_lists.costs[city, slot - 1] > costs[edge]:
                    candidate_lists.cities[city, slot] = candidate_lists.cities[city, slot - 1]
                    candidate_lists.costs[city, slot] = candidate_lists.costs[city, slot - 1]
                    slot -= 1
                candidate_lists.cities[city, slot] = edges[edge, 1 - end]
                candidate_lists.costs[city, slot] = costs[edge]
                counts[city] += 1


def select_nearest(neighbours: Array, lengths: Array) -> CandidateLists:
    """Return each city's nearest `neighbours` as its candidates, with no node penalties."""
    order = lengths.argsort(axis=1)[:, :_CANDIDATES_PER_CITY]
    cities, costs = (np.take_along_axis(array, order, axis=1) for array in (neighbours, lengths))
    return CandidateLists(cities.astype(np.uint32), costs, np.zeros(len(cities)))


def build_candidate_lists(
    edges: Array, lengths: Array, local_scales: Array, max_rounds: float
) -> CandidateLists:
    """Select each city's candidates among `edges`, by alpha-nearness.

    `local_scales` has each city's typical distance to its neighbours, which scales its step size.
    """
    n, count, node_penalties = len(local_scales), len(edges), np.zeros(len(local_scales))
    rounds = int(max(2, min(_MAX_ROUNDS, _MAX_CITY_UPDATES // n, max_rounds)))
    buffers = (
        np.zeros(count, np.int64),
        np.zeros(n, np.int64),
        np.zeros(n, np.uint32),
        np.zeros(n, np.int64),
    )
    step_decay, unit = (_LAST_STEP / _FIRST_STEP) ** (1 / rounds), np.median(local_scales) or 1.0
    rofw.compiled(_optimize_node_penalties)(
        _BoruvkaWorkspace(edges.copy(), *buffers),
        edges,
        lengths / unit,
        _FIRST_STEP * local_scales / unit,
        step_decay,
        rounds,
        node_penalties,
    )
    node_penalties *= unit
    costs = lengths + node_penalties[edges[:, 0]] + node_penalties[edges[:, 1]]
    order = costs.argsort(kind="stable")
    edges, costs, nearness = edges[order], costs[order], np.empty(count)
    rofw.compiled(_compute_alpha_nearness)(edges, costs, np.arange(n), np.full(n, count), nearness)
    candidate_lists = CandidateLists(
        np.zeros((n, _CANDIDATES_PER_CITY), np.uint32),
        np.full((n, _CANDIDATES_PER_CITY), np.inf),
        node_penalties,
    )
    rofw.compiled(_fill_candidate_lists)(
        edges, costs, nearness.argsort(kind="stable"), candidate_lists, np.zeros(n, np.int64)
    )
    return candidate_lists
