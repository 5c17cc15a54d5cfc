"""A smooth map from all real numbers into the bounds, so that a search can ignore them.

It is the identity in the interior, quadratic near each bound, and reflects beyond it, as in
Hansen's pycma. A minimum on a bound becomes a smooth interior minimum.
"""

import numpy as np

import rofw
from rofw import Array


@rofw.kernel
def map_into_bounds(rows: Array, low: Array, high: Array, margins: Array) -> None:
    """Transform `rows` in place. `margins` are the half-widths of the quadratic regions."""
    for i in range(len(rows)):
        for j in range(low.size):
            value, margin = rows[i, j], margins[j]
            outer_low, outer_high = low[j] - margin, high[j] + margin
            value = 2 * outer_low - value if value < outer_low else value
            if value > outer_high:
                periods = (value - outer_high) / (2 * (outer_high - outer_low))
                remainder = (periods - np.floor(periods)) * 2 * (outer_high - outer_low)
                value = outer_high - min(remainder, 2 * (outer_high - outer_low) - remainder)
            if value < low[j] + margin:
                value = low[j] + (value - outer_low) * (value - outer_low) / (4 * margin)
            elif value > high[j] - margin:
                value = high[j] - (outer_high - value) * (outer_high - value) / (4 * margin)
            rows[i, j] = min(max(value, low[j]), high[j])


def invert_bound_transform(x: Array, low: Array, high: Array, margins: Array) -> Array:
    """Return a point that `map_into_bounds` maps to `x`."""
    x = np.clip(x, low, high)
    near_low = low - margins + 2 * np.sqrt(margins * (x - low))
    near_high = high + margins - 2 * np.sqrt(margins * (high - x))
    return np.where(x < low + margins, near_low, np.where(x > high - margins, near_high, x))
