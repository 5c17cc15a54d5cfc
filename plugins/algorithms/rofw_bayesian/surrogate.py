"""The surrogate models, and the acquisition function: constrained expected improvement."""

import math

import numpy as np

import rofw
from rofw import Array
from rofw_bayesian.gaussian_process import GaussianProcess, sum_squared_differences

_MAX_MODEL_POINTS = 200  # fitting takes cubic time in this count
_MAX_CONSTRAINT_MODELS = 4  # with more, one model fits their maximum
# Beyond this count of observations, refit only when it has grown by this factor.
_ALWAYS_REFIT_COUNT, _REFIT_GROWTH = 40, 1.12
# The threshold is a fraction of the distance from a successful point to a failed one. See
# `_compute_failure_penalty`.
_FAILURE_PROXIMITY_THRESHOLD, _FAILURE_PENALTY = 0.2, 1.2
# The ratio is relative to the distance to the nearest evaluated point. See
# `_compute_crowding_penalty`.
_CROWDING_DISTANCE_RATIO, _CROWDING_PENALTY = 0.3, 3.0
_UNOBSERVED_CHOICE_SD = 2.0  # extra uncertainty for an unobserved categorical value
_EXPLORATION_BONUS = 1e-4  # minimum expected improvement at distance 1 from all points
_CLIPPING_QUANTILE = 0.6  # costs above this quantile are modelled as equal


def transform_costs(costs: Array) -> Array:
    """Return `costs` log-warped, clipped and standardized, so that outliers do not dominate."""
    excess = costs - costs.min()
    scale = np.median(excess) or np.min(excess[excess > 0], initial=np.inf)
    values = np.log1p(np.minimum(excess, 1e3 * scale) / scale)
    values = np.minimum(values, np.quantile(values, _CLIPPING_QUANTILE) or np.inf)
    return np.asarray((values - values.mean()) / (values.std() or 1.0))


def _compute_log_expected_improvement(mean: Array, sd: Array, best: float) -> Array:
    """Return the log of the expected improvement over `best`, which avoids underflow to 0."""
    z = np.maximum((best - mean) / sd, -1e4)
    clipped_z = np.maximum(z, -6)
    standard_improvement = clipped_z * rofw.late_import("scipy.special").ndtr(clipped_z) + np.exp(
        -clipped_z * clipped_z / 2
    ) / math.sqrt(2 * math.pi)
    return np.asarray(np.log(sd * standard_improvement) - (z * z - clipped_z * clipped_z) / 2)


class Surrogate:
    """Models of the cost, of the constraints, and of where evaluations fail."""

    def __init__(self, is_choice: Array, noisy: bool) -> None:
        self._is_choice, self._noisy, self._count_at_last_fit = is_choice, noisy, 0
        self.cost_model = GaussianProcess(is_choice, noisy)
        self._constraint_models: list[GaussianProcess] = []
        self._constraint_model_cache: dict[int, GaussianProcess] = {}
        # Its length scales identify the variables that cause failures.
        self._failure_model = GaussianProcess(is_choice, noisy)

    def update_models(
        self, features: Array, costs: Array, constraint_values: Array, pending: Array
    ) -> Array:
        """Condition the models on the observations, and return row indices, best first.

        `pending` holds the features of points that have been proposed but not evaluated.
        """
        failed = np.abs(costs) >= rofw.WORST
        constraint_values = np.where(
            failed[:, np.newaxis], 0.0, constraint_values.clip(-1e100, 1e100)
        )
        magnitudes = np.median(np.abs(constraint_values), axis=0)
        scaled_constraints = np.arcsinh(
            constraint_values
            / np.where(
                magnitudes, magnitudes, np.abs(constraint_values).max(axis=0, initial=1e-300)
            )
        )
        scaled_constraints = scaled_constraints[:, (constraint_values > 0).any(axis=0)]
        if scaled_constraints.shape[1] > _MAX_CONSTRAINT_MODELS:
            scaled_constraints = scaled_constraints.max(axis=1, keepdims=True)
        violations = np.maximum(scaled_constraints, 0).sum(axis=1)
        order = np.lexsort([costs, violations, failed])
        training_rows = self._select_training_rows(features, order)
        count = len(costs)
        should_refit = (
            count >= _REFIT_GROWTH * self._count_at_last_fit
            or self._count_at_last_fit < count <= _ALWAYS_REFIT_COUNT
        )
        self._count_at_last_fit = len(costs) if should_refit else self._count_at_last_fit

        rows = training_rows[~failed[training_rows]]
        self._observed = features[rows]
        self._failed = features[training_rows[failed[training_rows]]]
        self._pending, self._incumbent_cost, self._constraint_models = pending, None, []
        if should_refit and failed.any():
            self._failure_model.fit(
                features[training_rows], np.where(failed[training_rows], 1.0, -1.0)
            )
        for index, column in enumerate(scaled_constraints.T):
            is_new = index not in self._constraint_model_cache
            model = self._constraint_model_cache.setdefault(
                index, GaussianProcess(self._is_choice, self._noisy)
            )
            if should_refit or is_new:
                model.fit(self._observed, column[rows])
            model.set_observations(self._observed, column[rows])
            self._constraint_models.append(model)

        if (violations[rows] == 0).any():
            points, values = self._observed, transform_costs(costs[rows])
            if should_refit:
                self.cost_model.fit(points, values)
            self.cost_model.set_observations(points, values)
            estimated_costs = self.cost_model.predict(points)[0] if self._noisy else values
            self._incumbent_cost = float(estimated_costs[violations[rows] == 0].min())
            order = rows[np.lexsort([estimated_costs, violations[rows]])]
            # Kriging believer: impute costs no better than the incumbent, to spread the proposals.
            if len(pending):
                imputed_costs = np.maximum(
                    self.cost_model.predict(pending)[0], self._incumbent_cost
                )
                self.cost_model.set_observations(
                    np.vstack([points, pending]), np.r_[values, imputed_costs]
                )
        return order

    def _select_training_rows(self, features: Array, order: Array) -> Array:
        """Return all rows, or if too many, those nearest the best and a regular sample."""
        if len(order) <= _MAX_MODEL_POINTS:
            return np.arange(len(order))
        by_distance = self.cost_model.compute_distances(features, features[order[:1]])[
            :, 0
        ].argsort(kind="stable")
        half = _MAX_MODEL_POINTS // 2
        distant_ranks = np.linspace(half, len(by_distance) - 1, half).astype(int)
        return np.sort(np.r_[by_distance[:half], by_distance[distant_ranks]])

    def compute_acquisition(self, features: Array) -> Array:
        """Return the log of expected improvement times probability of feasibility, less penalties.

        Until a feasible point has been observed, the expected improvement is omitted.
        """
        acquisition = np.zeros(len(features))
        if self._incumbent_cost is not None:
            acquisition += self._compute_log_improvement(features, self._incumbent_cost)
        for model in self._constraint_models:
            mean, sd = model.predict(features)
            acquisition += rofw.late_import("scipy.special").log_ndtr(-mean / sd)
        if len(self._failed) and len(self._observed):
            acquisition -= self._compute_failure_penalty(features)
        if len(self._pending):
            acquisition -= self._compute_crowding_penalty(features)
        return acquisition

    def _compute_log_improvement(self, features: Array, best: float) -> Array:
        """Return the log of the expected improvement plus a bonus for distance from all points.

        The bonus explores the largest gap when an overconfident model expects no improvement.
        """
        mean, sd = self.cost_model.predict(features)
        sd = np.hypot(sd, _UNOBSERVED_CHOICE_SD * self._has_unobserved_choice(features))
        points = np.vstack([self._observed, self._failed, self._pending])
        uniform_weights = np.full(n := len(self._is_choice), 1 / n)
        squared_distances = sum_squared_differences(
            features, points, self._is_choice, uniform_weights
        ).min(axis=1)
        log_bonus = np.log(_EXPLORATION_BONUS * squared_distances + 1e-300)
        return np.asarray(
            np.logaddexp(_compute_log_expected_improvement(mean, sd, best), log_bonus)
        )

    def _has_unobserved_choice(self, features: Array) -> Array:
        """Return which rows have a categorical value that has not been observed.

        The model would predict such a value to be like the others, with too little uncertainty.
        """
        is_unobserved = np.zeros(len(features), bool)
        for column, observed in zip(
            features.T[self._is_choice], self._observed.T[self._is_choice], strict=True
        ):
            is_unobserved |= ~np.isin(column, observed) & ~np.isnan(column)
        return is_unobserved

    def _compute_failure_penalty(self, features: Array) -> Array:
        """Return a penalty that is quadratic in the number of failed evaluations near each row.

        Each failure is weighted by its proximity, relative to the nearest successful point. One or
        two may be transient, such as a hang, so the search returns there once little improvement is
        expected elsewhere. Repeated failures soon outweigh any improvement. A smooth model of the
        failure probability would not suffice, because it stays uncertain between its points.
        """
        to_success = self._failure_model.compute_distances(features, self._observed).min(
            axis=1, keepdims=True
        )
        to_failures = self._failure_model.compute_distances(features, self._failed)
        proximity = to_success / (to_success + to_failures + 1e-300)
        count = np.maximum(proximity - _FAILURE_PROXIMITY_THRESHOLD, 0).sum(axis=1) / (
            1 - _FAILURE_PROXIMITY_THRESHOLD
        )
        return np.asarray(_FAILURE_PENALTY * count**2)

    def _compute_crowding_penalty(self, features: Array) -> Array:
        """Return a penalty for rows much nearer to a pending point than to any evaluated one.

        Without it, all workers would get the same point when the model is confident of a gradient,
        or when nothing is feasible yet.
        """
        to_pending, to_known = (
            self.cost_model.compute_distances(features, points).min(axis=1) + 1e-100
            for points in (self._pending, np.vstack([self._observed, self._failed]))
        )
        return np.asarray(
            _CROWDING_PENALTY
            * np.maximum(np.log(_CROWDING_DISTANCE_RATIO * to_known / to_pending), 0)
        )
