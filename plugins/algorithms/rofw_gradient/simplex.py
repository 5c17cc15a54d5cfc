"""The Nelder-Mead iteration, with time linear in the dimension between any two evaluations.

SciPy's copies the whole simplex several times before its first evaluation and in each iteration.
On thousands of variables that takes seconds, during which no time limit can end the run.
"""

import numpy as np

from rofw import Array
from rofw_gradient.objective import clip_values, is_within_limit
from rofw_gradient.scaled_problem import ScaledProblem

_MIN_SIZE = 1e-11  # in units of the first edges
_MAX_EXACT_CENTROID_DIMENSION = 100  # above it, the centroid comes from a running sum


class Simplex:
    """Vertices in scaled coordinates. `_order` holds their indices by ascending cost."""

    def __init__(self, scaled: ScaledProblem) -> None:
        self._problem, n = scaled, len(scaled.origin)
        # The coefficients of Gao and Han (2012), which for n = 2 are the standard ones.
        dimension = max(n, 2)
        self._expansion, self._contraction = 1 + 2 / dimension, 0.75 - 1 / (2 * dimension)
        self._shrinkage = 1 - 1 / dimension
        edges = np.where(scaled.high >= -scaled.low, 1.0, -1.0).clip(scaled.low, scaled.high)
        self._vertices, self._costs = np.zeros((n + 1, n)), np.empty(n + 1)
        self._costs[0] = scaled.evaluate_unscaled_cost(scaled.origin)
        for index, edge in enumerate(edges):
            self._vertices[index + 1, index] = edge
            self._costs[index + 1] = scaled.evaluate_unscaled_cost(self._vertices[index + 1])
        self._vertex_sum, self._order = edges, self._costs.argsort()

    def run_to_convergence(self) -> None:
        """Iterate until the simplex has collapsed, or the problem raises `StopSolver`."""
        while not self._has_collapsed():
            self._run_iteration()
            self._order = self._order[self._costs[self._order].argsort()]
            self._problem.finish_iteration(self._vertices[self._order[0]])

    def _has_collapsed(self) -> bool:
        best = self._vertices[self._order[0]]
        return all(
            is_within_limit(self._vertices[index] - best, _MIN_SIZE) for index in self._order[:0:-1]
        )

    def _compute_centroid(self) -> Array:
        """Return the mean of all vertices but the worst."""
        n = len(self._order) - 1
        if n <= _MAX_EXACT_CENTROID_DIMENSION:
            return np.asarray(np.add.reduce(self._vertices[self._order[:-1]]) / n)
        return np.asarray((self._vertex_sum - self._vertices[self._order[-1]]) / n)

    def _run_iteration(self) -> None:
        best, second_worst, worst = self._order[[0, -2, -1]]
        centroid, costs = self._compute_centroid(), self._costs

        def evaluate_step(length: float) -> tuple[Array, float]:
            return self._evaluate_vertex((1 + length) * centroid - length * self._vertices[worst])

        vertex, cost = evaluate_step(1.0)
        if cost < costs[best]:
            expanded, expanded_cost = evaluate_step(self._expansion)
            if expanded_cost < cost:
                vertex, cost = expanded, expanded_cost
        elif cost >= costs[second_worst]:
            reflected_cost, is_outside = cost, cost < costs[worst]
            vertex, cost = evaluate_step(self._contraction if is_outside else -self._contraction)
            if not (cost <= reflected_cost if is_outside else cost < costs[worst]):
                self._shrink_vertices()
                return
        self._replace_vertex(worst, vertex, cost)

    def _shrink_vertices(self) -> None:
        best = self._vertices[self._order[0]]
        for index in self._order[1:]:
            shrunk = best + self._shrinkage * (self._vertices[index] - best)
            self._replace_vertex(index, *self._evaluate_vertex(shrunk))

    def _evaluate_vertex(self, vertex: Array) -> tuple[Array, float]:
        vertex = clip_values(vertex, self._problem.low, self._problem.high)
        return vertex, self._problem.evaluate_unscaled_cost(vertex)

    def _replace_vertex(self, index: int, vertex: Array, cost: float) -> None:
        self._vertex_sum += vertex - self._vertices[index]
        self._vertices[index], self._costs[index] = vertex, cost
