"""The knapsack's objective, constraint and delta."""

from typing import NamedTuple, Protocol

import numpy as np

import rofw
from rofw import Array


class KnapsackData(NamedTuple):
    """An instance in fixed point: divide by the scales to get the user's units."""

    values: Array
    weights: Array
    capacity: int
    value_scale: float
    weight_scale: float
    zeroes_overweight: bool


class Load(Protocol):
    """The record of the packed items' totals, in fixed point."""

    value: int
    weight: int


KnapsackState = tuple[KnapsackData, Load]


@rofw.kernel
def _compute_dot(coefficients: Array, x: Array) -> int:
    total = 0
    for i in range(x.size):
        total += coefficients[i] * x[i]
    return total


@rofw.kernel
def _apply_zero_penalty(knapsack: KnapsackData, value: int, weight: int) -> int:
    """Return `value`, or 0 if `weight` exceeds the capacity under `penalty="zero"`."""
    return 0 if knapsack.zeroes_overweight and weight > knapsack.capacity else value


@rofw.kernel
def compute_value(knapsack: KnapsackData, x: Array) -> float:
    weight = _compute_dot(knapsack.weights, x) if knapsack.zeroes_overweight else 0
    return (
        _apply_zero_penalty(knapsack, _compute_dot(knapsack.values, x), weight)
        / knapsack.value_scale
    )


@rofw.kernel
def compute_values(knapsack: KnapsackData, x: Array) -> Array:
    totals = np.empty(len(knapsack.values))
    for i in range(totals.size):
        totals[i] = _compute_dot(knapsack.values[i], x) / knapsack.value_scale
    return totals


@rofw.kernel
def compute_excess_weight(knapsack: KnapsackData, x: Array) -> float:
    return (_compute_dot(knapsack.weights, x) - knapsack.capacity) / knapsack.weight_scale


@rofw.kernel
def reset_state(state: KnapsackState, x: Array) -> None:
    knapsack, load = state
    load.value, load.weight = _compute_dot(knapsack.values, x), _compute_dot(knapsack.weights, x)


@rofw.kernel
def _compute_load_after_move(state: KnapsackState, x: Array, move: rofw.Move) -> tuple[int, int]:
    """Return the total value and weight that `move` would give."""
    (knapsack, load), added = state, move.j - x[move.i]
    return load.value + added * knapsack.values[move.i], load.weight + added * knapsack.weights[
        move.i
    ]


@rofw.kernel
def compute_delta(state: KnapsackState, x: Array, move: rofw.Move) -> float:
    (knapsack, load), (value, weight) = state, _compute_load_after_move(state, x, move)
    return (
        _apply_zero_penalty(knapsack, value, weight)
        - _apply_zero_penalty(knapsack, load.value, load.weight)
    ) / knapsack.value_scale


@rofw.kernel
def compute_violation_after_move(state: KnapsackState, x: Array, move: rofw.Move) -> float:
    return (
        max(_compute_load_after_move(state, x, move)[1] - state[0].capacity, 0)
        / state[0].weight_scale
    )


@rofw.kernel
def commit_move(state: KnapsackState, x: Array, move: rofw.Move) -> None:
    state[1].value, state[1].weight = _compute_load_after_move(state, x, move)
    x[move.i] = move.j
