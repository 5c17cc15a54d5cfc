"""Learning the dependency structure: the Chow-Liu tree, or MIMIC's original chain."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array


class DependencyTree(NamedTuple):
    """Variables in `order` come after their `parents`. The first is its own parent."""

    order: Array
    parents: Array
    entropies: Array
    # For each position of `order` that is not yet in the tree, its heaviest edge to the tree.
    best_weights: Array
    mutual_information: Array

    @classmethod
    def allocate_buffers(cls, n: int) -> "DependencyTree":
        return cls(np.arange(n), np.zeros(n, np.int64), np.zeros(n), np.zeros(n), np.zeros(n))


def compute_entropy_terms(sample_count: int) -> Array:
    """Return -p log p for p = k / `sample_count`, indexed by the count k."""
    frequencies = np.arange(1, sample_count + 1) / sample_count
    return np.concatenate([[0.0], -frequencies * np.log(frequencies)])


@functools.cache
def make_structure_learner(compute_information: rofw.Kernel) -> rofw.Kernel:
    """Return a kernel that builds the maximum spanning tree of mutual information, or a chain.

    `compute_information(model, entropies, i, others, out)` writes the mutual information between
    variable `i` and each of `others` to `out`. The root is the variable of least entropy.
    """

    @rofw.kernel
    def fit_structure(model: Any, structure: DependencyTree, is_chain: bool) -> None:
        order, parents, entropies = structure.order, structure.parents, structure.entropies
        best_weights, mutual_information = structure.best_weights, structure.mutual_information
        n, next_index = order.size, 0
        for i in range(n):
            order[i], best_weights[i] = i, -math.inf
            if entropies[i] < entropies[next_index]:
                next_index = i
        parents[next_index] = next_index
        # Prim's algorithm. A chain is the same, but may only grow from its last variable.
        for position in range(n):
            order[position], order[next_index], best_weights[next_index] = (
                order[next_index],
                order[position],
                best_weights[position],
            )
            last = order[position]
            others = order[position + 1 :]
            other_weights = best_weights[position + 1 :]
            compute_information(model, entropies, last, others, mutual_information)
            best = -math.inf
            for i in range(others.size):
                if is_chain:
                    other_weights[i] = mutual_information[i] - entropies[others[i]]
                    parents[others[i]] = last
                elif mutual_information[i] > other_weights[i]:
                    other_weights[i], parents[others[i]] = mutual_information[i], last
                if other_weights[i] > best:
                    best, next_index = other_weights[i], position + 1 + i

    return fit_structure
