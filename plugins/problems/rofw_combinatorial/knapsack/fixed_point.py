"""Weights and values as integers, so that sums never drift and 0.1 + 0.2 fits in 0.3."""

import math
from fractions import Fraction

import numpy as np

import rofw
from rofw import Array

_MAX_BINARY_EXPONENT = 1000
_MAX_OVERSIZE_RATIO = 1024
_CAPACITY_TOLERANCE = Fraction(1, 2**50)  # a capacity may itself be a rounded sum of weights


def to_fixed_point(quantities: Array, copies: int, max_feasible_sum: float) -> tuple[Array, float]:
    """Return `quantities` as integers, and their scale. Feasible sums are <= `max_feasible_sum`.

    Decimals are exact. Other quantities are truncated at 2**-61 of their total.
    """
    total = float(quantities.sum()) * copies
    if total > 2**53:
        raise rofw.InputError(f"the items add up to {total:.3g}, and the limit is 9e15")
    max_digits = math.floor(min(300, math.log10(2**53 / total))) if total else 0
    for digits in range(max_digits + 1):
        units = np.rint(quantities * 10.0**digits)
        if (units / 10.0**digits == quantities).all():
            return units.astype(np.int64), 10.0**digits
    # An item that can never be packed must not use up the precision of the others.
    upper_limit = _MAX_OVERSIZE_RATIO * max(max_feasible_sum, quantities[quantities > 0].min())
    quantities = np.minimum(quantities, upper_limit)
    exponent = math.frexp(float(quantities.sum()) * copies)[1]
    scale = 2.0 ** min(62 - exponent, _MAX_BINARY_EXPONENT)
    return (quantities * scale).astype(np.int64), scale


def scale_capacity(capacity: float, scale: float) -> int:
    """Return the largest integer weight, at this `scale`, that is within `capacity`."""
    tolerance = 0 if scale == 1 else _CAPACITY_TOLERANCE
    return math.floor(Fraction(capacity) * Fraction(scale) * (1 + tolerance))
