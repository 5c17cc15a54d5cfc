"""Polynomial approximations of exp and log1p, accurate to the last few bits.

A loop over `math.exp` calls the C library for each element. A loop over these is vectorized.
"""

import math

import numpy as np

import rofw

# Adding this rounds to an integer, and leaves a biased exponent in the lowest bits.
_ROUNDING_CONSTANT = 1.5 * 2.0**52 + 1023
_LOG2_E = 1 / math.log(2)
# ln 2 in two parts, so that a multiple of the first is exact (Cody and Waite, 1980).
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.121944400546905827679e-4
# Even the square of its exponential is not subnormal, which would be slow.
_MIN_EXP_ARGUMENT = -300.0
_EXP_COEFFICIENTS = tuple(1 / math.factorial(k) for k in range(16))
_ATANH_COEFFICIENTS = tuple(2 / (2 * k + 1) for k in range(16))


@rofw.kernel
def _evaluate_polynomial(c: tuple[float, ...], x: float) -> float:
    """Evaluate 16 coefficients `c` by Estrin's scheme, unrolled so that callers can vectorize."""
    x2 = x * x
    x4 = x2 * x2
    low = c[0] + c[1] * x + (c[2] + c[3] * x) * x2 + (c[4] + c[5] * x + (c[6] + c[7] * x) * x2) * x4
    middle = c[8] + c[9] * x + (c[10] + c[11] * x) * x2
    high = c[12] + c[13] * x + (c[14] + c[15] * x) * x2
    return low + (middle + high * x4) * (x4 * x4)


@rofw.kernel
def exp(x: float) -> float:
    """Return e^x for x <= 0."""
    x = _MIN_EXP_ARGUMENT if x < _MIN_EXP_ARGUMENT else x
    rounded = x * _LOG2_E + _ROUNDING_CONSTANT
    exponent = rounded - _ROUNDING_CONSTANT
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return float(
        _evaluate_polynomial(_EXP_COEFFICIENTS, x - exponent * _LN2_HIGH - exponent * _LN2_LOW)
        * power
    )


@rofw.kernel
def log1p(x: float) -> float:
    """Return ln(1 + x) = 2 atanh(x / (2 + x)) for 0 <= x <= 1."""
    ratio = x / (2 + x)
    # Adding 1e-30 does not change the result, but avoids slow subnormal powers.
    return ratio * _evaluate_polynomial(_ATANH_COEFFICIENTS, ratio * ratio + 1e-30)
