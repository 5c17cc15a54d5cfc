"""Calls of a problem's constraints without its objective. They do not count as evaluations."""

import functools
from collections.abc import Callable

import numpy as np

import rofw
from rofw import Array


class ConstraintCaller:
    """Computes the `constraint_values` of a `ConstraintResult`."""

    def __init__(self, problem: rofw.Problem) -> None:
        self._problem = problem
        self._equality, self._constraint = (
            self._bind_function(function) if function else None
            for function in (problem.equality, problem.constraint)
        )

    def _bind_function(self, function: Callable[..., object]) -> Callable[[Array], object]:
        """Return `function` as a callable of one decoded solution, or of a batch of them."""
        problem = self._problem
        if isinstance(terms := function, rofw.Terms):
            return lambda solution: np.concatenate([*terms.each(solution).values()])
        if problem.space.variables:
            return function
        compiled = rofw.compiled(function)
        return compiled if problem.data is None else functools.partial(compiled, problem.data)

    def _call_function(self, function: Callable[[Array], object], rows: Array) -> list[Array]:
        """Return the vector that `function` gives for each of `rows`."""
        space = self._problem.space
        if self._problem.batch:
            return list(np.array(function(space.shown_rows(rows)), float).reshape(len(rows), -1))
        return [np.array(function(space.shown(x)), float).ravel() for x in rows]

    def compute_values(self, rows: Array, count: int) -> Array | None:
        """Return `count` constraint values for each of `rows`, or None if a call fails.

        The caller then evaluates `rows`, so that the engine reports the error.
        """
        tolerance, parts = self._problem.tolerance, []
        try:
            if self._equality:
                residuals = np.array(self._call_function(self._equality, rows))
                parts.append(list(np.hstack([residuals - tolerance, -residuals - tolerance])))
            if self._constraint:
                parts.append(self._call_function(self._constraint, rows))
        except Exception:
            return None
        matrix = np.zeros((len(rows), count))
        for row, vectors in zip(matrix, zip(*parts, strict=True), strict=True):
            values = np.concatenate(vectors)[:count]
            row[: len(values)] = values
        return None if np.isnan(matrix).any() else matrix
