"""Repair of infeasible offspring onto the constraint boundary, where much of a Pareto front lies.

Random variation alone never satisfies an equality constraint.
"""

from collections.abc import Generator
from typing import Any

import numpy as np

import rofw
from rofw import Array

_MAX_REPAIR_STEPS = 10
_DIFFERENCE_STEP = 1e-6  # as a fraction of a variable's spread
_OVERSHOOT = 0.01  # fraction of a violation, so that a step ends in the feasible region
_MAX_JACOBIAN_FRACTION = 0.2  # of the evaluations
# Repair continues while it averages fewer evaluations per success than the maximum. The credit is
# added to the count of successes.
_MAX_EVALUATIONS_PER_REPAIR, _INITIAL_REPAIR_CREDIT = 20, 20
_MAX_OLD_JACOBIANS = 16
_MAX_JACOBIAN_ENTRIES = 2**24  # in memory at a time
_MIN_EVALUATIONS_PER_VARIABLE = 20


def should_repair(run: rofw.Run) -> bool:
    problem, n = run.problem, run.space.n
    is_affordable = n * _MIN_EVALUATIONS_PER_VARIABLE <= run.expected_evals(each_iteration=100)
    is_needed = problem.equality is not None or (problem.constrained and is_affordable)
    return is_needed and problem.penalty is None and n * n <= _MAX_JACOBIAN_ENTRIES


class ConstraintRepairer:
    """Repairs rows by Broyden's (1965) method, starting from the nearest stored Jacobian."""

    def __init__(self, run: rofw.Run, space: rofw.Reals) -> None:
        self._run, self._space, self._has_equality = run, space, run.problem.equality is not None
        self._scales = np.where(space.spread > 0, space.spread, 1.0)
        self._jacobian_points: list[Array] = []
        self._jacobians: list[Array] = []  # of the constraints, by the scaled variables
        self._jacobian_evaluations = self._step_evaluations = self._repaired_count = 0

    def evaluate_and_repair(self, rows: Array) -> Generator[Any, Any, Array]:
        """Repair `rows` in place, and return their costs. Infeasible rows rank last."""
        costs, constraint_values = (part.copy() for part in (yield rofw.ConstraintRequest(rows)))
        # Stop if repair rarely succeeds, as on a piecewise constant constraint.
        is_cost_effective = (
            self._jacobian_evaluations + self._step_evaluations
            < _MAX_EVALUATIONS_PER_REPAIR * (self._repaired_count + _INITIAL_REPAIR_CREDIT)
        )
        if (
            is_cost_effective or self._has_equality
        ) and constraint_values.size * self._space.n <= _MAX_JACOBIAN_ENTRIES:
            if not self._jacobian_points:
                yield from self._estimate_jacobian(rows, constraint_values)
            if self._jacobian_points:
                yield from self._repair_rows(rows, costs, constraint_values)
            if self._jacobian_evaluations < _MAX_JACOBIAN_FRACTION * self._run.spent:
                yield from self._estimate_jacobian(rows, constraint_values)
        return rofw.ConstraintResult(costs, constraint_values).strict_costs

    def _estimate_jacobian(
        self, rows: Array, constraint_values: Array
    ) -> Generator[Any, Any, None]:
        """Store the forward-difference Jacobian at the first repairable row, if there is one."""
        repairable_rows = np.flatnonzero(_is_repairable(constraint_values))
        if repairable_rows.size:
            row = repairable_rows[0]
            x, scales = rows[row], self._scales
            steps = np.where(
                x + _DIFFERENCE_STEP * scales > self._space.high,
                -_DIFFERENCE_STEP,
                _DIFFERENCE_STEP,
            )
            probes = self._clip_to_bounds(x + np.diag(steps * scales))
            probed_values = (
                yield rofw.ConstraintRequest(probes, new_iteration=False)
            ).constraint_values
            self._jacobian_evaluations += len(probes)
            if (
                probed_values.shape[1:] == constraint_values[row].shape
                and np.abs(probed_values).max() < 1e100
            ):
                jacobian = (probed_values - constraint_values[row]).T / steps
                self._jacobian_points = [*self._jacobian_points[-_MAX_OLD_JACOBIANS:], x / scales]
                self._jacobians = [*self._jacobians[-_MAX_OLD_JACOBIANS:], jacobian]

    def _repair_rows(
        self, rows: Array, costs: Array, constraint_values: Array
    ) -> Generator[Any, Any, None]:
        """Move infeasible rows by quasi-Newton steps, updating all three arrays in place."""
        active = np.flatnonzero(_is_repairable(constraint_values))
        offsets = rows[active, np.newaxis] / self._scales - np.array(self._jacobian_points)
        jacobians = np.array(
            [self._jacobians[i] for i in (offsets * offsets).sum(axis=2).argmin(axis=1)]
        )
        # A constraint that was once violated stays active.
        max_violations = np.zeros_like(constraint_values)
        for _ in range(_MAX_REPAIR_STEPS):
            if not active.size or jacobians.shape[1] != constraint_values.shape[1]:
                return
            max_violations = np.maximum(max_violations, constraint_values)
            moved = self._take_newton_step(
                rows[active], constraint_values[active], max_violations[active], jacobians
            )
            steps = (moved - rows[active]) / self._scales
            has_moved = (squared_lengths := (steps * steps).sum(axis=1)) > 0
            active = active[has_moved]
            jacobians = jacobians[has_moved]
            moved = moved[has_moved]
            steps = steps[has_moved]
            if not active.size:
                return
            costs[active], new_values = yield rofw.ConstraintRequest(moved, new_iteration=False)
            self._step_evaluations += len(active)
            self._repaired_count += int((new_values <= 0).all(axis=1).sum())
            is_unfinished = _is_repairable(new_values)
            change = new_values - constraint_values[active]
            rows[active], constraint_values[active] = moved, new_values
            active = active[is_unfinished]
            jacobians = jacobians[is_unfinished]
            steps = steps[is_unfinished]
            secant_error = change[is_unfinished] - np.einsum("rai,ri->ra", jacobians, steps)
            jacobians += np.einsum(
                "ra,ri->rai",
                secant_error,
                steps / squared_lengths[has_moved][is_unfinished, np.newaxis],
            )

    def _take_newton_step(
        self, rows: Array, constraint_values: Array, max_violations: Array, jacobians: Array
    ) -> Array:
        """Return `rows` after minimum-norm steps to satisfy the linearized active constraints.

        A constraint is active where `max_violations` is positive.
        """
        max_overshoot = self._run.problem.tolerance if self._has_equality else np.inf
        # Normalize the rows, or `pinv` would treat a constraint with small units as rounding error.
        row_norms = np.linalg.norm(jacobians, axis=2)
        weights = (max_violations > 0) / np.where(row_norms > 0, row_norms, np.inf)
        target_changes = (
            -(constraint_values + np.minimum(_OVERSHOOT * max_violations, max_overshoot)) * weights
        )
        matrix = jacobians * weights[..., np.newaxis]
        for _ in range(2):  # the second pass omits variables that are fixed at a bound
            steps = np.einsum("ria,ra->ri", np.linalg.pinv(matrix, 1e-5), target_changes)
            moved = self._clip_to_bounds(rows + steps * self._scales)
            matrix = matrix * (moved != rows)[:, np.newaxis]
        return moved

    def _clip_to_bounds(self, rows: Array) -> Array:
        return np.asarray(rows.clip(self._space.low, self._space.high))


def _is_repairable(constraint_values: Array) -> Array:
    """Return which rows are infeasible and have only finite constraint values."""
    return np.asarray(
        (constraint_values > 0).any(axis=1) & (np.abs(constraint_values) < 1e100).all(axis=1)
    )
