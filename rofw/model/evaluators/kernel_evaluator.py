"""The evaluator of an objective and constraints that are all kernels or terms."""

import functools

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, is_trusted, kernel
from rofw.jit.primitives import copy, to_objective_value, write_constraint_values
from rofw.jit.retention import cache_kernel_factory
from rofw.model.evaluators.base import EvaluationKernel, EvaluationTuple, Evaluator
from rofw.model.evaluators.evaluations import Evaluations
from rofw.model.evaluators.named_kernels import make_record_layout, wrap_with_record
from rofw.model.evaluators.values import MAX_CONSTRAINT_VALUES
from rofw.model.objective import MAX_OBJECTIVES, ProblemBase
from rofw.model.spaces.named import Named
from rofw.utils.containers import Array
from rofw.utils.errors import ObjectiveError

# With several objectives, their values precede the constraint values in the output buffer, and the
# kernel returns their number. The extra slot detects an excess.
_VALUE_SLOTS = MAX_OBJECTIVES + 1
_ROW_COUNT, _VALUE_COUNT, _CONSTRAINT_COUNT, _EQUALITY_COUNT = range(4)


class KernelEvaluator(Evaluator):
    """Links the functions into one kernel."""

    def __init__(self, problem: ProblemBase) -> None:
        super().__init__(problem)
        space, terms = problem.space, problem.terms
        layouts = terms.layouts if terms else {}
        kernels = {r: f for r, f in problem.functions.items() if f and r not in layouts}
        self._is_trusted = all(map(is_trusted, kernels.values())) and not space.variables
        self._is_trusted &= not any(layout.may_raise for layout in layouts.values())
        data = problem.data
        if kernels and isinstance(space, Named):
            kernels = {role: wrap_with_record(f, space) for role, f in kernels.items()}
            data = make_record_layout(space)
        elif data is None:
            kernels = {role: _wrap_with_copy(function) for role, function in kernels.items()}
            data = np.zeros(space.n if kernels else 0, space.wide)
        functions = [kernels.get(role, _return_none) for role in problem.functions]
        if terms:  # each function then has data of its own
            parts = [
                terms.make_function(role) if role in layouts else (function, data)
                for role, function in zip(problem.functions, functions, strict=True)
            ]
            functions = [_bind_data_index(part[0], index) for index, part in enumerate(parts)]
            data = tuple(function_data for _, function_data in parts)
        self._value_count, self._constraint_count = len(problem.objective_senses) or 1, 0
        self._is_multi_objective = bool(problem.objective_senses)
        objective, constraint, equality = functions
        function = _combine_functions(
            objective, constraint, equality, problem.tolerance, self._is_multi_objective
        )
        self._inlined_kernel = EvaluationKernel(function, data)
        self._output = np.empty(
            MAX_CONSTRAINT_VALUES + (_VALUE_SLOTS if self._is_multi_objective else 0)
        )

    @functools.cached_property
    def kernel(self) -> EvaluationKernel:
        """It calls a user's code by pointer, so that editing that code recompiles no loop."""
        return (
            self._inlined_kernel
            if self._is_trusted
            else self._inlined_kernel.to_pointer(self._space)
        )

    @functools.cached_property
    def _row_loop(self) -> Kernel:
        return compiled(_make_row_loop(self.kernel.evaluate, self._is_multi_objective))

    def evaluate_rows(self, rows: Array) -> list[Evaluations]:
        rows, expected_count = np.ascontiguousarray(rows, self._space.dtype), self._value_count
        counts, failures = np.array([0, expected_count, 0, 0]), []
        values = np.empty((len(rows), expected_count))
        matrix = np.zeros((len(rows), self._constraint_count))
        try:
            self._row_loop(self.kernel.data, rows, self._output, values, matrix, counts)
            if (actual := counts[_VALUE_COUNT]) != expected_count:
                raise ObjectiveError(
                    f"the objective must return {expected_count} numbers, "
                    f"but gave {actual if actual < _VALUE_SLOTS else 'more'}"
                )
        except BaseException as error:
            failures = [Evaluations.from_failure(rows[counts[_ROW_COUNT] :][:1], error)]
        row_count, _, count, equality_count = counts.tolist()
        if count > self._constraint_count and not failures:  # the last row did not fit
            matrix = np.pad(matrix, ((0, 0), (0, count - self._constraint_count)))
            matrix[row_count - 1] = self._output[-MAX_CONSTRAINT_VALUES:][:count]
            self._constraint_count = count
        values = values if self._is_multi_objective else values[:, 0]
        record = Evaluations(rows, values, matrix, equality_count).select_rows(0, row_count)
        return self.split_at_nan(record) + failures


@cache_kernel_factory
def _make_row_loop(evaluate: Kernel, is_multi_objective: bool) -> Kernel:
    offset = _VALUE_SLOTS if is_multi_objective else 0

    @kernel
    def evaluate_rows(
        data: object, rows: Array, output: Array, values: Array, matrix: Array, counts: Array
    ) -> None:
        """Fill `values` and the constraints' `matrix`, and report the progress in `counts`.

        Stop at a NaN, a wrong number of values, or more constraint values than fit.
        """
        for row in range(len(rows)):
            value, count, counts[_EQUALITY_COUNT] = evaluate(data, rows[row], row, output)
            if is_multi_objective and value != values.shape[1]:
                counts[_VALUE_COUNT] = value
                return
            counts[_ROW_COUNT], counts[_CONSTRAINT_COUNT] = row + 1, count
            is_last = count > matrix.shape[1]
            for i in range(values.shape[1]):
                values[row, i] = output[i] if is_multi_objective else value
                is_last |= np.isnan(values[row, i])
            for i in range(min(count, matrix.shape[1])):
                matrix[row, i] = output[offset + i]
                is_last |= np.isnan(matrix[row, i])
            if is_last:
                return

    return evaluate_rows


@kernel
def _return_none(data: object, x: Array) -> None:
    pass


@cache_kernel_factory
def _bind_data_index(function: Kernel, index: int) -> Kernel:
    @kernel
    def call_with_own_data(parts: tuple[object, ...], x: Array) -> object:
        return function(parts[index], x)

    return call_with_own_data


def _wrap_with_copy(function: Kernel) -> Kernel:
    """Adapt `function(x)` to take `(wide, x)`, and call it on a copy of `x` in `wide`."""

    @kernel
    def call_on_copy(wide: Array, x: Array) -> object:
        copy(wide, x)
        return function(wide)

    return call_on_copy


@cache_kernel_factory
def _combine_functions(
    objective: Kernel,
    constraint: Kernel,
    equality: Kernel,
    tolerance: float,
    is_multi_objective: bool,
) -> Kernel:
    """Combine the three functions into the `evaluate` kernel of an `EvaluationKernel`."""

    @kernel
    def evaluate_candidate(data: object, x: Array, row: int, output: Array) -> EvaluationTuple:
        if is_multi_objective:
            value = float(
                write_constraint_values(output[:_VALUE_SLOTS], 0, objective(data, x), 1.0, 0.0)
            )
            output = output[_VALUE_SLOTS:]
        else:
            value = to_objective_value(objective(data, x))
        residuals = equality(data, x)
        equality_count = write_constraint_values(output, 0, residuals, 1.0, tolerance)
        count = write_constraint_values(output, equality_count, residuals, -1.0, tolerance)
        count = write_constraint_values(output, count, constraint(data, x), 1.0, 0.0)
        return value, count, equality_count

    return evaluate_candidate
