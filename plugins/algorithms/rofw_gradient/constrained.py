"""SciPy's solvers that handle each constraint explicitly: SLSQP and COBYQA."""

import contextlib
import functools
from typing import Any

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.constraints import (
    Linearization,
    compute_linearization,
    evaluate_point,
    restore_feasibility,
)
from rofw_gradient.method import ConvergenceMonitor, LocalMethod
from rofw_gradient.objective import DifferentiableObjective, EvaluatedPoint, RequestGenerator
from rofw_gradient.scaled_problem import StopSolver
from rofw_gradient.solvers import UNLIMITED
from rofw_gradient.threads import RequestRunner, run_in_thread

_MAX_SOLVER_CALLS = 8
_MAX_ITERATIONS = 100  # per solver call, after which the problem is rescaled
# In units of the initial gradient norm. The cap lets a line search interpolate next to an infinite
# cost.
_MAX_SCALED_COST = 1e8
_INITIAL_RADIUS, _FINAL_RADIUS = 0.3, 1e-7  # of the trust region of COBYQA
_FEASIBILITY_TOLERANCE = 1e-8  # the default of `scipy.optimize.minimize` for COBYQA


class ScaledConstrainedProblem:
    """The problem in coordinates `u` that are 0 at `start`, with normalized cost and constraints.

    Its methods are callbacks for the solver's thread.
    """

    def __init__(
        self,
        objective: DifferentiableObjective,
        start: Linearization,
        call: RequestRunner,
        central: bool,
    ) -> None:
        self._objective, self._start, self._call, self._central = objective, start, call, central
        self._cost_scale, self._constraint_scales = start.scales
        self._free, space = objective.is_free, objective.space
        self._variable_scales = objective.scale[self._free]
        self.origin = np.zeros(len(self._variable_scales))
        self.low, self.high = (
            (bound - start.x)[self._free] / self._variable_scales
            for bound in (space.low, space.high)
        )
        self.has_constraints = len(start.constraint_values) > 0
        self._points = {
            start.x.tobytes(): EvaluatedPoint(start.x, start.cost, start.constraint_values)
        }
        self._linearization, self._new_iteration = start, True

    def evaluate_point(self, u: Array) -> EvaluatedPoint:
        """Return the evaluated point at `u`, clipped to the bounds. Points are cached."""
        if not np.abs(u).max() < 1e60:  # also true for NaN, after a numerical breakdown
            raise StopSolver
        x = self._start.x.copy()
        x[self._free] += u * self._variable_scales
        x = self._objective.clip_to_bounds(x)
        if x.tobytes() not in self._points:
            self._points[x.tobytes()] = self._call(evaluate_point(x, self._new_iteration))
            self._new_iteration = False
        return self._points[x.tobytes()]

    def _get_linearization(self, u: Array) -> Linearization:
        if not np.array_equal((point := self.evaluate_point(u)).x, self._linearization.x):
            self._linearization = self._call(
                compute_linearization(self._objective, point, self._central)
            )
        return self._linearization

    def evaluate_cost(self, u: Array) -> float:
        return min(
            (self.evaluate_point(u).cost - self._start.cost) / self._cost_scale, _MAX_SCALED_COST
        )

    def evaluate_gradient(self, u: Array) -> Array:
        return np.asarray(self._get_linearization(u).gradient[self._free] / self._cost_scale)

    def evaluate_slack(self, u: Array) -> Array:
        """Return the negated, scaled constraint values, since SciPy's are satisfied when >= 0."""
        return np.asarray(
            -self.evaluate_point(u).constraint_values[: len(self._constraint_scales)]
            / self._constraint_scales
        )

    def evaluate_slack_jacobian(self, u: Array) -> Array:
        jacobian = self._get_linearization(u).jacobian[: len(self._constraint_scales), self._free]
        return np.asarray(-jacobian / self._constraint_scales[:, np.newaxis])

    def finish_iteration(self, u: Array) -> None:
        self._new_iteration = True


class ConstrainedSolver(LocalMethod):
    """Restarts a SciPy solver from its end point, for as long as that improves."""

    def run_solver(self, optimize: Any, scaled: ScaledConstrainedProblem) -> Array:
        """Run the solver once with the module `scipy.optimize`, and return its scaled end point."""
        raise NotImplementedError

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if problem.noisy:
            raise rofw.InputError(f"{problem.name} is noisy, so finite differences cannot work")
        rofw.check_memory("the solver's matrices", 100 * problem.space.n**2)

    def has_explicit_constraints(self, problem: rofw.Problem) -> bool:
        return problem.constrained

    def run_descent(
        self,
        objective: DifferentiableObjective,
        x: Array,
        cost: float,
        progress: ConvergenceMonitor,
    ) -> rofw.Requests:
        end = yield from self._solve_repeatedly(
            objective, EvaluatedPoint(x, cost, np.zeros(0)), progress.tolerance, progress.patience
        )
        objective.best_point = min(objective.best_point, end, key=lambda point: point.cost)

    def run_constrained_descent(
        self, objective: DifferentiableObjective, x: Array, tolerance: float, patience: int
    ) -> RequestGenerator[EvaluatedPoint]:
        while (start := (yield from evaluate_point(x, new_iteration=True))).cost >= rofw.WORST:
            x = objective.run.sample(1)[0]
        return (yield from self._solve_repeatedly(objective, start, tolerance, patience))

    def _solve_repeatedly(
        self,
        objective: DifferentiableObjective,
        start: EvaluatedPoint,
        tolerance: float,
        max_calls: int,
    ) -> RequestGenerator[EvaluatedPoint]:
        """Rescale, solve and restore feasibility, until neither cost nor violation improves."""
        optimize, end_points = rofw.late_import("scipy.optimize"), [start]

        def call_solver(start: Linearization, central: bool, call: RequestRunner) -> None:
            scaled = ScaledConstrainedProblem(objective, start, call, central)
            with contextlib.suppress(StopSolver):
                end_points.append(scaled.evaluate_point(self.run_solver(optimize, scaled)))

        if not objective.is_free.any():
            return start
        for call_index in range(min(_MAX_SOLVER_CALLS, max_calls)):
            before = end_points[-1]
            objective.scale = objective.space.scale_at(before.x)
            # Without constraints, following a narrow valley needs central differences.
            central = call_index > 0 and not len(before.constraint_values)
            linearization = yield from compute_linearization(objective, before, central)
            yield from run_in_thread(functools.partial(call_solver, linearization, central))
            after = end_points[-1] = yield from restore_feasibility(objective, end_points[-1])
            violation_before, violation_after = (
                np.maximum(point.constraint_values, 0).sum() for point in (before, after)
            )
            if not (
                violation_after < violation_before / 2
                or before.cost - after.cost > tolerance**0.5 * abs(after.cost)
            ):
                break
        return end_points[-1]


class Slsqp(ConstrainedSolver, name="slsqp", reproducible=True):
    """Sequential quadratic programming (Kraft, 1988), for smooth objectives and constraints."""

    colour = "#227744"

    def run_solver(self, optimize: Any, scaled: ScaledConstrainedProblem) -> Array:
        constraints = []
        if scaled.has_constraints:
            constraints.append(
                {
                    "type": "ineq",
                    "fun": scaled.evaluate_slack,
                    "jac": scaled.evaluate_slack_jacobian,
                }
            )
        arguments = {
            "jac": scaled.evaluate_gradient,
            "bounds": optimize.Bounds(scaled.low, scaled.high),
        }
        options = {"ftol": 1e-13, "maxiter": _MAX_ITERATIONS if constraints else UNLIMITED}
        arguments |= {"options": options, "constraints": constraints}
        result = optimize.minimize(
            scaled.evaluate_cost,
            scaled.origin,
            method="SLSQP",
            callback=scaled.finish_iteration,
            **arguments,
        )
        return np.asarray(result.x)


class Cobyqa(ConstrainedSolver, name="cobyqa", reproducible=True):
    """COBYQA (Ragonneau and Zhang): quadratic models in a trust region, without derivatives."""

    colour = "#E76F51"
    uses_gradient = False

    def run_solver(self, optimize: Any, scaled: ScaledConstrainedProblem) -> Array:
        constraints = (
            [optimize.NonlinearConstraint(scaled.evaluate_slack, 0, np.inf)]
            if scaled.has_constraints
            else []
        )
        arguments = {"bounds": optimize.Bounds(scaled.low, scaled.high), "constraints": constraints}
        arguments["callback"] = scaled.finish_iteration
        if hasattr(rofw.late_import("scipy.optimize._cobyqa_py"), "COBYQA_LOCK"):
            # Before SciPy 1.18, `minimize` holds that lock for a whole solve, so a suspended or an
            # enclosing run would block this one. Call the solver that it wraps.
            options = {"radius_init": _INITIAL_RADIUS, "radius_final": _FINAL_RADIUS}
            options["feasibility_tol"] = _FEASIBILITY_TOLERANCE
            minimize = rofw.late_import("scipy._lib.cobyqa").minimize
        else:
            options = {"initial_tr_radius": _INITIAL_RADIUS, "final_tr_radius": _FINAL_RADIUS}
            minimize = functools.partial(optimize.minimize, method="COBYQA")
        return np.asarray(
            minimize(scaled.evaluate_cost, scaled.origin, options=options, **arguments).x
        )
