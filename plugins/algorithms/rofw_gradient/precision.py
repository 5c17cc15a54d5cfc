"""Detecting functions whose rounding error is too large for forward differences.

The values' types and digits do not show it: a float32 result may be scaled, or added to a double.
So the error is measured, as the deviation from a polynomial along a short line. See Moré and Wild,
"Estimating computational noise" (2011).
"""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np

import rofw
from rofw import Array

# Takes a matrix of points. Returns a row of outputs for each, with the cost in column 0.
Evaluate = Callable[[Array], Generator[Any, Any, Array]]

# Irregular spacing keeps rounding errors, which are multiples of one unit, from cancelling.
_NODES = np.array([0.0, 0.2137, 0.4871, 0.7639, 1.0])
# The fourth divided difference, which is 0 for a cubic, normalized to the size of one error.
_WEIGHTS = 1 / (_NODES[:, np.newaxis] - _NODES + np.eye(len(_NODES))).prod(axis=1)
_WEIGHTS /= np.abs(_WEIGHTS).max()
_SHORT_STEP, _LONG_STEP = 1e-4, 0.3  # relative to each variable's magnitude
_MAX_ERROR_PER_VALUE, _MAX_ERROR_PER_CHANGE = 1e-13, 1e-7  # of a double
# A double that is constant over the short step changes by a smaller fraction over the long one.
_MAX_HIDDEN_CHANGE = 1e-8
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def detect_low_precision(
    evaluate: Evaluate, space: rofw.Reals, x: Array, outputs: Array, magnitudes: Array
) -> Generator[Any, Any, bool]:
    """Return whether an output is much less precise than a double. `outputs` are those at `x`.

    On a smooth function of doubles it takes four evaluations.
    """
    lengths = magnitudes * (0.5 + np.arange(1, len(x) + 1) * _GOLDEN_RATIO % 1)
    distance_to_high, distance_to_low = space.high - x, x - space.low
    direction = np.where(
        distance_to_high >= distance_to_low,
        np.minimum(lengths, distance_to_high),
        -np.minimum(lengths, distance_to_low),
    )

    def sample_changes(step: Array, nodes: Array = _NODES[1:]) -> Generator[Any, Any, Array]:
        points = (x + nodes[:, np.newaxis] * step).clip(space.low, space.high)
        return (yield from evaluate(points)) - outputs

    changes = yield from sample_changes(_SHORT_STEP * direction)
    if changes[:, 0].max() >= rofw.WORST / 2:  # the edge of the function's domain
        direction = -direction
        changes = yield from sample_changes(_SHORT_STEP * direction)
    errors, ranges = _estimate_errors(changes), np.abs(changes).max(axis=0)
    limits = _MAX_ERROR_PER_VALUE * np.abs(outputs) + _MAX_ERROR_PER_CHANGE * ranges
    if (is_suspect := errors > limits).any():
        # On a tenth of the line, a smooth function's deviation is 1e4 times smaller.
        changes = yield from sample_changes(_SHORT_STEP / 10 * direction)
        has_error = _estimate_errors(changes) > np.maximum(limits, errors / 1e3)
        if (is_suspect & (has_error | ~changes.any(axis=0))).any():
            return True
    if ranges.all():
        return False
    [change] = yield from sample_changes(_LONG_STEP * direction, _NODES[-1:])
    return bool(((ranges == 0) & (np.abs(change) > _MAX_HIDDEN_CHANGE * np.abs(outputs))).any())


def _estimate_errors(changes: Array) -> Array:
    """Return each column's deviation from a cubic, given its changes from the first node."""
    return np.asarray(np.abs((_WEIGHTS[1:, np.newaxis] * changes).sum(axis=0)))
