"""Evaluators that call plain Python functions, on one solution or on a matrix of them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import is_kernel
from rofw.model.evaluators.base import CallbackBuffer, EvaluationKernel, Evaluator, Steps
from rofw.model.evaluators.evaluations import Evaluations, stack_padded
from rofw.model.evaluators.values import (
    MAX_EXACT_INTEGER,
    SCALAR_TYPES,
    ResultParser,
    to_constraint_array,
)
from rofw.model.objective import ProblemBase
from rofw.utils.containers import Array


class PythonEvaluator(Evaluator):
    """Calls the functions on one solution at a time. Each call receives its own copy."""

    def __init__(self, problem: ProblemBase) -> None:
        super().__init__(problem)
        self._parser = ResultParser(problem.tolerance, len(problem.objective_senses))
        self._objective, *self._constraints = (
            function and self._bind_function(role, function)
            for role, function in problem.functions.items()
        )
        self._buffer = CallbackBuffer.allocate(problem.space)
        self._callback = self._make_callback()

    @functools.cached_property
    def kernel(self) -> EvaluationKernel:
        return self._buffer.make_kernel(self._space, self._callback)

    def _bind_function(
        self, role: str, function: Callable[..., object]
    ) -> Callable[[Array], object]:
        """Return `function` as a callable of one internal vector, or of a matrix if `batch`."""
        space, data, terms = self._space, self._problem.data, self._problem.terms
        if terms and role in terms.layouts:
            terms_kernel, terms_data = terms.make_function(role)
            return functools.partial(compiled(terms_kernel), terms_data)
        if space.variables:
            decode_solution = space.shown_rows if self._problem.batch else space.shown
            return lambda x: getattr(function, "py_func", function)(decode_solution(x))
        function = compiled(function) if is_kernel(function) else function
        return function if data is None else functools.partial(function, data)

    def _call_constraints(self, x: Array) -> list[Array | None]:
        """Return the values of the constraint and the equality at `x`, or None where absent."""
        return [
            function and to_constraint_array(function(x.copy())) for function in self._constraints
        ]

    def _make_callback(self) -> Callable[[], Any]:
        """Return a function that evaluates the buffer's `x`, and stores its constraint values."""
        # It runs for every evaluation, so bind what it uses to locals in advance.
        objective, (constraint, equality), parser = self._objective, self._constraints, self._parser
        (x, constraint_values, counts), space = self._buffer, self._space
        copy_x, store_constraints = x.copy, self._buffer.store_constraints
        is_scalar = not self._problem.objective_senses
        parse = parser.parse_scalar if is_scalar else parser.parse_vector

        def evaluate_candidate() -> object:
            value: Any = objective(copy_x())
            if equality:
                store_constraints(*parser.parse_constraints(1, *self._call_constraints(x)))
            elif constraint and type(result := constraint(copy_x())) in SCALAR_TYPES:
                constraint_values[0], counts[0] = result, 1
            elif constraint:
                store_constraints(*parser.parse_constraints(1, to_constraint_array(result), None))
            if is_scalar and isinstance(value, float):
                return value
            if (
                is_scalar
                and type(value) in SCALAR_TYPES
                and abs(integer := int(value)) < MAX_EXACT_INTEGER
            ):
                return integer
            return parse(value, space.shown(x) if space.variables else x)

        return evaluate_candidate

    def evaluate_rows(self, rows: Array) -> list[Evaluations]:
        (x, buffered, counts), is_scalar = self._buffer, not self._problem.objective_senses
        values, blocks, failures = [], [], []
        try:
            for x[:] in rows:
                value = self._callback()
                blocks.append(buffered[np.newaxis, : counts[0]].copy())
                values.append(value)
                has_nan = math.isnan(value) if is_scalar else any(map(math.isnan, value))
                if has_nan or (counts[0] and np.isnan(blocks[-1]).any()):
                    break
        except BaseException as error:  # including Ctrl-C, to keep the completed rows
            failures = [Evaluations.from_failure(rows[len(values) :][:1], error)]
        constraint_values = stack_padded(blocks[: len(values)])
        record = Evaluations(
            rows[: len(values)], np.array(values, float), constraint_values, int(counts[1])
        )
        return self.split_at_nan(record) + failures


class BatchEvaluator(PythonEvaluator):
    """Calls functions that take a matrix with a candidate in each row."""

    is_inline = False

    def _call_functions(self, rows: Array) -> Evaluations:
        wide = rows.astype(self._space.wide)
        return self._parser.parse_batch(
            rows, self._objective(wide.copy()), *self._call_constraints(wide)
        )

    def evaluate_rows(self, rows: Array) -> list[Evaluations]:
        try:
            return self.split_at_nan(self._call_functions(rows))
        except BaseException as error:
            return [Evaluations.from_failure(rows, error)]

    def take_evaluations(self, rows: Array, chunk_size: int) -> Steps[list[Evaluations]]:
        return super().take_evaluations(rows, len(rows))

    def _make_callback(self) -> Callable[[], float]:
        def evaluate_candidate() -> float:
            record = self._call_functions(self._buffer.x[np.newaxis])
            self._buffer.store_constraints(record.constraint_values, record.equality_count)
            return float(record.values[0])

        return evaluate_candidate
