"""Compensated sums, so that a large term does not hide the small ones.

A sum is a pair of its rounded `total` and the `error` of that rounding (Knuth's TwoSum). It has
about twice the digits of a double, so its rounded value hardly depends on the order of its terms.
"""

import math

from rofw.jit.decorator import kernel
from rofw.utils.containers import Array


@kernel
def add_compensated(total: float, error: float, addend: float) -> tuple[float, float]:
    result = total + addend
    added = result - total
    return result, error + ((total - (result - added)) + (addend - added))


@kernel
def normalize_sum(total: float, error: float) -> tuple[float, float]:
    """Return the same sum with the nearest double as its total. An infinity has no error."""
    return add_compensated(total, 0.0, error) if math.isfinite(total) else (total, 0.0)


@kernel
def sum_compensated(values: Array) -> tuple[float, float]:
    total = error = 0.0
    for value in values:
        total, error = add_compensated(total, error, value)
    return normalize_sum(total, error)
