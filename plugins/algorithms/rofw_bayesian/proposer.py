"""The initial design, and the maximization of the acquisition function."""

import numpy as np

import rofw
from rofw import Array
from rofw_bayesian.deadline import Deadline
from rofw_bayesian.features import UnitCube
from rofw_bayesian.surrogate import Surrogate

_RANDOM_POINTS, _LOCAL_POINTS = 200, 120
_REFINEMENT_RADII = (0.15, 0.05, 0.015)  # for the rounds that refine the best candidates
_CENTRE_COUNT = 4
_AUGMENTATION_WEIGHT = 0.05
_MAX_SAMPLING_ATTEMPTS = 30


class Proposer:
    """Stores the observations, and proposes the points to evaluate next."""

    def __init__(self, run: rofw.Run) -> None:
        assert run.space.box
        self._cube = UnitCube(run.space.box)
        self._generator, self._n = run.generator(), run.space.n
        self._noisy = run.problem.noisy
        self._surrogate = Surrogate(self._cube.is_choice, self._noisy)
        self._vectors = np.zeros((0, self._n))
        self._costs = np.zeros((0, len(run.problem.objective_senses) or 1))
        self._constraint_values, self._seen = np.zeros((0, 0)), set[bytes]()

    def add_observations(self, vectors: Array, result: rofw.ConstraintResult) -> None:
        self._vectors = np.vstack([self._vectors, vectors])
        self._costs = np.vstack([self._costs, result.costs.reshape(len(vectors), -1)])
        parts = self._constraint_values, result.constraint_values
        width = max(part.shape[1] for part in parts)
        self._constraint_values = np.vstack(
            [np.pad(a, ((0, 0), (0, width - a.shape[1]))) for a in parts]
        )
        self._seen.update(row.tobytes() for row in self._cube.to_features(vectors) + 0.0)

    def _take_first_unseen(self, vectors: Array) -> Array | None:
        """Return the first unseen row of `vectors` and mark it as seen, or return None.

        On a noisy problem, every row counts as unseen.
        """
        for vector, row in zip(vectors, self._cube.to_features(vectors) + 0.0, strict=True):
            if self._noisy or row.tobytes() not in self._seen:
                self._seen.add(row.tobytes())
                return np.asarray(vector)
        return None

    def _sample_unseen(self) -> Array | None:
        """Return a random unseen vector, or None if sampling finds none."""
        count = _RANDOM_POINTS + len(self._seen)
        attempts = (
            self._take_first_unseen(self._cube.to_vectors(self._generator.random((count, self._n))))
            for _ in range(_MAX_SAMPLING_ATTEMPTS)
        )
        return next((vector for vector in attempts if vector is not None), None)

    def sample_initial_design(self, count: int, start: Array | None) -> Array:
        """Return `start`, then a Latin hypercube. Existing observations count toward `count`."""
        count = max(count - len(self._costs) - (start is not None), 1)
        strata = self._generator.permuted(np.tile(np.arange(count), (self._n, 1)), axis=1).T
        vectors = self._cube.to_vectors((strata + self._generator.random(strata.shape)) / count)
        candidates = vectors if start is None else np.vstack([start, vectors])
        unseen = [self._take_first_unseen(vector[np.newaxis]) for vector in candidates]
        rows = [vector for vector in unseen if vector is not None]
        return np.array(rows) if rows else self.propose_batch(1)

    def propose_batch(
        self, count: int, pending: Array | None = None, deadline: Deadline | None = None
    ) -> Array:
        """Return up to `count` new vectors, and none only if every solution has been evaluated."""
        features, rows = self._cube.to_features(self._vectors), np.zeros((0, self._n))
        rows = rows if pending is None else pending
        pending_count = len(rows)
        for _ in range(count):
            order = self._surrogate.update_models(
                features,
                self._compute_scalarized_costs(),
                self._constraint_values,
                self._cube.to_features(rows),
            )
            vector = self._take_first_unseen(
                self._rank_candidates(self._cube.to_points(self._vectors[order[:_CENTRE_COUNT]]))
            )
            if vector is None and (vector := self._sample_unseen()) is None:
                break
            rows = np.vstack([rows, vector])
            if deadline and not deadline.has_time_for_proposal(len(rows) - pending_count):
                break
        return rows[pending_count:]

    def _compute_scalarized_costs(self) -> Array:
        """Return one cost per observation.

        Multiple objectives are combined by the augmented Chebyshev function, with new random
        weights in each call, as in ParEGO (Knowles, 2006).
        """
        costs, is_finite = self._costs, np.abs(self._costs).max(axis=1) < rofw.WORST
        if costs.shape[1] == 1 or not is_finite.any():
            return np.asarray(costs.max(axis=1))
        feasible = is_finite & (self._constraint_values <= 0).all(axis=1)
        front = rofw.late_import("moocore").filter_dominated(
            costs[feasible if feasible.any() else is_finite]
        )
        ideal_point = front.min(axis=0)
        # Scale by the Pareto front's range, plus a term from all points that keeps it above 0.
        objective_scales = np.ptp(front, axis=0) + 0.1 * np.median(
            np.abs(costs[is_finite] - ideal_point), axis=0
        )
        weights = self._generator.dirichlet(np.ones(costs.shape[1])) / np.where(
            objective_scales, objective_scales, 1.0
        )
        weighted = (np.where(is_finite[:, np.newaxis], costs, ideal_point) - ideal_point) * weights
        return np.where(
            is_finite,
            weighted.max(axis=1) + _AUGMENTATION_WEIGHT * weighted.sum(axis=1),
            rofw.WORST,
        )

    def _rank_candidates(self, centres: Array) -> Array:
        """Return candidate vectors by descending acquisition value.

        They are uniform samples, samples near `centres`, and local refinements of the best of
        those.
        """
        points = np.vstack(
            [
                self._generator.random((_RANDOM_POINTS, self._n)),
                *(self._sample_near(centres, radius) for radius in _REFINEMENT_RADII[:2]),
            ]
        )
        acquisition = self._evaluate_acquisition(points)
        for radius in _REFINEMENT_RADII:
            refined = self._sample_near(points[acquisition.argsort()[-_CENTRE_COUNT:]], radius)
            points = np.vstack([points, refined])
            acquisition = np.r_[acquisition, self._evaluate_acquisition(refined)]
        return self._cube.to_vectors(points[(-acquisition).argsort(kind="stable")])

    def _evaluate_acquisition(self, points: Array) -> Array:
        return self._surrogate.compute_acquisition(
            self._cube.to_features(self._cube.to_vectors(points))
        )

    def _sample_near(self, centres: Array, radius: float) -> Array:
        """Return copies of `centres` with a few variables perturbed. Categoricals are resampled."""
        generator, shape = self._generator, (_LOCAL_POINTS, self._n)
        points = centres[generator.integers(len(centres), size=shape[0])]
        step_sizes = radius * np.exp(generator.normal(size=(shape[0], 1)))
        moved = np.where(
            self._cube.is_choice,
            generator.random(shape),
            points + step_sizes * generator.normal(size=shape),
        )
        mutation_probabilities = np.where(
            self._cube.is_choice,
            1 / (self._n + 1),
            generator.uniform(0.2, 1, (shape[0], 1)) * min(1, 12 / self._n),
        )
        return np.asarray(
            np.where(generator.random(shape) < mutation_probabilities, moved, points).clip(0, 1)
        )
