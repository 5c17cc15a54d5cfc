"""Functions that sum one term for each variable."""

import functools
import math

import numpy as np

import rofw
from rofw import Array
from rofw_synthetic.functions.family import BenchmarkFunction, make_diagonal_matrix


@functools.cache
def _make_sum_kernels(term: rofw.Kernel) -> tuple[rofw.Kernel, dict[str, rofw.Delta]]:
    """Return the objective that sums `term` over the variables, and its deltas."""

    @rofw.kernel
    def sum_terms(data: int, x: Array) -> float:
        value = 0.0
        for i in range(x.size):
            value += term(x[i])
        return value

    @rofw.kernel
    def compute_delta(state: object, x: Array, move: rofw.Move) -> float:
        return float(term(move.value) - term(x[move.i]))

    return sum_terms, {"set": rofw.Delta(compute_delta)}


@rofw.kernel
def evaluate_sphere_term(x: float) -> float:
    return x * x


@rofw.kernel
def evaluate_rastrigin_term(x: float) -> float:
    """Return x² + 10 - 10 cos 2πx, in a form that avoids cancellation near 0."""
    sine = math.sin(math.pi * x)
    return x * x + 20 * sine * sine


@rofw.kernel
def evaluate_quartic_term(x: float) -> float:
    return x * (x * (x * (x + 1) - 2) - 2)


class Sphere(BenchmarkFunction, name="sphere", reproducible=True):
    """The sum of squares on [-5.12, 5.12]: convex and unimodal."""

    default_bounds = (-5.12, 5.12)

    def build(self) -> rofw.Problem:
        objective, deltas = _make_sum_kernels(evaluate_sphere_term)
        return self.make_problem(
            objective,
            0.0,
            deltas=deltas,
            gradient=lambda x: 2 * x,
            hessian=lambda x: make_diagonal_matrix(np.full(len(x), 2.0)),
            residuals=np.copy,
            jacobian=lambda x: make_diagonal_matrix(np.ones(len(x))),
        )


class Rastrigin(BenchmarkFunction, name="rastrigin", reproducible=True):
    """Rastrigin's function (1974) on [-5.12, 5.12]: a local minimum near each integer point."""

    default_bounds = (-5.12, 5.12)

    def build(self) -> rofw.Problem:
        objective, deltas = _make_sum_kernels(evaluate_rastrigin_term)
        return self.make_problem(
            objective,
            0.0,
            deltas=deltas,
            gradient=lambda x: 2 * x + 10 * math.tau * np.sin(math.tau * x),
            hessian=lambda x: make_diagonal_matrix(2 + 10 * math.tau**2 * np.cos(math.tau * x)),
        )


class Quartic(BenchmarkFunction, name="quartic", reproducible=True):
    """The sum of x⁴ + x³ - 2x² - 2x on [-5, 5]: two local minima in each variable."""

    default_bounds = (-5.0, 5.0)
    minimizer = 0.9222247929324221  # the largest root of 4x³ + 3x² - 4x - 2

    def build(self) -> rofw.Problem:
        objective, deltas = _make_sum_kernels(evaluate_quartic_term)
        return self.make_problem(
            objective,
            self.n * evaluate_quartic_term(self.minimizer),
            deltas=deltas,
            gradient=lambda x: x * (x * (4 * x + 3) - 4) - 2,
            hessian=lambda x: make_diagonal_matrix(x * (12 * x + 6) - 4),
        )
