"""The edges that moves try: neighbour lists for single moves, and candidate lists for chains."""

import math
from typing import Any

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.tsp.candidates import (
    CandidateLists,
    build_candidate_lists,
    compute_edge_lengths,
    find_bridge_neighbours,
    select_nearest,
    to_unique_edges,
)
from rofw_combinatorial.tsp.metrics import Cities
from rofw_combinatorial.tsp.neighbours import build_neighbour_lists
from rofw_combinatorial.tsp.routes import RouteData

_MAX_BRIDGED_CITIES, _MAX_WIDENED_CITIES = 6000, 30_000  # cities
_WIDE_NEIGHBOUR_COUNT = 14  # few cities have more neighbours in a triangulation
# Estimates for a slow core. Using them instead of a clock makes the lists depend only on the time
# limit.
_BASE_SECONDS_PER_CITY, _ROUND_SECONDS_PER_CITY = 4e-6, 3e-7
_WIDE_SECONDS_PER_CITY, _BRIDGE_SECONDS_PER_PAIR = 3e-5, 2e-8


@attrs.frozen(eq=False, slots=False)
class CandidateListBuilder:
    """`neighbours` has only real cities. `get_distance` and `data` include a route's dummy city."""

    cities: Cities
    neighbours: Array
    get_distance: rofw.Kernel
    data: Any

    def add_dummy_city(self, get_distance: rofw.Kernel, ends: RouteData) -> "CandidateListBuilder":
        return attrs.evolve(self, get_distance=get_distance, data=ends)

    @property
    def route_neighbours(self) -> Array:
        """The neighbour lists of an open route. Each has the dummy city, as any may be last."""
        n, k = self.neighbours.shape
        dummy_neighbours = np.linspace(0, n - 1, k + 1)
        dummy_neighbours[0] = max(self.data.origin, 0)
        return np.vstack([np.c_[self.neighbours, np.full(n, n)], dummy_neighbours]).astype(np.int32)

    def find_candidates(self, max_seconds: float = math.inf) -> CandidateLists:
        """Return the chains' candidate lists, without the steps that `max_seconds` rules out."""
        (n, k), embedding, lists = self.neighbours.shape, self.cities.embedding, self.neighbours
        pairs = np.column_stack([np.repeat(np.arange(n), k), lists.ravel()]).astype(np.uint32)
        lengths = compute_edge_lengths(self.get_distance, self.data, pairs).reshape(n, k)
        max_rounds = (max_seconds / n - _BASE_SECONDS_PER_CITY) / _ROUND_SECONDS_PER_CITY
        if max_rounds < 1 and not isinstance(self.data, RouteData):
            return select_nearest(lists, lengths)
        nearest = np.sort(lengths)[:, :4]
        local_scales = np.abs(nearest).mean(axis=1)
        # Cap the scales, since huge distances stand for missing edges.
        local_scales = np.minimum(local_scales, 1000 * np.median(np.abs(nearest[:, 0])) or np.inf)
        if (
            n <= _MAX_WIDENED_CITIES
            and embedding is not None
            and n * _WIDE_SECONDS_PER_CITY < max_seconds
        ):
            lists = build_neighbour_lists(self.cities, _WIDE_NEIGHBOUR_COUNT)
        can_bridge = n <= _MAX_BRIDGED_CITIES and n * n * _BRIDGE_SECONDS_PER_PAIR < max_seconds
        if can_bridge and (embedding is None or embedding.shape[1] != 2):  # no triangulation
            lists = np.hstack([lists, find_bridge_neighbours(self.get_distance, self.data, n)])
        if isinstance(self.data, RouteData):
            lists = np.c_[lists, np.full(n, n)]
            local_scales = np.append(local_scales, np.median(local_scales))
            lists = np.vstack([lists, np.full(lists.shape[1], n)])
        edges = to_unique_edges(lists)
        return build_candidate_lists(
            edges,
            compute_edge_lengths(self.get_distance, self.data, edges),
            local_scales,
            max_rounds,
        )
