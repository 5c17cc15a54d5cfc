"""Loss functions of the output layer's pre-activations.

`sums` has a row for each output unit, and a column for each row of data. `y` holds class indices
or regression targets. Binary classification has one output unit, which represents class 1.
"""

import math
from typing import Literal

import numpy as np

import rofw
from rofw import Array
from rofw_neural.activations import sigmoid
from rofw_neural.elementary import exp, log1p

Loss = Literal["log", "squared"]
# The kinds of output layer: its activation together with its loss.
LOGISTIC, SOFTMAX, SQUARED_SIGMOID, SQUARED_LINEAR = range(4)


def select_output_kind(loss: Loss, class_count: int) -> int:
    if loss == "log":
        return LOGISTIC if class_count == 2 else SOFTMAX
    return SQUARED_SIGMOID if class_count else SQUARED_LINEAR


@rofw.kernel
def fill_losses(kind: int, sums: Array, y: Array, losses: Array) -> None:
    """Write the loss of each data row to `losses`, for the output layer `kind`."""
    output_count = len(sums)
    if kind == LOGISTIC:
        for row in range(losses.size):
            negative_margin = sums[0, row] * (1 - 2 * y[row])
            losses[row] = (negative_margin if negative_margin > 0 else 0.0) + log1p(
                exp(-abs(negative_margin))
            )
    elif kind == SQUARED_LINEAR:
        for row in range(losses.size):
            residual = sums[0, row] - y[row]
            losses[row] = residual * residual
    elif kind == SQUARED_SIGMOID:
        for row in range(losses.size):
            losses[row] = 0.0
        for unit in range(output_count):
            label = float(unit + (output_count == 1))
            for row in range(losses.size):
                residual = sigmoid(sums[unit, row]) - (1.0 if y[row] == label else 0.0)
                losses[row] += residual * residual
    else:
        for row in range(losses.size):
            max_sum, total = sums[0, row], 0.0
            for unit in range(1, output_count):
                max_sum = max(max_sum, sums[unit, row])
            for unit in range(output_count):
                total += exp(sums[unit, row] - max_sum)
            losses[row] = math.log(total) + (max_sum - sums[int(y[row]), row])


def make_output_targets(y: Array, output_count: int) -> Array:
    """Return the target of each output unit on each row: `y` itself, or its one-hot encoding."""
    return (
        y[np.newaxis]
        if output_count == 1
        else np.equal.outer(np.arange(output_count), y).astype(float)
    )
