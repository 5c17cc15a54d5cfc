"""Probes for equivalent solutions: at the same local optimum, or equal up to a relabelling."""

from collections import Counter

import attrs
import numpy as np

from rofw.analysis.landscape.interactions import can_vary_independently
from rofw.analysis.landscape.measures import SAME_POINT_RADIUS, mask_nonfinite, normalize_rows
from rofw.engine.protocol.algorithm import Requests
from rofw.engine.protocol.populations import ConstraintRequest
from rofw.engine.protocol.run import Run
from rofw.model.spaces.space import Space
from rofw.model.spaces.subset import Subset
from rofw.utils.containers import Array

# Dense near the worse end, where the barrier around a true optimum begins.
_PATH_FRACTIONS = np.array([0.004, 0.015, 0.04, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])
_MAX_LABELS = 256


class OptimumClusters:
    """Clusters the end points of hill climbs by local optimum.

    An end point merges with the nearest better one if they coincide or, once this probe has run, if
    no point between them is worse (the hill-valley test of Ursem, 1999). A plateau therefore counts
    as one optimum.
    """

    def __init__(self, space: Space, end_points: Array, costs: Array, tolerance: float) -> None:
        from scipy.spatial.distance import cdist

        order = np.argsort(costs, kind="stable")
        self._end_points, self._tolerance = end_points[order], tolerance
        if space.is_permutation:  # one tour has many permutations, which share a cost
            rounded = np.array([[float(f"{cost:.11g}")] for cost in costs[order]])
            distances = 1.0 * (rounded != rounded.T)
        elif space.box:
            points = normalize_rows(space.box, self._end_points)
            distances = cdist(points, points, "chebyshev")
        else:
            distances = cdist(self._end_points, self._end_points, "hamming")
        distances[np.triu_indices(len(end_points))] = np.inf
        self._nearest = distances.argmin(axis=1)
        self._is_merged = distances.min(axis=1) <= (SAME_POINT_RADIUS if space.box else 0)

    def __call__(self, run: Run) -> Requests:
        if not can_vary_independently(run.space):
            return
        for index in np.flatnonzero(~self._is_merged)[1:]:  # the best has no better one to join
            costs = yield _make_path(
                run.space, self._end_points[index], self._end_points[self._nearest[index]]
            )
            self._is_merged[index] = (costs <= costs[0] + self._tolerance).all()

    def count_visits(self) -> list[int]:
        """Return the number of climbs that ended at each optimum."""
        roots = list(range(len(self._end_points)))
        for index in np.flatnonzero(self._is_merged):
            roots[index] = roots[self._nearest[index]]
        return list(Counter(roots).values())


def _make_path(space: Space, start: Array, end: Array) -> Array:
    """Return `start`, and points between it and `end`."""
    fractions = np.append(0, _PATH_FRACTIONS)[:, np.newaxis]
    if box := space.box:
        return np.asarray((start + fractions * (end - start)).clip(box.low, box.high))
    ranks = (start != end).cumsum()
    return np.where(ranks <= np.unique(np.ceil(fractions * ranks[-1]))[:, np.newaxis], end, start)


def count_labels(space: Space) -> int:
    """Return the number of values that can be permuted in all variables alike, or else 0."""
    domains = space.domains
    if not (domains and domains.stores_indices):
        return 0
    if isinstance(space, Subset):
        return 2 if 2 * space.k == space.n else 0
    size = int(domains.sizes.max())
    return size if 1 < domains.sizes.min() == size <= _MAX_LABELS else 0


@attrs.define
class RelabellingProbe:
    """Evaluates `solutions` with their labels permuted, which for bits is the complement.

    `is_symmetric` is set if no cost or violation changed, as in max-cut or graph colouring.
    `feasible` holds the cost and the solution of each feasible candidate.
    """

    solutions: Array
    label_count: int
    tolerance: float
    is_symmetric: bool = False
    feasible: list[tuple[float, Array]] = attrs.field(factory=list)

    def __call__(self, run: Run) -> Requests:
        x = self.solutions.astype(np.int64)
        # A rotation and one transposition generate all permutations.
        rows = np.vstack([x, (x + 1) % self.label_count, np.where(x < 2, 1 - x, x)])
        rows = rows.astype(run.space.dtype)
        costs, constraint_values = yield ConstraintRequest(rows)
        costs, violations = mask_nonfinite(costs), np.maximum(constraint_values, 0).sum(axis=1)
        is_feasible = (violations <= 0) & ~np.isnan(costs)
        self.feasible = list(zip(costs[is_feasible].tolist(), rows[is_feasible], strict=True))
        costs, violations = costs.reshape(3, -1), violations.reshape(3, -1)
        self.is_symmetric = np.allclose(violations, violations[0]) and np.allclose(
            costs, costs[0], rtol=0, atol=self.tolerance, equal_nan=True
        )
