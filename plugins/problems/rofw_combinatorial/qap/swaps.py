"""The cost of an assignment, and the O(n) delta of swapping two facilities.

All entries are integers, so `fastmath` can reorder the sums without changing them.
"""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array


class AssignmentState(NamedTuple):
    """Each array stacks a matrix and, unless the instance is symmetric, its transpose."""

    flows: Array
    distances: Array
    facility_distances: (
        Array  # `distances` permuted by the solution, so that sums read contiguous rows
    )

    @classmethod
    def from_matrices(cls, flows: Array, distances: Array) -> "AssignmentState":
        symmetric = all(np.array_equal(matrix, matrix.T) for matrix in (flows, distances))
        flows, distances = (np.array([m] if symmetric else [m, m.T]) for m in (flows, distances))
        return cls(flows, distances, np.zeros_like(distances))


@rofw.kernel(fastmath=True)
def compute_cost(matrices: tuple[Array, Array], x: Array) -> float:
    flows, distances = matrices
    total = 0.0
    for i in range(x.size):
        for j in range(x.size):
            total += flows[i, j] * distances[np.uint64(x[i]), np.uint64(x[j])]
    return total


@rofw.kernel
def reset_state(state: AssignmentState, x: Array) -> None:
    for orientation in range(len(state.facility_distances)):
        for i in range(x.size):
            for j in range(x.size):
                state.facility_distances[orientation, i, j] = state.distances[
                    orientation, x[i], x[j]
                ]


@rofw.kernel(fastmath=True)
def _compute_swap_term(
    flows: Array,
    facility_distances: Array,
    orientation: int,
    r: np.uint64,
    s: np.uint64,
    k: int | np.uint64,
) -> float:
    return float(
        (flows[orientation, r, k] - flows[orientation, s, k])
        * (facility_distances[orientation, s, k] - facility_distances[orientation, r, k])
    )


@rofw.kernel(fastmath=True)
def compute_delta(state: AssignmentState, x: Array, move: rofw.Move) -> float:
    """Return the cost change of swapping facilities `move.i` and `move.j` (Taillard, 1991)."""
    flows = state.flows
    facility_distances = state.facility_distances
    r = np.uint64(move.i)
    s = np.uint64(move.j)
    total = 0.0
    for orientation in range(len(facility_distances)):
        for k in range(x.size):
            total += _compute_swap_term(flows, facility_distances, orientation, r, s, k)
        total -= _compute_swap_term(
            flows, facility_distances, orientation, r, s, r
        ) + _compute_swap_term(flows, facility_distances, orientation, r, s, s)
    diagonal_term = (flows[0, r, r] - flows[0, s, s]) * (
        facility_distances[0, s, s] - facility_distances[0, r, r]
    )
    pair_term = (flows[0, r, s] - flows[0, s, r]) * (
        facility_distances[0, s, r] - facility_distances[0, r, s]
    )
    return float(total * (3 - len(facility_distances)) + diagonal_term + pair_term)


@rofw.kernel
def commit_move(state: AssignmentState, x: Array, move: rofw.Move) -> None:
    facility_distances, r, s = state.facility_distances, np.uint64(move.i), np.uint64(move.j)
    for orientation in range(len(facility_distances)):
        for k in range(x.size):
            facility_distances[orientation, r, k], facility_distances[orientation, s, k] = (
                facility_distances[orientation, s, k],
                facility_distances[orientation, r, k],
            )
        for k in range(x.size):
            facility_distances[orientation, k, r], facility_distances[orientation, k, s] = (
                facility_distances[orientation, k, s],
                facility_distances[orientation, k, r],
            )
    x[r], x[s] = x[s], x[r]


@rofw.kernel
def select_next_pair(pair: rofw.Record, x: Array, rng: rofw.Rng, move: rofw.Move) -> None:
    """Cycle through all pairs, which anneals better than random pairs (Connolly, 1990)."""
    pair.j += 1
    if pair.j >= x.size:
        pair.i = pair.i + 1 if pair.i + 2 < x.size else 0
        pair.j = min(pair.i + 1, x.size - 1)
    move.i, move.j = pair.i, pair.j
