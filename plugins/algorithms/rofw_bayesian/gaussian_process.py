"""A Gaussian process with a Matérn 5/2 covariance, and a length scale for each variable (ARD).

See Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), chapters 2 and 5.
"""

import math

import numpy as np

import rofw
from rofw import Array

_ROOT5 = math.sqrt(5)
# An inactive variable counts as the middle of its range, plus this squared distance from any active
# value.
_INACTIVE_SQUARED_DISTANCE = 0.05
_MAX_FIT_EVALUATIONS = 25


def compute_squared_differences(first: Array, second: Array, is_choice: Array) -> Array:
    """Return squared differences, indexed by variable, point of `first` and point of `second`.

    Unequal categorical values (`is_choice`) get 0.5. NaN denotes an inactive variable.
    """
    a, b = first.T[:, :, np.newaxis], second.T[:, np.newaxis]
    squared_differences = (np.nan_to_num(a, nan=0.5) - np.nan_to_num(b, nan=0.5)) ** 2
    squared_differences[is_choice] = np.sign(squared_differences[is_choice]) * 0.5
    for i in np.flatnonzero(np.isnan(first).any(axis=0) | np.isnan(second).any(axis=0)):
        squared_differences[i] += _INACTIVE_SQUARED_DISTANCE * (np.isnan(a[i]) != np.isnan(b[i]))
    return np.asarray(squared_differences)


def sum_squared_differences(first: Array, second: Array, is_choice: Array, weights: Array) -> Array:
    """Return the weighted sum of `compute_squared_differences` over the variables.

    Numeric variables that are always active use the faster `cdist`.
    """
    is_non_numeric = is_choice | np.isnan(first).any(axis=0) | np.isnan(second).any(axis=0)
    scaled = (
        points[:, ~is_non_numeric] * np.sqrt(weights[~is_non_numeric]) for points in (first, second)
    )
    total = rofw.late_import("scipy.spatial.distance").cdist(*scaled, "sqeuclidean")
    if is_non_numeric.any():
        squared_differences = compute_squared_differences(
            first[:, is_non_numeric], second[:, is_non_numeric], is_choice[is_non_numeric]
        )
        total += np.tensordot(weights[is_non_numeric], squared_differences, 1)
    return np.asarray(total)


def _compute_matern(distances: Array) -> tuple[Array, Array]:
    """Return the Matérn 5/2 correlation, and -2 times its derivative by the squared distance."""
    r = _ROOT5 * distances
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay


class GaussianProcess:
    """`log_hyperparameters` holds the logs of the length scales, signal and noise variances."""

    def __init__(self, is_choice: Array, noisy: bool) -> None:
        self._is_choice, n = is_choice, len(is_choice)
        self._linalg = rofw.late_import("scipy.linalg")
        # The prior length scale grows as sqrt(n) (Hvarfner, Hellsten and Nardi, 2024).
        log_length_scale = math.log(0.35 * math.sqrt(n))
        self._prior_mean = np.array(
            [*[log_length_scale] * n, 0.0, math.log(0.1 if noisy else 0.01)]
        )
        self._prior_sd = np.array([*[1.2] * n, 1.5, 3.0])
        self.log_hyperparameters = self._prior_mean.copy()

    @property
    def length_scales(self) -> Array:
        return np.asarray(np.exp(self.log_hyperparameters[:-2]))

    def _solve_by_cholesky(self, covariance: Array, values: Array) -> tuple[Array, Array]:
        """Return the lower Cholesky factor of `covariance`, and `inv(covariance) @ values`."""
        factor = self._linalg.cholesky(covariance, lower=True, check_finite=False)
        return factor, self._linalg.cho_solve((factor, True), values, check_finite=False)

    def _compute_negative_log_posterior(
        self, log_hyperparameters: Array, squared_differences: Array, values: Array
    ) -> tuple[float, Array]:
        """Return the negative log posterior of `log_hyperparameters`, and its gradient."""
        weights, (signal, noise) = (
            np.exp(-2 * log_hyperparameters[:-2]),
            np.exp(log_hyperparameters[-2:]),
        )
        correlation, derivative = _compute_matern(
            np.sqrt(np.tensordot(weights, squared_differences, 1))
        )
        # The constant 1 in the covariance models an unknown mean.
        factor, alpha = self._solve_by_cholesky(
            signal * correlation + 1 + noise * np.eye(len(values)), values
        )
        inverse = np.tril(self._linalg.lapack.dpotri(factor, lower=True)[0])
        covariance_gradient = inverse + np.tril(inverse, -1).T - np.outer(alpha, alpha)
        length_scale_gradient = (
            weights
            * signal
            * np.tensordot(squared_differences, covariance_gradient * derivative, 2)
        )
        gradient = (
            np.r_[
                length_scale_gradient,
                signal * (covariance_gradient * correlation).sum(),
                noise * covariance_gradient.trace(),
            ]
            / 2
        )
        prior_z_scores = (log_hyperparameters - self._prior_mean) / self._prior_sd
        negative_log_posterior = (values @ alpha + prior_z_scores @ prior_z_scores) / 2 + np.log(
            factor.diagonal()
        ).sum()
        return negative_log_posterior, gradient + prior_z_scores / self._prior_sd

    def fit(self, points: Array, values: Array) -> None:
        """Set the hyperparameters to their MAP estimate, given standardized `values`."""
        squared_differences = compute_squared_differences(points, points, self._is_choice)
        n = len(self._is_choice)
        result = rofw.late_import("scipy.optimize").minimize(
            self._compute_negative_log_posterior,
            self.log_hyperparameters,
            (squared_differences, values),
            method="L-BFGS-B",
            jac=True,
            bounds=[*[(-4.5, 4.0)] * n, (-4.0, 6.0), (-13.0, 1.0)],
            options={"maxfun": _MAX_FIT_EVALUATIONS, "ftol": 1e-3},
        )
        self.log_hyperparameters = result.x

    def compute_distances(self, first: Array, second: Array) -> Array:
        """Return the distances from each of `first` to each of `second`, in length scales."""
        return np.asarray(
            np.sqrt(sum_squared_differences(first, second, self._is_choice, self.length_scales**-2))
        )

    def _compute_covariance(self, first: Array, second: Array) -> Array:
        return np.asarray(
            math.exp(self.log_hyperparameters[-2])
            * _compute_matern(self.compute_distances(first, second))[0]
            + 1
        )

    def set_observations(self, points: Array, values: Array) -> None:
        """Condition the process on `values` at `points`, keeping the hyperparameters."""
        noise = math.exp(self.log_hyperparameters[-1]) * np.eye(len(values))
        self._points = points
        self._cholesky_factor, self._alpha = self._solve_by_cholesky(
            self._compute_covariance(points, points) + noise, values
        )

    def predict(self, points: Array) -> tuple[Array, Array]:
        """Return the posterior mean and standard deviation of the noise-free value at `points`."""
        cross_covariance = self._compute_covariance(self._points, points)
        whitened = self._linalg.solve_triangular(
            self._cholesky_factor, cross_covariance, lower=True, check_finite=False
        )
        variance = math.exp(self.log_hyperparameters[-2]) + 1 - (whitened * whitened).sum(axis=0)
        return self._alpha @ cross_covariance, np.sqrt(np.maximum(variance, 1e-12))
