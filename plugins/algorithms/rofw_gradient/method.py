"""The base class of the local methods: restarts, convergence and constraint handling."""

import functools
import itertools
import math
from typing import ClassVar

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.constraints import (
    AugmentedLagrangian,
    compute_linearization,
    evaluate_point,
    evaluate_with_constraints,
    restore_feasibility,
)
from rofw_gradient.objective import (
    COARSE_STEPS,
    DifferentiableObjective,
    EvaluatedPoint,
    RequestGenerator,
    find_gradient_function,
)

_TOLERANCE = 1e-10
_TOLERANCE_ON_DATA = 1e-3  # a loss on data has sampling error
_PATIENCE_ON_DATA = 15
_MIN_GAIN_PER_CYCLE = 1e-3  # relative, for another cycle through `COARSE_STEPS`
_MAX_OUTER_ITERATIONS = 15  # of the augmented Lagrangian


class ConvergenceMonitor:
    """Detects stalling by relative improvement, so independently of the objective's units."""

    def __init__(self, initial_cost: float, tolerance: float, patience: int) -> None:
        self.initial_cost = self._reference_cost = initial_cost
        self.tolerance, self.patience, self._stall_count = tolerance, patience, 0

    def is_improvement(self, before: float, after: float) -> bool:
        # Use the total decrease as the scale if the cost has a large offset, or approaches 0.
        total_decrease = self.initial_cost - after
        cost_scale = max(min(abs(after), total_decrease), self.tolerance * total_decrease, 0.0)
        return before - after > self.tolerance * cost_scale

    def check_stall(self, cost: float) -> bool:
        """Record one iteration, and return whether `patience` of them have not improved."""
        if self.is_improvement(self._reference_cost, cost):
            self._reference_cost, self._stall_count = cost, 0
        else:
            self._stall_count += 1
        return self._stall_count >= self.patience

    def reset_stall_count(self) -> None:
        self._stall_count = 0


def _describe_derivatives(objective: DifferentiableObjective) -> str:
    if not objective.gradient_function:
        return "finite differences"
    return "analytic" if objective.is_analytic else "analytic, finite differences for constraints"


class LocalMethod(rofw.Algorithm):
    requires = ("box",)
    uses_gradient: ClassVar[bool] = True

    tolerance: float | None = rofw.param(
        None,
        low=0,
        under=1,
        help="The minimum relative improvement. By default 1e-10, or 1e-3 for a loss on data.",
    )
    patience: int | None = rofw.param(
        None,
        low=1,
        help="Iterations (with minibatches, epochs) without improvement before it stops.",
    )

    restarts: int = rofw.param(
        0, low=0, help="Restarts from random points. It also restarts until a point is feasible."
    )

    def fit(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if problem.space.box and not problem.space.box.is_continuous:
            raise rofw.InputError(
                f"{self.name}: needs real numbers only, without step or when. Try bo, de or cmaes"
            )
        super().fit(problem, budget)

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if self.uses_gradient and problem.noisy and self.needs_finite_differences(problem):
            raise rofw.InputError(f"{problem.name} is noisy, so finite differences cannot work")

    def get_default_patience(self, problem: rofw.Problem) -> int:
        return 20

    def run_descent(
        self,
        objective: DifferentiableObjective,
        x: Array,
        cost: float,
        progress: ConvergenceMonitor,
    ) -> rofw.Requests:
        """Descend from `x`, whose `cost` is known. The result is left in `objective.best_point`."""
        raise NotImplementedError

    def search(self, run: rofw.Run) -> rofw.Requests:
        default_tolerance = _TOLERANCE_ON_DATA if run.problem.samples else _TOLERANCE
        tolerance = default_tolerance if self.tolerance is None else self.tolerance
        patience = self.patience or self.get_default_patience(run.problem)
        if run.problem.samples and self.uses_gradient and not self.patience:
            patience = min(patience, _PATIENCE_ON_DATA)
        objective = DifferentiableObjective(run, self.uses_gradient)
        run.used.update(tolerance=tolerance, patience=patience)
        if self.uses_gradient:
            run.used["derivatives"] = _describe_derivatives(objective)
        x = run.first_population(1)[0]
        for restart in itertools.count():
            objective.scale = objective.space.spread
            yield from self._run_descent_at_any_precision(objective, x, tolerance, patience)
            lacks_feasible_point = (
                run.problem.constrained and run.best is None and objective.is_free.any()
            )
            if restart >= self.restarts and not lacks_feasible_point:
                return
            x = run.sample(1)[0]

    def _run_descent_at_any_precision(
        self, objective: DifferentiableObjective, x: Array, tolerance: float, patience: int
    ) -> rofw.Requests:
        """Descend, and continue with other difference steps if rounding may have ended that."""
        run = objective.run
        descend = (
            self.run_constrained_descent
            if self.has_explicit_constraints(run.problem)
            else self._run_unconstrained_descent
        )
        run.ending, objective.coarse_step = "converged", objective.coarse_step and COARSE_STEPS[0]
        end = yield from descend(objective, x, tolerance, patience)
        is_finite = abs(end.cost) < rofw.WORST
        if not (
            is_finite and self.needs_finite_differences(run.problem) and objective.is_free.any()
        ):
            return
        if not objective.coarse_step:
            if not (yield from self.check_precision(objective, end)):
                return
            run.ending = "converged"
            end = yield from descend(objective, end.x, tolerance, patience)
        while run.ending == "converged":
            cost_before = end.cost
            for step in (*COARSE_STEPS[1:], COARSE_STEPS[0]):
                objective.coarse_step = step
                end = yield from descend(objective, end.x, tolerance, patience)
                run.ending = "converged"  # an unsuitable step may fail, which loses nothing
            if cost_before - end.cost <= _MIN_GAIN_PER_CYCLE * abs(cost_before):
                return

    def needs_finite_differences(self, problem: rofw.Problem) -> bool:
        return self.uses_gradient and (problem.constrained or not find_gradient_function(problem))

    def check_precision(
        self, objective: DifferentiableObjective, point: EvaluatedPoint
    ) -> RequestGenerator[bool]:
        """Call `objective.check_precision` for the functions that this method differentiates."""
        evaluate, outputs = objective.evaluate_cost_column, np.array([point.cost])
        if self.has_explicit_constraints(objective.problem):
            outputs = np.r_[point.cost, point.constraint_values]
            evaluate = functools.partial(evaluate_with_constraints, outputs)
        return objective.check_precision(evaluate, point.x, outputs)

    def has_explicit_constraints(self, problem: rofw.Problem) -> bool:
        """Return whether it needs the constraint values, and not only the penalized cost."""
        has_gradient = self.uses_gradient and find_gradient_function(problem) is not None
        return problem.constrained and (problem.penalty is None or has_gradient)

    def _run_unconstrained_descent(
        self, objective: DifferentiableObjective, x: Array, tolerance: float, patience: int
    ) -> RequestGenerator[EvaluatedPoint]:
        """Descend from `x`. If that barely improves, probe for a better start and repeat."""
        objective.best_point = objective.best_point._replace(cost=math.inf)
        x, cost = yield from objective.find_finite_start(x)
        while objective.is_free.any() and cost > -rofw.WORST:
            yield from objective.update_scales(x, cost)
            yield from self.run_descent(
                objective, x, cost, ConvergenceMonitor(cost, tolerance, patience)
            )
            has_improved = cost - objective.best_point.cost > 1e-6 * abs(cost)
            if has_improved or objective.is_analytic or objective.run.ending != "converged":
                break
            before = objective.best_point.cost
            yield from objective.probe_random_directions(objective.best_point.x)
            if before - objective.best_point.cost <= 1e-6 * abs(before):
                break
            x, cost = objective.best_point.x, objective.best_point.cost
        return objective.best_point

    def run_constrained_descent(
        self, objective: DifferentiableObjective, x: Array, tolerance: float, patience: int
    ) -> RequestGenerator[EvaluatedPoint]:
        """Minimize an augmented Lagrangian with decreasing tolerances.

        Restore feasibility after each outer iteration, and return the last point.
        """
        point = yield from evaluate_point(x, new_iteration=True)
        if point.cost >= rofw.WORST or not objective.is_free.any():
            return point
        objective.scale = objective.space.scale_at(x)
        x = (point := (yield from restore_feasibility(objective, point))).x
        objective.merit = merit = AugmentedLagrangian(
            (yield from compute_linearization(objective, point)), objective.problem.penalty
        )
        for outer_iteration in range(_MAX_OUTER_ITERATIONS):
            objective.best_point = objective.best_point._replace(cost=math.inf)
            x, cost = yield from objective.find_finite_start(x)
            progress = ConvergenceMonitor(
                cost, max(tolerance, 0.01 ** (outer_iteration + 1)), patience
            )
            yield from self.run_descent(objective, x, cost, progress)
            x = objective.best_point.x
            has_converged = merit.update_multipliers(objective.best_point.constraint_values)
            point = yield from restore_feasibility(objective, (yield from evaluate_point(x)))
            if has_converged:
                break
        return point
