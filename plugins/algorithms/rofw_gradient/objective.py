"""The cost and its gradient, as requests to the run loop, so that every evaluation is counted."""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

import rofw
from rofw import Array
from rofw_gradient.constraint_calls import ConstraintCaller
from rofw_gradient.precision import Evaluate, detect_low_precision

ReturnValue = TypeVar("ReturnValue")
RequestGenerator = Generator[Any, Any, ReturnValue]

FORWARD_STEP = math.sqrt(math.ulp(1.0))
_CENTRAL_STEP = 1e-7
# The relative steps of central differences on a low-precision function, in the order of their use.
# The first suits float32 or six digits, larger ones fewer digits, and smaller ones narrow valleys.
COARSE_STEPS = 1e-3, 1e-2, 1e-1, 1e-4, 1e-5
_PRECISION_CHECK_FACTOR = 8  # precision is checked at each power of this count of Jacobians
_MAX_DERIVATIVE = 1e100  # its square is finite
_MAX_BATCH_ELEMENTS = 2**20


def compute_norm(vector: Array) -> float:
    """Return the Euclidean norm without BLAS, whose result depends on its thread count."""
    return math.sqrt(np.add.reduce(vector * vector, None))


def clip_values(values: Array, low: Array | float, high: Array | float) -> Array:
    """`np.clip`, without the overhead that outweighs its work on a short vector."""
    return np.asarray(np.minimum(np.maximum(values, low), high))


def is_within_limit(values: Array, limit: Array | float) -> bool:
    """Return whether all `abs(values) <= limit`. `count_nonzero` is faster than `all`."""
    return bool(np.count_nonzero(np.abs(values) <= limit) == values.size)


def find_gradient_function(problem: rofw.Problem) -> Callable[[Array], Array] | None:
    """Return `problem.gradient`, or an equivalent from its other derivatives, or None."""
    residuals, jacobian, minibatch = problem.residuals, problem.jacobian, problem.minibatch
    if problem.gradient:
        return problem.gradient
    if minibatch:
        return lambda x: minibatch(x, np.arange(problem.samples))[1]
    if not (residuals and jacobian):
        return None

    def compute_least_squares_gradient(x: Array) -> Array:
        output = residuals(x.copy())
        values = validate_derivative("residuals", output, (max(1, np.size(output)),), x)
        matrix = validate_derivative("jacobian", jacobian(x.copy()), (len(values), len(x)), x)
        return np.asarray(2 * (values[:, np.newaxis] * matrix).sum(axis=0))

    return compute_least_squares_gradient


def validate_derivative(name: str, output: Any, shape: tuple[int, ...], x: Array) -> Array:
    """Return `output` of the problem's function `name` at `x` as a new, finite array of `shape`.

    Raise `ObjectiveError` if it is not numeric, has another shape, or contains NaN.
    """
    try:
        values = np.asarray(output, dtype=float)
    except (TypeError, ValueError):
        raise rofw.ObjectiveError(f"the {name} must return numbers, not {output!r:.80}") from None
    if values.shape != shape and not values.size == math.prod(shape) == 1:
        raise rofw.ObjectiveError(f"the {name} must have shape {shape}, not {values.shape}")
    if is_within_limit(values, _MAX_DERIVATIVE):
        return values.reshape(shape).copy("K")  # the problem may reuse its array
    if np.isnan(values).any():
        raise rofw.ObjectiveError(f"the {name} returned NaN for the solution {x}")
    return clip_values(values.reshape(shape), -_MAX_DERIVATIVE, _MAX_DERIVATIVE)


def _is_close(values: Array | None, expected: Array) -> bool:
    return values is not None and np.allclose(values, expected, rtol=1e-6, atol=1e-12)


class EvaluatedPoint(NamedTuple):
    x: Array
    cost: float
    constraint_values: Array


class MeritFunction(Protocol):
    """Combines the objective's cost and the constraint values into one cost."""

    def __call__(self, result: rofw.ConstraintResult) -> Array: ...

    def compute_partials(self, constraint_values: Array) -> tuple[float, Array]:
        """Return the merit's derivatives by the objective's cost and by each constraint value."""


class DifferentiableObjective:
    """Evaluates the cost and its derivatives. A cost of `WORST` or more means an infinite value.

    `scale` is each variable's characteristic length, and `is_free` marks those with `low < high`.
    `best_point` is the best point since it was last reset. If `merit` is set, it computes the
    costs from the objective and constraint values. `coarse_step` is one of `COARSE_STEPS` once low
    precision has been detected, and None before. `gradient_function` is that of the objective
    alone, and `is_analytic` says whether the cost's gradient needs no finite differences.
    """

    def __init__(self, run: rofw.Run, uses_gradient: bool = True) -> None:
        assert run.space.box
        problem = run.problem
        self.run, self.problem, self.space = run, problem, run.space.box
        self.gradient_function = find_gradient_function(problem) if uses_gradient else None
        self.is_analytic = (
            bool(self.gradient_function or problem.gradient) and not problem.constrained
        )
        # Only an evaluation can be timed out, or survive a crash.
        can_call = self.gradient_function and problem.constrained and not problem.is_fault_tolerant
        self.constraint_caller = ConstraintCaller(problem) if can_call else None
        self.is_free, self.scale = self.space.low < self.space.high, self.space.spread
        self.merit: MeritFunction | None = None
        self.best_point = self._latest_point = EvaluatedPoint(self.scale, math.inf, np.zeros(0))
        self.coarse_step: float | None = None
        self._jacobian_count, self._next_precision_check = 0, _PRECISION_CHECK_FACTOR

    def clip_to_bounds(self, x: Array) -> Array:
        return clip_values(x, self.space.low, self.space.high)

    def find_pinned_variables(self, x: Array, gradient: Array) -> Array:
        """Return a mask of the variables whose descent direction is blocked by a bound."""
        at_low, at_high = x <= self.space.low, x >= self.space.high
        if not (np.count_nonzero(at_low) or np.count_nonzero(at_high)):
            return at_low
        return np.asarray((at_low & (gradient >= 0)) | (at_high & (gradient <= 0)))

    def evaluate_rows(self, rows: Array, new_iteration: bool = False) -> RequestGenerator[Array]:
        """Request the costs of `rows`, apply `merit` if it is set, and update `best_point`."""
        if self.merit:
            result = yield rofw.ConstraintRequest(rows, new_iteration)
            costs, constraint_values = self.merit(result), result.constraint_values
            self._latest_point = EvaluatedPoint(rows[-1].copy(), costs[-1], constraint_values[-1])
        else:
            costs, constraint_values = (yield rofw.Batch(rows, new_iteration)), rows[:, :0]
        if costs[row := costs.argmin()] < self.best_point.cost:
            self.best_point = EvaluatedPoint(
                rows[row].copy(), float(costs[row]), constraint_values[row]
            )
        return costs

    def evaluate_cost(self, x: Array, new_iteration: bool = True) -> RequestGenerator[float]:
        return float((yield from self.evaluate_rows(x[np.newaxis], new_iteration))[0])

    def update_scales(self, x: Array, cost: float) -> RequestGenerator[None]:
        """Scale each variable by its magnitude in `x`, unless the cost is insensitive to that."""
        if self.problem.samples or (self.is_analytic and self.run.spent > 1):
            return
        self.scale = self.space.scale_at(x)
        is_small = np.zeros(len(x), bool) if self.is_analytic else self.scale < self.space.spread
        for indices, _, rows in self.generate_probes(x, is_small, relative_step=1e-3):
            insensitive = indices[
                np.abs((yield from self.evaluate_rows(rows)) - cost) <= 1e-8 * abs(cost)
            ]
            self.scale[insensitive] = self.space.spread[insensitive]

    def compute_gradient(self, x: Array, cost: float) -> RequestGenerator[Array]:
        """Return the gradient at `x`, which was just evaluated and has the finite `cost`."""
        if self.is_analytic:
            return self.call_gradient(x)
        if self.gradient_function and self.merit:
            gradient = yield from self._compute_merit_gradient(self.merit, x)
        else:
            evaluate = self.evaluate_cost_column
            [gradient] = yield from self.estimate_jacobian(evaluate, x, np.array([cost]))
        return clip_values(gradient, -_MAX_DERIVATIVE, _MAX_DERIVATIVE)

    def call_gradient(self, x: Array) -> Array:
        """Return the gradient of the objective's cost at `x`, from `gradient_function`."""
        assert self.gradient_function
        output = self.gradient_function(x.copy())
        return self.problem.sign * validate_derivative("gradient", output, x.shape, x)

    def _compute_merit_gradient(self, merit: MeritFunction, x: Array) -> RequestGenerator[Array]:
        """Apply the chain rule to the objective's gradient and the constraints' Jacobian."""
        point = self.best_point if np.array_equal(self.best_point.x, x) else self._latest_point
        if not np.array_equal(point.x, x):
            yield from self.evaluate_cost(x, new_iteration=False)
            point = self._latest_point
        cost_weight, weights = merit.compute_partials(point.constraint_values)
        gradient = cost_weight * self.call_gradient(x)
        if not weights.any():
            return gradient
        jacobian = yield from self.estimate_constraint_jacobian(x, point.constraint_values)
        return np.asarray(
            gradient + (weights[:, np.newaxis] * jacobian[: len(weights)]).sum(axis=0)
        )

    def estimate_constraint_jacobian(
        self, x: Array, constraint_values: Array, unit: Array | float = 1.0
    ) -> RequestGenerator[Array]:
        """Return the derivatives of `constraint_values` at `x` per `unit`, by finite differences.

        Call the constraints without the objective if possible, and otherwise request evaluations.
        """
        if not (count := len(constraint_values)):
            return np.zeros((0, len(x)))
        reference = constraint_values.clip(-_MAX_DERIVATIVE, _MAX_DERIVATIVE)
        caller = self.constraint_caller

        def evaluate_constraints(rows: Array) -> RequestGenerator[Array]:
            values = caller.compute_values(rows, count) if caller else None
            is_finite = np.ones(len(rows), bool)
            if values is None:
                costs, values = yield rofw.ConstraintRequest(rows, new_iteration=False)
                values, is_finite = values[:, :count], costs < rofw.WORST
            values = np.where(np.abs(values) < _MAX_DERIVATIVE, values, reference)
            # The column of the cost only marks failures: the objective may be noisy or imprecise.
            return np.column_stack([np.where(is_finite, values[:, 0], rofw.WORST), values])

        if caller and not _is_close(caller.compute_values(x[np.newaxis], count), constraint_values):
            caller = None
        outputs = np.r_[reference[0], reference]
        matrix = yield from self.estimate_jacobian(evaluate_constraints, x, outputs, unit=unit)
        if caller and not matrix.any():  # a constraint may return what the objective last stored
            caller = None
            matrix = yield from self.estimate_jacobian(evaluate_constraints, x, outputs, unit=unit)
        return matrix[1:].clip(-_MAX_DERIVATIVE, _MAX_DERIVATIVE)

    def evaluate_cost_column(self, rows: Array) -> RequestGenerator[Array]:
        return (yield from self.evaluate_rows(rows))[:, np.newaxis]

    def estimate_jacobian(
        self,
        evaluate: Evaluate,
        x: Array,
        outputs: Array,
        central: bool = False,
        unit: Array | float = 1.0,
    ) -> RequestGenerator[Array]:
        """Return the derivatives of `outputs` at `x` per `unit`, by finite differences."""
        central = central or self.coarse_step is not None
        relative_step = self.coarse_step or (_CENTRAL_STEP if central else FORWARD_STEP)
        changes, spans = np.zeros((len(x), len(outputs))), np.zeros(len(x))
        for direction in (1, -1):
            # A forward difference falls back to a backward one where the cost is infinite.
            selected = self.is_free if central else self.is_free & (spans == 0)
            for indices, steps, rows in self.generate_probes(x, selected, direction, relative_step):
                probed = yield from evaluate(rows)
                finite = probed[:, 0] < rofw.WORST
                indices, steps = indices[finite], steps[finite]
                changes[indices] += (probed[finite] - outputs) * np.sign(steps)[:, np.newaxis]
                spans[indices] += np.abs(steps)
        is_due = self._is_precision_check_due(changes[self.is_free])
        if is_due and (yield from self.check_precision(evaluate, x, outputs)):
            return (yield from self.estimate_jacobian(evaluate, x, outputs, central, unit))
        return np.ascontiguousarray(changes.T * unit / np.where(spans, spans, 1.0))

    def _is_precision_check_due(self, changes: Array) -> bool:
        """Count a Jacobian. Checks during a descent limit what it spends on wrong derivatives."""
        self._jacobian_count += 1
        if self.coarse_step:
            return False
        if self._jacobian_count == 1:  # an output that ignores most probes may be rounded
            return bool(2 * np.count_nonzero(changes, axis=0).min() < len(changes))
        if self._jacobian_count < self._next_precision_check:
            return False
        self._next_precision_check *= _PRECISION_CHECK_FACTOR
        return True

    def check_precision(
        self, evaluate: Evaluate, x: Array, outputs: Array
    ) -> RequestGenerator[bool]:
        """Switch to coarse differences if `evaluate` has low precision, and return whether so."""
        if (
            yield from detect_low_precision(
                evaluate, self.space, x, outputs, self.get_magnitudes(x)
            )
        ):
            self.coarse_step = COARSE_STEPS[0]
            if "derivatives" in self.run.used:
                self.run.used["derivatives"] = "finite differences for low precision"
        return self.coarse_step is not None

    def get_magnitudes(self, x: Array) -> Array:
        """Return each variable's magnitude, to which finite-difference steps are relative."""
        if self.coarse_step:
            width = self.space.high - self.space.low
            return np.asarray(np.minimum(np.maximum(np.abs(x), self.scale), width))
        return np.asarray(np.maximum(np.abs(x), np.minimum(self.scale, 1.0)))

    def generate_probes(
        self, x: Array, selected: Array, direction: int = 1, relative_step: float = FORWARD_STEP
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield batches of `(indices, steps, rows)` for finite differences.

        Each row is `x` with one `selected` variable perturbed, within the bounds.
        """
        steps = relative_step * self.get_magnitudes(x)
        steps[self.space.high - x < np.minimum(steps, x - self.space.low)] *= -1
        moved = self.clip_to_bounds(x + direction * steps)
        all_indices = np.flatnonzero(selected & (moved != x))
        batch_size = _MAX_BATCH_ELEMENTS // len(x) + 1
        for offset in range(0, len(all_indices), batch_size):
            indices = all_indices[offset : offset + batch_size]
            rows = np.tile(x, (len(indices), 1))
            rows[np.arange(len(indices)), indices] = moved[indices]
            yield indices, (moved - x)[indices], rows

    def find_finite_start(self, x: Array) -> RequestGenerator[tuple[Array, float]]:
        """Return `x` and its cost, or if that is infinite, a random point with a finite cost."""
        while (cost := (yield from self.evaluate_cost(x))) >= rofw.WORST:
            x = self.run.sample(1)[0]
        return x, cost

    def probe_random_directions(self, x: Array) -> RequestGenerator[None]:
        """Evaluate random steps of many lengths, to escape a plateau or a badly estimated scale."""
        generator = self.run.generator()
        for step_length in np.geomspace(10, 1e-9, 16):
            steps = step_length * self.scale * generator.standard_normal((2, len(x)))
            yield from self.evaluate_rows(self.clip_to_bounds(x + np.vstack([steps, -steps])))
