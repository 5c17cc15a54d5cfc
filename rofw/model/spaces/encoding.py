"""Kernels for named variables: decoding of the real vector that algorithms search, and moves.

A coordinate is its variable's value, or the logarithm of that value. The value of a `Choice` is an
index. For a discrete variable, an interval of the coordinate rounds to each allowed value.
"""

import math
from typing import NamedTuple

import numpy as np

from rofw.jit.decorator import kernel
from rofw.jit.random import Rng, below, normal
from rofw.model.spaces.moves import Move
from rofw.model.spaces.reals import StepSizes, adapt_step, fill_step_move, reset_steps
from rofw.utils.containers import Array

LOW, HIGH, STEP, IS_LOG, IS_CHOICE = range(5)
_SIGNIFICANT_DIGITS = 13  # below double precision, so that exp(log(value)) rounds back to the value
_MAX_SIZE_RATIO = 1e9  # keeps three digits below the step or the range, however large the values


class VariableEncoding(NamedTuple):
    """The bounds and conditions of named variables, as arrays for kernels.

    `columns` has a row per variable, indexed by `LOW`, `HIGH`, `STEP`, `IS_LOG` and `IS_CHOICE`.
    Each row of `conditions` holds a dependent variable, its parent variable, and the parent's
    allowed values, padded with NaN. The rows are in topological order.
    """

    columns: Array
    conditions: Array


@kernel
def _round_to_significant_digits(value: float, magnitude: float) -> float:
    """Round `value` to `_SIGNIFICANT_DIGITS` digits of a number of size `magnitude`."""
    if not 1e-280 < magnitude < 1e280:
        return value
    decimal_count = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(magnitude))
    power = 10.0 ** float(abs(decimal_count))
    return float(
        np.rint(value * power) / power if decimal_count >= 0 else np.rint(value / power) * power
    )


@kernel
def decode_coordinate(column: Array, coordinate: float) -> float:
    """Return the allowed value nearest to `coordinate` for the variable that `column` describes."""
    low, high, step = column[LOW], column[HIGH], column[STEP]
    value = math.exp(coordinate) if column[IS_LOG] else coordinate
    if step:
        value = low + np.rint((value - low) / step) * step
        if not step % 1 == 0 == low % 1:
            value = _round_to_significant_digits(
                value, min(max(abs(low), abs(high)), _MAX_SIZE_RATIO * step)
            )
    elif column[IS_LOG]:
        value = _round_to_significant_digits(value, min(value, _MAX_SIZE_RATIO * (high - low)))
    return float(min(max(value, low), high))


@kernel
def decode_vector(encoding: VariableEncoding, x: Array, values: Array) -> None:
    """Decode `x` into `values`. A variable whose `when` condition is false gets NaN."""
    for i in range(x.size):
        values[i] = decode_coordinate(encoding.columns[i], x[i])
    for condition in encoding.conditions:
        is_satisfied = False
        for allowed in condition[2:]:
            is_satisfied |= allowed == values[int(condition[1])]
        if not is_satisfied:
            values[int(condition[0])] = np.nan


class NamedMoveState(NamedTuple):
    """The state of moves on named variables. `values` is a buffer for the decoded solution."""

    step_sizes: StepSizes
    encoding: VariableEncoding
    values: Array


@kernel
def _fill_step_move(state: NamedMoveState, x: Array, i: int, length: float, move: Move) -> None:
    """Fill `move` with a step of `length` step sizes, at least to the adjacent allowed value."""
    fill_step_move(state.step_sizes, x, i, length, move)
    column = state.encoding.columns[i]
    value = decode_coordinate(column, x[i])
    if column[STEP] and decode_coordinate(column, move.value) == value:
        should_increase = value == column[LOW] or (length > 0 and value < column[HIGH])
        value = min(value + column[STEP], column[HIGH]) if should_increase else value - column[STEP]
        move.value = math.log(value) if column[IS_LOG] else value


@kernel
def draw_named_move(state: NamedMoveState, x: Array, rng: Rng, move: Move) -> None:
    """Draw a Gaussian step for a random active variable, or another value if it is a `Choice`."""
    decode_vector(state.encoding, x, state.values)
    i = below(rng, x.size)
    while np.isnan(state.values[i]):  # terminates: at least one variable is unconditional
        i = below(rng, x.size)
    _fill_step_move(state, x, i, normal(rng), move)
    upper_bound = state.encoding.columns[i, HIGH]
    if state.encoding.columns[i, IS_CHOICE]:
        move.value = (state.values[i] + 1 + below(rng, int(upper_bound))) % (upper_bound + 1)


@kernel
def get_nth_named_move(state: NamedMoveState, x: Array, index: int, move: Move) -> None:
    _fill_step_move(state, x, index >> 1, 2.0 * (index & 1) - 1, move)


@kernel
def adapt_named_step(state: NamedMoveState, move: Move, accepted: bool) -> None:
    adapt_step(state.step_sizes, move, accepted)


@kernel
def reset_named_steps(state: NamedMoveState) -> None:
    reset_steps(state.step_sizes)
