"""Ant colony kernels: solution construction and the pheromone update."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array


class Colony(NamedTuple):
    """The ants' working data. A row is the previous item (`on_edges`), or the position to fill."""

    candidates: Array  # each row's candidate list: the items that have a trail
    weights: Array  # pheromone^alpha * heuristic^beta for each candidate
    on_edges: bool
    distance_data: Any
    items: Array  # all items, with the unused ones first
    item_indices: Array  # the index of each item in `items`
    cumulative_weights: Array
    rng: rofw.Rng


@rofw.kernel
def get_unit_distance(data: Any, a: int, b: int) -> float:
    return 1.0


@rofw.kernel
def _sample_next_item(colony: Colony, row: int, unused_count: int) -> int:
    """Sample an unused candidate of `row` by its weight. Return -1 if there is none."""
    candidates, weights, total = colony.candidates[row], colony.weights[row], 0.0
    for k in range(candidates.size):
        total += weights[k] * (colony.item_indices[np.uint64(candidates[k])] < unused_count)
        colony.cumulative_weights[k] = total
    if total == 0:
        return -1
    draw, selected = rofw.uniform(colony.rng) * total, 0
    for k in range(candidates.size - 1):
        selected += colony.cumulative_weights[k] <= draw
    return int(candidates[selected])


@functools.cache
def make_kernels(distance: rofw.Kernel) -> tuple[rofw.Kernel, rofw.Kernel]:
    """Return kernels that measure the candidate edges' `distance`, and construct permutations."""

    @rofw.kernel
    def measure_lengths(data: Any, candidates: Array, lengths: Array) -> None:
        for row in range(len(candidates)):
            for k in range(candidates.shape[1]):
                lengths[row, k] = distance(data, row, candidates[row, k])

    @rofw.kernel
    def find_nearest_item(colony: Colony, current_item: int, unused_count: int) -> int:
        items, nearest_index, shortest = colony.items, 0, math.inf
        for index in range(unused_count):
            length = distance(colony.distance_data, current_item, items[index])
            if length < shortest:
                nearest_index, shortest = index, length
        return int(items[nearest_index])

    @rofw.kernel
    def construct_permutations(shared: Colony, permutations: Array, open_positions: Array) -> None:
        colony = rofw.local(shared)
        items, item_indices, n = colony.items, colony.item_indices, permutations.shape[1]
        for ant in range(len(permutations)):
            item = rofw.below(colony.rng, n)
            for step in range(n):
                unused_count, position = n - step, step
                if not colony.on_edges:
                    # Fill positions in random order, or the last would always get the leftover
                    # item.
                    slot = rofw.below(colony.rng, unused_count)
                    position = open_positions[slot]
                    open_positions[slot] = open_positions[unused_count - 1]
                    open_positions[unused_count - 1] = position
                if step or not colony.on_edges:
                    row = item if colony.on_edges else position
                    item = _sample_next_item(colony, row, unused_count)
                    if item < 0:
                        item = find_nearest_item(colony, row, unused_count)
                permutations[ant, position] = item
                index, last = item_indices[item], items[unused_count - 1]
                items[index], item_indices[last] = last, index
                items[unused_count - 1], item_indices[item] = item, unused_count - 1
        rofw.write_back(shared, colony)

    return measure_lengths, construct_permutations


@rofw.kernel
def update_pheromone(
    pheromone: Array, candidates: Array, components: Array, evaporation: float, tau_min: float
) -> None:
    """Evaporate pheromone down to `tau_min`, and deposit it on each row's `components`."""
    for row in range(len(candidates)):
        for k in range(candidates.shape[1]):
            used = (
                candidates[row, k] == components[0, row]
                or candidates[row, k] == components[-1, row]
            )
            pheromone[row, k] = max(
                pheromone[row, k] + evaporation * (used - pheromone[row, k]), tau_min
            )
