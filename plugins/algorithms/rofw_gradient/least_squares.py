"""Levenberg-Marquardt, in Moré's trust-region form, which SciPy extends to bounds."""

import functools
from typing import Any

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.objective import (
    DifferentiableObjective,
    EvaluatedPoint,
    RequestGenerator,
    compute_norm,
    validate_derivative,
)
from rofw_gradient.scaled_problem import ScaledProblem, StopSolver
from rofw_gradient.solvers import UNLIMITED, RestartingSolver

_JACOBIAN_LABEL, _BYTES_PER_ENTRY = "the Jacobian and its factors", 40


def _evaluate_residuals(
    objective: DifferentiableObjective, x: Array, count: int | None = None
) -> RequestGenerator[Array]:
    """Return the validated residuals at `x`, whose evaluation has already been counted."""
    assert objective.problem.residuals
    yield from ()
    values = objective.problem.residuals(objective.space.shown(x))
    return validate_derivative("residuals", values, (count or max(1, np.size(values)),), x)


def _evaluate_with_residuals(
    objective: DifferentiableObjective, count: int, rows: Array
) -> RequestGenerator[Array]:
    """Return each row's cost and, where that is finite, its `count` residuals."""
    outputs = np.zeros((len(rows), 1 + count))
    outputs[:, 0] = yield from objective.evaluate_rows(rows)
    for index in np.flatnonzero(outputs[:, 0] < rofw.WORST):
        outputs[index, 1:] = yield from _evaluate_residuals(objective, rows[index], count)
    return outputs


def _evaluate_jacobian(
    objective: DifferentiableObjective, x: Array, cost: float, residuals: Array
) -> RequestGenerator[Array]:
    """Return the Jacobian of `residuals` at `x`: the problem's own, or by finite differences."""
    if objective.problem.jacobian:
        return validate_derivative(
            "jacobian", objective.problem.jacobian(x.copy()), (len(residuals), len(x)), x
        )
    evaluate = functools.partial(_evaluate_with_residuals, objective, len(residuals))
    return (yield from objective.estimate_jacobian(evaluate, x, np.r_[cost, residuals]))[1:]


class LevenbergMarquardt(RestartingSolver, name="lm", reproducible=True):
    """Levenberg-Marquardt: minimize the sum of a problem's squared residuals.

    It is the trust-region form of Moré (1978).
    """

    colour = "#5E60CE"
    uses_gradient = False

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if problem.residuals is None:
            raise rofw.InputError(f"needs residuals, and {problem.name} has none. Try lbfgs")
        if problem.constrained:
            raise rofw.InputError("supports bounds, but not a constraint, which the residuals omit")
        if problem.noisy and not problem.jacobian:
            raise rofw.InputError(f"{problem.name} is noisy, so finite differences cannot work")
        n = problem.space.n
        rofw.check_memory(_JACOBIAN_LABEL, _BYTES_PER_ENTRY * n * (problem.samples or n))

    def search(self, run: rofw.Run) -> rofw.Requests:
        run.used["derivatives"] = "analytic" if run.problem.jacobian else "finite differences"
        return super().search(run)

    def needs_finite_differences(self, problem: rofw.Problem) -> bool:
        return problem.jacobian is None

    def check_precision(
        self, objective: DifferentiableObjective, point: EvaluatedPoint
    ) -> RequestGenerator[bool]:
        residuals = yield from _evaluate_residuals(objective, point.x)
        evaluate = functools.partial(_evaluate_with_residuals, objective, len(residuals))
        return (
            yield from objective.check_precision(evaluate, point.x, np.r_[point.cost, residuals])
        )

    def run_solver(self, optimize: Any, scaled: ScaledProblem) -> None:
        objective = scaled.objective
        initial_residuals = scaled.call(_evaluate_residuals(objective, scaled.start.x))
        rofw.check_memory(
            _JACOBIAN_LABEL, _BYTES_PER_ENTRY * len(initial_residuals) * objective.space.n
        )
        scale = compute_norm(initial_residuals)
        cache: dict[bytes, Array] = {scaled.start.x.tobytes(): initial_residuals}
        if not scale:
            return

        def get_residuals(x: Array) -> Array:
            if x.tobytes() not in cache:
                cache.clear()
                cache[x.tobytes()] = scaled.call(
                    _evaluate_residuals(objective, x, len(initial_residuals))
                )
            return cache[x.tobytes()]

        # SciPy's initial trust radius is the norm of the start, so shift the origin from 0 to 1.
        def evaluate_scaled_residuals(shifted: Array) -> Array:
            point = scaled.evaluate_point(shifted - 1)
            return (
                get_residuals(point.x) / scale
                if point.cost < rofw.WORST
                else np.full(len(initial_residuals), np.inf)
            )

        def evaluate_scaled_jacobian(shifted: Array) -> Array:
            point = scaled.evaluate_point(shifted - 1)
            matrix = scaled.call(
                _evaluate_jacobian(objective, point.x, point.cost, get_residuals(point.x))
            )[:, scaled.free]
            if not matrix.any():
                raise StopSolver
            scaled.finish_iteration(scaled.origin)
            return np.asarray(matrix * scaled.variable_scales / scale)

        bounds = scaled.low + 1, scaled.high + 1
        tolerances = {"ftol": None, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": UNLIMITED}
        optimize.least_squares(
            evaluate_scaled_residuals,
            scaled.origin + 1,
            evaluate_scaled_jacobian,
            bounds,
            **tolerances,
        )
