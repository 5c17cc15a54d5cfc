"""Distances between the items of a permutation, and the greedy crossover that uses them."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from rofw.jit.decorator import Kernel, kernel
from rofw.jit.random import Rng, below
from rofw.jit.retention import cache_kernel_factory
from rofw.model.spaces.crossovers import Crossover
from rofw.utils.containers import Array

_MAX_FALLBACK_CANDIDATES = 64


@attrs.frozen(eq=False)
class Distances:
    """Distances between the items of a `Permutation`, for algorithms that construct tours.

    Parameters
    ----------
    between
        The kernel `between(data, a, b)`, which returns the distance from item `a` to item `b`.
    data
        The first argument of `between`.
    neighbours
        Candidate lists: for each item, a row of other items, nearest first.
    symmetric
        Whether the distance from `a` to `b` always equals that from `b` to `a`.
    """

    between: Callable[[Any, int, int], float]
    data: Any
    neighbours: Array
    symmetric: bool

    def crossover(self) -> Crossover:
        """Return the greedy crossover, which prefers the parents' short edges."""

        def make_state() -> Any:
            n = len(self.neighbours)
            parent_edges, (unvisited, unvisited_index) = (
                np.zeros((n, 4), np.int32),
                np.zeros((2, n), np.int32),
            )
            return (
                self.data,
                self.neighbours,
                parent_edges,
                unvisited,
                unvisited_index,
                4 if self.symmetric else 2,
            )

        return Crossover(_make_greedy_crossover(self.between), make_state)


@cache_kernel_factory
def _make_greedy_crossover(between: Kernel) -> Kernel:
    @kernel
    def find_nearest_unvisited(
        distances: Any, item: int, candidates: Array, unvisited_index: Array
    ) -> int:
        nearest, shortest = -1, math.inf
        for other in candidates:
            if unvisited_index[other] >= 0:
                length = between(distances, item, other)
                if length < shortest or nearest < 0:
                    nearest, shortest = int(other), length
        return nearest

    @kernel
    def crossover_greedy(data: Any, mother: Array, father: Array, child: Array, rng: Rng) -> None:
        """Extend `child` by the shortest parent edge, or else to a near unvisited item."""
        distances, neighbours, parent_edges, unvisited, unvisited_index, directions = data
        n = child.size
        for i in range(n):
            previous = i - 1 if i else n - 1
            parent_edges[mother[previous], 0] = mother[i]
            parent_edges[father[previous], 1] = father[i]
            parent_edges[mother[i], 2] = mother[previous]
            parent_edges[father[i], 3] = father[previous]
            unvisited[i] = unvisited_index[i] = i
        child[0] = below(rng, n)
        for i in range(1, n):
            item, remaining_count = child[i - 1], n - i
            unvisited[unvisited_index[item]] = unvisited[remaining_count]
            unvisited_index[unvisited[remaining_count]] = unvisited_index[item]
            unvisited_index[item] = -1
            child[i] = find_nearest_unvisited(
                distances, item, parent_edges[item, :directions], unvisited_index
            )
            if child[i] < 0:
                child[i] = find_nearest_unvisited(
                    distances, item, neighbours[item], unvisited_index
                )
            if child[i] < 0:
                first = below(rng, max(remaining_count - _MAX_FALLBACK_CANDIDATES, 1))
                fallback_candidates = unvisited[
                    first : min(first + _MAX_FALLBACK_CANDIDATES, remaining_count)
                ]
                child[i] = find_nearest_unvisited(
                    distances, item, fallback_candidates, unvisited_index
                )

    return crossover_greedy
