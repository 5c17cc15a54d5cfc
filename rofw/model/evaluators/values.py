"""Conversion of the results of user objectives and constraints to floats, with clear errors."""

import numbers
from typing import Any

import numpy as np

from rofw.jit.primitives import BOOLEAN_CONSTRAINT_MESSAGE, LARGE_INTEGER_MESSAGE
from rofw.model.evaluators.evaluations import Evaluations
from rofw.utils.containers import Array
from rofw.utils.errors import ObjectiveError

# Costs are clipped to this. Only a cost that ranks infeasible solutions last lies above.
WORST = 1e290
MAX_EXACT_INTEGER = 2.0**53  # a double represents every integer up to this
SCALAR_TYPES = frozenset({int, float, np.int64, np.float64})
MAX_CONSTRAINT_VALUES = 4096  # further constraint entries are summed into the last
_MAX_LISTED_VIOLATIONS = 8
_MAX_LARGE_INTEGERS = 10_000


class ResultParser:
    """Validates and converts one run's results. Rejects distinct integers that round to one double.

    A single huge constant for invalid solutions is accepted, and so is a huge product.
    """

    def __init__(self, tolerance: float, objective_count: int = 0) -> None:
        self._tolerance, self._objective_count = tolerance, objective_count
        self._rounded: dict[float, int] = {}

    def parse_scalar(self, result: object, x: Any) -> float:
        """Convert the objective's `result` for the solution `x` to a float."""
        values = _to_float_array(result)
        if values is None or values.size != 1:
            advice = "" if values is None else ". For multiple objectives, give objectives="
            raise ObjectiveError(
                f"the objective must return one number, but gave {result!r:.80} for "
                f"{describe_solution(x)}" + advice
            )
        self._check_rounding(result, values)
        return float(values.item())

    def parse_vector(self, result: object, x: Any) -> Any:
        """Convert a multi-objective `result` for the solution `x` to one float per objective."""
        if (
            type(result) is tuple
            and len(result) == self._objective_count
            and all(isinstance(v, float) for v in result)
        ):
            return result
        values = _to_float_array(result)
        if values is not None and values.size == 1 and np.isnan(values).all():
            return np.full(self._objective_count, np.nan)
        if values is None or values.shape != (self._objective_count,):
            raise ObjectiveError(
                f"the objective must return {self._objective_count} numbers, "
                f"but gave {result!r:.80} for {describe_solution(x)}"
            )
        self._check_rounding(result, values)
        return values

    def parse_batch(
        self, rows: Array, result: object, constraint_result: object, equality_result: object
    ) -> Evaluations:
        """Convert the objective, constraint and equality results of the candidates `rows`."""
        values, count, width = _to_float_array(result), len(rows), self._objective_count
        if values is None:
            raise ObjectiveError(f"the objective must give real numbers, not {result!r:.80}")
        if width and np.atleast_2d(values).shape != (count, width):
            raise ObjectiveError(
                f"{count} candidates need {count} rows of {width} values, not shape {values.shape}"
            )
        if not width and values.size != count:
            raise ObjectiveError(
                f"{count} candidates need {count} values, not shape {values.shape}"
            )
        self._check_rounding(result, values)
        constraints = self.parse_constraints(count, constraint_result, equality_result)
        return Evaluations(rows, values.reshape((count, width) if width else count), *constraints)

    def parse_constraints(
        self, count: int, constraint_result: object, equality_result: object
    ) -> tuple[Array, int]:
        """Return `count` rows of constraint values, and the equality count. Results may be None."""
        constraint_values, equality_count = _to_constraint_matrix(count, constraint_result), 0
        if equality_result is not None:
            residuals = _to_constraint_matrix(count, equality_result)
            constraint_values = np.hstack(
                [residuals - self._tolerance, -residuals - self._tolerance, constraint_values]
            )
            equality_count = residuals.shape[1]
        if constraint_values.shape[1] > MAX_CONSTRAINT_VALUES:
            rest = np.maximum(constraint_values[:, MAX_CONSTRAINT_VALUES - 1 :], 0).cumsum(axis=1)[
                :, -1:
            ]
            constraint_values = np.hstack([constraint_values[:, : MAX_CONSTRAINT_VALUES - 1], rest])
        return np.ascontiguousarray(constraint_values), equality_count

    def _check_rounding(self, result: object, values: Array) -> None:
        """Raise if an integer in `result` rounds to the same double as a different earlier one."""
        if not (np.abs(values) >= MAX_EXACT_INTEGER).any():
            return
        if len(self._rounded) > _MAX_LARGE_INTEGERS:
            self._rounded.clear()
        for exact in np.array(result, dtype=object).ravel():
            if isinstance(exact, numbers.Integral):
                earlier = self._rounded.setdefault(float(exact), int(exact))
                if earlier != int(exact):
                    cause = f"the objective gave {earlier} and {exact}, but {LARGE_INTEGER_MESSAGE}"
                    raise ObjectiveError(cause)


def _to_constraint_matrix(count: int, result: object) -> Array:
    constraint_values = (
        np.zeros((count, 0)) if result is None else np.atleast_1d(to_constraint_array(result))
    )
    if len(constraint_values) != count != 1:
        raise ObjectiveError(
            f"{count} candidates need {count} violations, not {len(constraint_values)}"
        )
    return constraint_values.reshape(count, constraint_values.size // count)


def describe_violations(constraint_values: Array, equality_count: int, tolerance: float) -> str:
    """Describe the violated entries of `constraint_values` and their sizes, largest first."""
    equality_count = min(equality_count, len(constraint_values) // 2)
    residuals = constraint_values[: 2 * equality_count].reshape(2, -1).max(axis=0, initial=-np.inf)
    violations = []
    for name, entries, shift in (
        ("equality", residuals, tolerance),
        ("constraint", constraint_values[2 * equality_count :], 0),
    ):
        for entry in np.flatnonzero(entries > 0):
            where = f"the {name}" if len(entries) == 1 else f"entry {entry} of the {name}"
            violations.append((entries[entry], f"{where} by {entries[entry] + shift:.3g}"))
    texts = [text for _, text in sorted(violations, key=lambda pair: -pair[0])]
    if len(texts) > _MAX_LISTED_VIOLATIONS:
        texts = [*texts[:_MAX_LISTED_VIOLATIONS], f"{len(texts) - _MAX_LISTED_VIOLATIONS:,} more"]
    return ", ".join(texts)


def to_constraint_array(result: object) -> Array:
    """Convert a constraint's `result` to a float array. Reject booleans and non-numbers."""
    if _contains_boolean(result):
        raise ObjectiveError(BOOLEAN_CONSTRAINT_MESSAGE)
    if (constraint_values := _to_float_array(result)) is None:
        raise ObjectiveError(f"the constraint must give real numbers, not {result!r:.80}")
    return constraint_values


def _contains_boolean(result: object) -> bool:
    if isinstance(result, list | tuple):
        return any(map(_contains_boolean, result))
    return isinstance(result, bool) or getattr(result, "dtype", None) == np.bool_


def _to_float_array(result: Any) -> Array | None:
    """Convert `result` to a float array. Return None for strings, None and complex numbers."""
    try:
        # A tensor that tracks gradients gives a list, but no array.
        foreign = hasattr(result, "tolist") and not isinstance(result, np.ndarray | np.generic)
        array = np.asarray(result.tolist() if foreign else result)
        if array.dtype.kind == "O" and not any(isinstance(v, str) for v in array.flat):
            return np.array([float(value) for value in array.flat]).reshape(array.shape)
    except (TypeError, ValueError, OverflowError):
        return None
    if np.ma.is_masked(result):
        return np.where(np.ma.getmaskarray(result), np.nan, array)
    return array.astype(float) if array.dtype.kind in "biuf" else None


def make_nan_error(x: Any) -> ObjectiveError:
    return ObjectiveError(f"the objective or its constraint gave NaN for {describe_solution(x)}")


def describe_solution(x: Any) -> str:
    if isinstance(x, dict):
        return f"the solution {x}"
    return f"the solution {x.tolist()}" if x.size <= 1000 else f"the solution {x}"
