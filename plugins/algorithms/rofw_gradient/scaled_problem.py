"""The problem as presented to a solver: free variables only, scaled, with the start at 0."""

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_gradient.method import ConvergenceMonitor
from rofw_gradient.objective import (
    DifferentiableObjective,
    RequestGenerator,
    compute_norm,
    is_within_limit,
    validate_derivative,
)
from rofw_gradient.threads import RequestRunner

_POINT_CACHE_SIZE = 4  # solvers request a value and its derivatives separately


class StopSolver(Exception):  # noqa: N818  # control flow, not an error
    """Ends a solver call. The solver may then be restarted from the best point."""


@attrs.define(eq=False)
class CachedPoint:
    x: Array
    cost: float
    gradient: Array | None = None


def get_cached_gradient(
    objective: DifferentiableObjective, point: CachedPoint
) -> RequestGenerator[Array]:
    """Return the gradient at `point`, computing it at most once. It is 0 at an infinite cost."""
    if point.gradient is None:
        if point.cost >= rofw.WORST:
            return np.zeros(len(point.x))
        point.gradient = yield from objective.compute_gradient(point.x, point.cost)
    return point.gradient


class ScaledProblem:
    """The callbacks of one solver call, in scaled coordinates `u`. They run in the solver's thread.

    A point outside the bounds is clipped. Costs are divided by the initial gradient norm, so that
    the solver's first step and its thresholds do not depend on the objective's units.
    """

    call: RequestRunner

    def __init__(
        self,
        objective: DifferentiableObjective,
        start: CachedPoint,
        free: Array,
        variable_scales: Array,
        progress: ConvergenceMonitor,
    ) -> None:
        self.objective, self.start, self.best, self.free = objective, start, start, free
        self.variable_scales = variable_scales[free]
        self.origin = np.zeros(int(free.sum()))
        self._progress = progress
        self.low = (objective.space.low - start.x)[free] / self.variable_scales
        self.high = (objective.space.high - start.x)[free] / self.variable_scales
        self.cost_scale = (
            1.0
            if start.gradient is None
            else compute_norm(start.gradient[free] * self.variable_scales)
        )
        self._free_start_and_bounds = (
            start.x[free],
            objective.space.low[free],
            objective.space.high[free],
        )
        self._points, self._latest = {start.x.tobytes(): start}, (b"", start)
        self._new_iteration = True
        self._computes_gradient_eagerly = start.gradient is not None and objective.is_analytic

    def to_solution(self, u: Array) -> Array:
        """Return the solution at `u`, within the bounds. Raise `StopSolver` if `u` has diverged."""
        if not is_within_limit(u, 1e60):  # also true for NaN, after a numerical breakdown
            raise StopSolver
        start, low, high = self._free_start_and_bounds
        moved = start + u * self.variable_scales
        np.putmask(moved, u <= self.low, low)
        np.putmask(moved, u >= self.high, high)
        x = self.start.x.copy()
        x[self.free] = moved
        return self.objective.clip_to_bounds(x)

    def request_point(self, x: Array) -> RequestGenerator[CachedPoint]:
        """Request the cost of `x`, and update `best`."""
        new_iteration, self._new_iteration = self._new_iteration, False
        point = CachedPoint(x, (yield from self.objective.evaluate_cost(x, new_iteration)))
        if point.cost < self.best.cost:
            self.best = point
        # Compute it now, while the problem may still cache intermediate results for `x`.
        if self._computes_gradient_eagerly:
            yield from get_cached_gradient(self.objective, point)
        return point

    def evaluate_point(self, u: Array) -> CachedPoint:
        """Return the point at `u` from the LRU cache, or else evaluate it."""
        if (scaled_key := u.tobytes()) == self._latest[0]:
            return self._latest[1]
        x = self.to_solution(u)
        key = x.tobytes()
        point = self._points.pop(key, None) or self.call(self.request_point(x))
        self._points[key], self._latest = point, (scaled_key, point)
        if len(self._points) > _POINT_CACHE_SIZE:
            del self._points[next(iter(self._points))]
        return point

    def evaluate_unscaled_cost(self, u: Array) -> float:
        return self.evaluate_point(u).cost

    def evaluate_cost(self, u: Array) -> float:
        cost = self.evaluate_point(u).cost
        # A line search interpolates, so replace an infinite cost with one just above the start's.
        return (cost if cost < rofw.WORST else self.start.cost + self.cost_scale) / self.cost_scale

    def _compute_scaled_gradient(self, point: CachedPoint) -> Array:
        cached = point.gradient
        gradient = (
            self.call(get_cached_gradient(self.objective, point)) if cached is None else cached
        )
        return np.asarray(gradient[self.free] * self.variable_scales / self.cost_scale)

    def evaluate_gradient(self, u: Array) -> Array:
        return np.asarray(
            self._compute_scaled_gradient(self.evaluate_point(u))
            * ((self.low <= u) & (u <= self.high))
        )

    def evaluate_hessian(self, u: Array) -> Array:
        point = self.evaluate_point(u)
        if point.cost >= rofw.WORST:
            return np.eye(len(u))
        matrix = self.call(self._request_hessian(point.x))[np.ix_(self.free, self.free)]
        return np.asarray(
            matrix * np.outer(self.variable_scales, self.variable_scales) / self.cost_scale
        )

    def _request_hessian(self, x: Array) -> RequestGenerator[Array]:
        problem = self.objective.problem
        assert problem.hessian
        yield from ()  # like the gradient, it is not counted as an evaluation
        return problem.sign * validate_derivative(
            "hessian", problem.hessian(x.copy()), 2 * x.shape, x
        )

    def evaluate_hessian_product(self, u: Array, direction: Array) -> Array:
        """Return the Hessian at `u` times `direction`, by a finite difference of gradients.

        The step is longer if the gradients are themselves finite differences.
        """
        point = self.evaluate_point(u)
        relative_length = np.abs(
            direction * self.variable_scales / self.objective.get_magnitudes(point.x)[self.free]
        ).max()
        if not relative_length:
            return np.zeros(len(u))
        if self.objective.coarse_step:
            step = self.objective.coarse_step**0.5 / relative_length
        else:
            step = (1e-6 if self.objective.is_analytic else 1e-4) / relative_length
        forward_probe = u + step * direction
        if ((forward_probe < self.low) | (forward_probe > self.high)).any():
            step = -step
        probe = self.call(self.request_point(self.to_solution(u + step * direction)))
        return np.asarray(
            (self._compute_scaled_gradient(probe) - self._compute_scaled_gradient(point)) / step
        )

    def finish_iteration(self, u: Array) -> None:
        """Raise `StopSolver` if the search has stalled, or `u` is outside the bounds."""
        self._new_iteration = True
        # After a bound is crossed, the next solver call omits the variables that it pins.
        is_outside = np.count_nonzero((u < self.low) | (u > self.high))
        if self._progress.check_stall(self.best.cost) or is_outside:
            raise StopSolver
