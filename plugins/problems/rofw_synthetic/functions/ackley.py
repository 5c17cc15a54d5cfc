"""Ackley's function, in a form that is accurate near the minimum and exactly 0 there."""

import math

import numpy as np

import rofw
from rofw import Array
from rofw_synthetic.functions.family import BenchmarkFunction


@rofw.kernel
def compute_cosine_term(x: float) -> float:
    """Return 1 - cos 2πx, computed as 2 sin² πx to avoid cancellation."""
    sine = math.sin(math.pi * x)
    return 2 * sine * sine


@rofw.kernel
def evaluate_from_sums(square_sum: float, cosine_sum: float, n: int) -> float:
    radius = math.sqrt(max(square_sum, 0.0) / n)
    return -20 * math.expm1(-0.2 * radius) - math.e * math.expm1(-cosine_sum / n)


@rofw.kernel
def compute_sums(x: Array) -> tuple[float, float]:
    square_sum = cosine_sum = 0.0
    for i in range(x.size):
        square_sum += x[i] * x[i]
        cosine_sum += compute_cosine_term(x[i])
    return square_sum, cosine_sum


@rofw.kernel
def evaluate_ackley(data: int, x: Array) -> float:
    square_sum, cosine_sum = compute_sums(x)
    return evaluate_from_sums(square_sum, cosine_sum, x.size)


@rofw.kernel
def reset_state(state: rofw.Record, x: Array) -> None:
    state.square_sum, state.cosine_sum = compute_sums(x)
    state.value = evaluate_from_sums(state.square_sum, state.cosine_sum, x.size)
    state.moves_since_reset = 0


@rofw.kernel
def compute_sums_after_move(state: rofw.Record, x: Array, move: rofw.Move) -> tuple[float, float]:
    old, new = x[move.i], move.value
    return state.square_sum + (new * new - old * old), state.cosine_sum + (
        compute_cosine_term(new) - compute_cosine_term(old)
    )


@rofw.kernel
def compute_delta(state: rofw.Record, x: Array, move: rofw.Move) -> float:
    square_sum, cosine_sum = compute_sums_after_move(state, x, move)
    return float(evaluate_from_sums(square_sum, cosine_sum, x.size) - state.value)


@rofw.kernel
def commit_move(state: rofw.Record, x: Array, move: rofw.Move) -> None:
    state.square_sum, state.cosine_sum = compute_sums_after_move(state, x, move)
    state.value = evaluate_from_sums(state.square_sum, state.cosine_sum, x.size)
    x[move.i] = move.value
    state.moves_since_reset += 1
    # Recompute periodically: the square root amplifies rounding drift as the sum nears 0.
    if state.moves_since_reset >= x.size:
        reset_state(state, x)


def compute_gradient(x: Array) -> Array:
    radius = math.sqrt(np.mean(x * x))
    radial_part = 4 * math.exp(-0.2 * radius) * x / radius if radius else 0.0
    cosine_part = math.tau * math.exp(np.mean(np.cos(math.tau * x))) * np.sin(math.tau * x)
    return np.asarray((radial_part + cosine_part) / len(x))


class Ackley(BenchmarkFunction, name="ackley", reproducible=True):
    """Ackley's function (1987) on [-32.768, 32.768]: multimodal, with one deep central basin."""

    default_bounds = (-32.768, 32.768)

    def build(self) -> rofw.Problem:
        def make_state() -> object:
            return rofw.record(square_sum=0.0, cosine_sum=0.0, value=0.0, moves_since_reset=0)

        delta = rofw.Delta(compute_delta, reset=reset_state, commit=commit_move, state=make_state)
        return self.make_problem(
            evaluate_ackley, 0.0, deltas={"set": delta}, gradient=compute_gradient
        )
