"""SciPy's minimizers, without their own limits: the budget and `ConvergenceMonitor` stop them."""

import contextlib
import functools
from typing import Any, ClassVar

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.method import ConvergenceMonitor, LocalMethod
from rofw_gradient.objective import DifferentiableObjective
from rofw_gradient.scaled_problem import CachedPoint, ScaledProblem, StopSolver, get_cached_gradient
from rofw_gradient.simplex import Simplex
from rofw_gradient.threads import RequestRunner, run_in_thread

UNLIMITED = 2**31 - 1
_GRADIENT_TOLERANCE = 1e-30  # relative to the initial gradient norm


class RestartingSolver(LocalMethod):
    """Restarts a solver from the best point, for as long as that improves."""

    supports_bounds: ClassVar[bool] = True

    def run_solver(self, optimize: Any, scaled: ScaledProblem) -> None:
        """Run the solver once on `scaled`. `optimize` is the module `scipy.optimize`."""
        raise NotImplementedError

    def get_step_scales(self, objective: DifferentiableObjective) -> Array:
        """Return the length of an initial step in each variable."""
        return np.asarray(0.1 * objective.scale)

    def _run_in_solver_thread(
        self, optimize: Any, scaled: ScaledProblem, call: RequestRunner
    ) -> None:
        scaled.call = call
        with contextlib.suppress(StopSolver):
            self.run_solver(optimize, scaled)

    def run_descent(
        self,
        objective: DifferentiableObjective,
        x: Array,
        cost: float,
        progress: ConvergenceMonitor,
    ) -> rofw.Requests:
        optimize, best = rofw.late_import("scipy.optimize"), CachedPoint(x, cost)
        while True:
            free = objective.is_free
            if self.uses_gradient:
                gradient = yield from get_cached_gradient(objective, best)
                unpinned = free & ~objective.find_pinned_variables(best.x, gradient)
                if not np.abs(gradient[unpinned]).sum() > 1e-140:
                    return
                free = free if self.supports_bounds else unpinned
            scaled = ScaledProblem(objective, best, free, self.get_step_scales(objective), progress)
            progress.reset_stall_count()
            yield from run_in_thread(
                functools.partial(self._run_in_solver_thread, optimize, scaled)
            )
            if not progress.is_improvement(best.cost, scaled.best.cost):
                return
            best = scaled.best
            yield from objective.update_scales(best.x, best.cost)


def _call_scipy_minimize(
    optimize: Any, scaled: ScaledProblem, method: str, options: Any, **arguments: Any
) -> None:
    options = {"gtol": _GRADIENT_TOLERANCE, "maxiter": UNLIMITED, **options}
    common_arguments = {
        "jac": scaled.evaluate_gradient,
        "callback": scaled.finish_iteration,
        "options": options,
    }
    optimize.minimize(
        scaled.evaluate_cost, scaled.origin, method=method, **common_arguments, **arguments
    )


class Lbfgs(RestartingSolver, name="lbfgs", reproducible=True):
    """L-BFGS-B: a quasi-Newton method that approximates the Hessian from its last few steps.

    See Byrd, Lu, Nocedal and Zhu (1995).
    """

    colour = "#A0522D"

    memory: int = rofw.param(
        10, low=1, high=1000, tune=(3, 50), help="The number of correction pairs stored."
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        super().check(problem, budget)
        rofw.check_memory("the correction pairs", 8 * (2 * self.memory + 20) * problem.space.n)

    def run_solver(self, optimize: Any, scaled: ScaledProblem) -> None:
        options = {"maxcor": self.memory, "ftol": 0.0, "maxfun": UNLIMITED, "maxls": 40}
        is_bounded = np.isfinite(scaled.low).any() or np.isfinite(scaled.high).any()
        bounds = optimize.Bounds(scaled.low, scaled.high) if is_bounded else None
        _call_scipy_minimize(optimize, scaled, "L-BFGS-B", options, bounds=bounds)


class ConjugateGradient(RestartingSolver, name="cg", reproducible=True):
    """Nonlinear conjugate gradients (Polak and Ribière, 1969), with a line search."""

    colour = "#6B8E23"
    supports_bounds = False

    def run_solver(self, optimize: Any, scaled: ScaledProblem) -> None:
        _call_scipy_minimize(optimize, scaled, "CG", {})


class Newton(RestartingSolver, name="newton", reproducible=True):
    """Newton's method in a trust region, with the Hessian or finite differences of gradients."""

    colour = "#F06292"
    supports_bounds = False

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        super().check(problem, budget)
        if problem.hessian and not problem.constrained:
            rofw.check_memory("the Hessian and its factors", 48 * problem.space.n**2)

    def run_solver(self, optimize: Any, scaled: ScaledProblem) -> None:
        problem, options = scaled.objective.problem, {"max_trust_radius": 1e50}
        if problem.hessian and not problem.constrained:
            _call_scipy_minimize(
                optimize, scaled, "trust-exact", options, hess=scaled.evaluate_hessian
            )
        else:
            _call_scipy_minimize(
                optimize, scaled, "trust-ncg", options, hessp=scaled.evaluate_hessian_product
            )


class NelderMead(RestartingSolver, name="nelder-mead", reproducible=True):
    """The Nelder-Mead simplex method, which needs no derivatives.

    See Nelder and Mead (1965), and for the dimension-dependent coefficients Gao and Han (2012).
    """

    colour = "#8D99AE"
    uses_gradient = False

    size: float = rofw.param(
        0.25,
        low=1e-12,
        high=100,
        tune=(0.02, 1.5),
        help="The initial edge, as a fraction of the standard deviation of random solutions.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        rofw.check_memory("the simplex", 8 * problem.space.n**2)

    def get_default_patience(self, problem: rofw.Problem) -> int:
        return 50 + 20 * problem.space.n

    def get_step_scales(self, objective: DifferentiableObjective) -> Array:
        return np.asarray(self.size * objective.scale)

    def run_solver(self, optimize: Any, scaled: ScaledProblem) -> None:
        Simplex(scaled).run_to_convergence()
