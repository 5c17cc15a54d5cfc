"""Activation functions of the hidden units, and their derivatives."""

from typing import Literal, get_args

import rofw
from rofw import Array
from rofw_neural.elementary import exp

Activation = Literal["relu", "sigmoid", "tanh", "identity"]
# Kernels take an activation by index, so that one compiled loop serves every network.
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
RELU, SIGMOID, TANH, IDENTITY = range(4)


@rofw.kernel
def relu(z: float) -> float:
    return (z + abs(z)) / 2  # branchless, which is several times faster


@rofw.kernel
def sigmoid(z: float) -> float:
    small = exp(-abs(z))
    return (1.0 if z >= 0 else small) / (1 + small)


@rofw.kernel
def apply_activation(activation: int, sums: Array) -> None:
    """Apply the function `ACTIVATIONS[activation]` in place to the pre-activations `sums`."""
    if activation == RELU:
        for i in range(sums.size):
            sums[i] = relu(sums[i])
    elif activation != IDENTITY:
        scale, shift = (2.0, 1.0) if activation == TANH else (1.0, 0.0)  # tanh z = 2σ(2z) - 1
        for i in range(sums.size):
            sums[i] = scale * sigmoid(scale * sums[i]) - shift


@rofw.kernel
def scale_by_derivative(activation: int, activations: Array, errors: Array) -> None:
    """Multiply `errors` in place by the activation's derivative, computed from its outputs."""
    if activation == RELU:
        for i in range(errors.size):
            errors[i] *= activations[i] > 0
    elif activation == SIGMOID:
        for i in range(errors.size):
            errors[i] *= activations[i] * (1 - activations[i])
    elif activation == TANH:
        for i in range(errors.size):
            errors[i] *= 1 - activations[i] * activations[i]
