"""The base class of the test functions: a dimension, box bounds and a known minimum."""

from typing import Any, ClassVar

import numpy as np

import rofw
from rofw import Array

_MAX_BOUND = 1e30  # fourth powers stay finite


class BenchmarkFunction(rofw.ProblemFamily):
    objective_label = "function value"

    default_bounds: ClassVar[tuple[float, float]]
    minimizer: ClassVar[float] = 0.0  # in every variable

    n: int = rofw.param(10, low=1, high=rofw.MOST_VARIABLES, help="The number of variables.")
    low: float | None = rofw.param(
        None,
        low=-_MAX_BOUND,
        high=_MAX_BOUND,
        help="Every variable's lower bound, if not the default.",
    )
    high: float | None = rofw.param(
        None,
        low=-_MAX_BOUND,
        high=_MAX_BOUND,
        help="Every variable's upper bound, if not the default.",
    )

    def _get_bounds(self) -> tuple[float, float]:
        low, high = self.default_bounds
        return low if self.low is None else self.low, high if self.high is None else self.high

    def validate(self) -> None:
        low, high = self._get_bounds()
        if low >= high:
            raise rofw.InputError(f"low ({low:g}) must be less than high ({high:g})")

    def make_problem(
        self, objective: rofw.Kernel, minimum: float, **capabilities: Any
    ) -> rofw.Problem:
        """Return the problem. Its optimum is `minimum` if the bounds contain the minimizer."""
        low, high = self._get_bounds()
        optimum = minimum if low <= self.minimizer <= high else None
        space = rofw.Reals(self.n, low, high)
        return rofw.Problem(objective, space, "min", optimum=optimum, data=0, **capabilities)


def make_diagonal_matrix(entries: Array) -> Array:
    rofw.check_memory("a matrix of derivatives", 8 * len(entries) ** 2)
    return np.diag(entries)
