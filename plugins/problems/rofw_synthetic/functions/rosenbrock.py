"""Rosenbrock's valley (The Computer Journal, 1960), chained over n variables."""

import numpy as np

import rofw
from rofw import Array
from rofw_synthetic.functions.family import BenchmarkFunction, make_diagonal_matrix


@rofw.kernel
def evaluate_pair(first: float, second: float) -> float:
    valley_residual, offset = second - first * first, 1 - first
    return 100 * valley_residual * valley_residual + offset * offset


@rofw.kernel
def evaluate_rosenbrock(data: int, x: Array) -> float:
    value = 0.0
    for i in range(x.size - 1):
        value += evaluate_pair(x[i], x[i + 1])
    return value


@rofw.kernel
def compute_delta(state: object, x: Array, move: rofw.Move) -> float:
    i, difference = move.i, 0.0
    if i > 0:
        difference += evaluate_pair(x[i - 1], move.value) - evaluate_pair(x[i - 1], x[i])
    if i < x.size - 1:
        difference += evaluate_pair(move.value, x[i + 1]) - evaluate_pair(x[i], x[i + 1])
    return difference


def compute_gradient(x: Array) -> Array:
    valley_residual, partials = x[1:] - x[:-1] ** 2, np.zeros(len(x))
    partials[:-1] = -400 * x[:-1] * valley_residual - 2 * (1 - x[:-1])
    partials[1:] += 200 * valley_residual
    return partials


def compute_hessian(x: Array) -> Array:
    matrix = make_diagonal_matrix(np.append(1200 * x[:-1] ** 2 - 400 * x[1:] + 2, 0))
    i = np.arange(len(x) - 1)
    matrix[i + 1, i + 1] += 200
    matrix[i, i + 1] = matrix[i + 1, i] = -400 * x[:-1]
    return matrix


def compute_residuals(x: Array) -> Array:
    return np.concatenate([10 * (x[1:] - x[:-1] ** 2), 1 - x[:-1]])


def compute_jacobian(x: Array) -> Array:
    rofw.check_memory("a matrix of derivatives", 16 * len(x) ** 2)
    i = np.arange(len(x) - 1)
    matrix = np.zeros((2 * len(i), len(x)))
    matrix[i, i], matrix[i, i + 1], matrix[len(i) + i, i] = -20 * x[:-1], 10, -1
    return matrix


class Rosenbrock(BenchmarkFunction, name="rosenbrock", reproducible=True):
    """Rosenbrock's function (1960) on [-5, 10]: a narrow curved valley, minimal at all ones."""

    default_bounds = (-5.0, 10.0)
    minimizer = 1.0

    n: int = rofw.param(10, low=2, high=rofw.MOST_VARIABLES, help="The number of variables.")

    def build(self) -> rofw.Problem:
        return self.make_problem(
            evaluate_rosenbrock,
            0.0,
            deltas={"set": rofw.Delta(compute_delta)},
            gradient=compute_gradient,
            hessian=compute_hessian,
            residuals=compute_residuals,
            jacobian=compute_jacobian,
        )
