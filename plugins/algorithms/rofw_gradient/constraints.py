"""Constraints for local methods: Jacobians, feasibility restoration and an augmented Lagrangian."""

import functools
import math
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.objective import (
    DifferentiableObjective,
    EvaluatedPoint,
    RequestGenerator,
    compute_norm,
)

_MAX_MAGNITUDE = 1e100
_MAX_RESTORATION_STEPS = 12
_NEAR_BOUND_DISTANCE = 0.1  # bounds within this scaled distance constrain the step


class Linearization(NamedTuple):
    """The cost and constraint values at `x`, with their derivatives by the scaled variables."""

    x: Array
    cost: float
    constraint_values: Array
    gradient: Array
    jacobian: Array

    @property
    def scales(self) -> tuple[float, Array]:
        """The gradient norms of the cost and of each constraint, with nonzero fallbacks."""
        row_norms = np.sqrt((self.jacobian**2).sum(axis=1))
        fallback = np.where(self.constraint_values, np.abs(self.constraint_values), 1.0)
        return compute_norm(self.gradient) or abs(self.cost) or 1.0, np.where(
            row_norms, row_norms, fallback
        )


def evaluate_point(x: Array, new_iteration: bool = False) -> RequestGenerator[EvaluatedPoint]:
    costs, constraint_values = yield rofw.ConstraintRequest(x[np.newaxis], new_iteration)
    return EvaluatedPoint(
        x, float(costs[0]), constraint_values[0].clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    )


def evaluate_with_constraints(reference: Array, rows: Array) -> RequestGenerator[Array]:
    """Return each row's cost and constraint values, in the layout of the outputs `reference`.

    An infinite constraint value is replaced with that in `reference`, so its difference is 0.
    """
    costs, constraint_values = yield rofw.ConstraintRequest(rows, new_iteration=False)
    constraint_values = constraint_values[:, : len(reference) - 1]
    return np.column_stack(
        [
            costs,
            np.where(np.abs(constraint_values) < _MAX_MAGNITUDE, constraint_values, reference[1:]),
        ]
    )


def compute_linearization(
    objective: DifferentiableObjective, point: EvaluatedPoint, central: bool = False
) -> RequestGenerator[Linearization]:
    """Differentiate at `point`. `central` differences are more accurate, but cost double."""
    if objective.gradient_function and point.cost < rofw.WORST:
        gradient = objective.call_gradient(point.x) * objective.scale * objective.is_free
        jacobian = yield from objective.estimate_constraint_jacobian(
            point.x, point.constraint_values, objective.scale
        )
        matrix = np.vstack([gradient, jacobian])
    else:
        outputs = np.r_[point.cost, point.constraint_values]
        evaluate = functools.partial(evaluate_with_constraints, outputs)
        matrix = yield from objective.estimate_jacobian(
            evaluate, point.x, outputs, central, objective.scale
        )
    matrix = matrix.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    return Linearization(
        point.x, point.cost, point.constraint_values, gradient=matrix[0], jacobian=matrix[1:]
    )


def restore_feasibility(
    objective: DifferentiableObjective, point: EvaluatedPoint
) -> RequestGenerator[EvaluatedPoint]:
    """Take minimum-norm Newton steps from `point` toward feasibility, and return the last point.

    Solvers typically end slightly outside the feasible region.
    """
    for attempt in range(_MAX_RESTORATION_STEPS):
        if not (point.constraint_values > 0).any():
            break
        linearization = yield from compute_linearization(objective, point)
        if (step := _compute_restoration_step(objective, linearization, attempt)) is None:
            break
        point = yield from evaluate_point(
            objective.clip_to_bounds(point.x + step * objective.scale)
        )
    return point


def project_point(
    objective: DifferentiableObjective, x: Array, constraint_count: int
) -> RequestGenerator[Array]:
    """Like `restore_feasibility`, but only by calls of the constraints, if those are possible."""
    if not (caller := objective.constraint_caller):
        return x
    for attempt in range(_MAX_RESTORATION_STEPS):
        values = caller.compute_values(x[np.newaxis], constraint_count)
        if values is None or not 0 < values.max(initial=0) < _MAX_MAGNITUDE:
            break
        jacobian = yield from objective.estimate_constraint_jacobian(x, values[0], objective.scale)
        linearization = Linearization(x, 0.0, values[0], np.zeros(len(x)), jacobian)
        if (step := _compute_restoration_step(objective, linearization, attempt)) is None:
            break
        x = objective.clip_to_bounds(x + step * objective.scale)
    return x


def _compute_restoration_step(
    objective: DifferentiableObjective, linearization: Linearization, attempt: int
) -> Array | None:
    """Return the shortest scaled step that satisfies the linearized constraints, or None.

    It satisfies them by a margin that grows with `attempt`. This is least-distance programming,
    solved as non-negative least squares (Lawson and Hanson, 1974).
    """
    margin = 1e-13 * 3.0**attempt
    (_, constraint_scales), space = linearization.scales, objective.space
    rows = [-linearization.jacobian / constraint_scales[:, np.newaxis]]
    rhs_blocks = [linearization.constraint_values / constraint_scales + margin]
    for side, bound_distance in (
        (1, linearization.x - space.low),
        (-1, space.high - linearization.x),
    ):
        near = np.flatnonzero(bound_distance <= _NEAR_BOUND_DISTANCE * objective.scale)
        rows.append(side * (near[:, np.newaxis] == np.arange(space.n)))
        rhs_blocks.append(
            -bound_distance[near] / np.where(bound_distance[near], objective.scale[near], 1.0)
        )
    rhs = np.concatenate(rhs_blocks)
    matrix = np.vstack([np.vstack(rows).T, (rhs / rhs.max()).clip(-1e6)])
    target = np.r_[np.zeros(space.n), 1.0]
    try:
        with rofw.one_blas_thread:
            residual = matrix @ rofw.late_import("scipy.optimize").nnls(matrix, target)[0] - target
    except (RuntimeError, np.linalg.LinAlgError):  # NNLS did not converge
        return None
    return np.asarray(-residual[:-1] / residual[-1] * rhs.max()) if residual[-1] < -1e-12 else None


class AugmentedLagrangian:
    """The Powell-Hestenes-Rockafellar merit function, scaled by the initial gradient norms.

    `_shifts` are the Lagrange multipliers divided by `_penalty`. With `max_multiplier`, the merit
    grows linearly beyond that slope, and its minima converge to that of the exact penalty function.
    """

    def __init__(self, linearization: Linearization, max_multiplier: float | None) -> None:
        (self._cost_scale, self._constraint_scales), self._initial_cost = (
            linearization.scales,
            linearization.cost,
        )
        self._shifts = np.zeros(len(linearization.constraint_values))
        self._max_slopes = self._constraint_scales * (
            math.inf if max_multiplier is None else max_multiplier / self._cost_scale
        )
        self._penalty = 10.0
        self._error = math.inf

    def _compute_shifted_violations(self, constraint_values: Array) -> Array:
        clipped = constraint_values[..., : len(self._constraint_scales)].clip(
            -_MAX_MAGNITUDE, _MAX_MAGNITUDE
        )
        return np.asarray(
            (clipped / self._constraint_scales + self._shifts).clip(0, _MAX_MAGNITUDE)
        )

    def _cap_violations(self, violations: Array) -> Array:
        return np.asarray(np.minimum(violations, self._max_slopes / self._penalty))

    def __call__(self, result: rofw.ConstraintResult) -> Array:
        violations = self._compute_shifted_violations(result.constraint_values)
        capped = self._cap_violations(violations)
        penalties = self._penalty / 2 * (capped * (2 * violations - capped)).sum(axis=1)
        costs = (result.costs - self._initial_cost) / self._cost_scale + penalties
        return np.where(result.costs < rofw.WORST, costs.clip(None, rofw.WORST), rofw.WORST)

    def compute_partials(self, constraint_values: Array) -> tuple[float, Array]:
        violations = self._cap_violations(self._compute_shifted_violations(constraint_values))
        return 1 / self._cost_scale, self._penalty * violations / self._constraint_scales

    def update_multipliers(self, constraint_values: Array) -> bool:
        """Update multipliers and penalty at the merit's minimum. Return whether they converged."""
        shifts = self._cap_violations(self._compute_shifted_violations(constraint_values))
        error = float(np.abs(shifts - self._shifts).max(initial=0))
        penalty_growth = 10.0 if error > self._error / 4 else 1.0
        self._shifts = shifts / penalty_growth
        self._penalty = self._penalty * penalty_growth
        self._error = error
        return error < 1e-8
