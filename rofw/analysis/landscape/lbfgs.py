"""L-BFGS refinement of hill climbs, whose coordinate-wise steps stall in non-separable valleys."""

from collections import deque
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from rofw.analysis.landscape.measures import mask_nonfinite
from rofw.engine.protocol.populations import ConstraintRequest
from rofw.model.spaces.reals import Reals
from rofw.utils.containers import Array

_STEP_LENGTHS = 2.0 ** np.array([2, 0, -1, -3, -6])
_INITIAL_STEP = 1e-3  # a fraction of the space's `spread`, small enough to stay in the basin
_MEMORY_SIZE = 20
_VARIABLES_PER_BATCH = 64


def run_lbfgs(
    space: Reals, x: Array, cost: float, difference_steps: Array, tolerance: float
) -> Generator[Any, Any, tuple[Array, float]]:
    """Run projected L-BFGS from `x` until no step improves `cost` by more than `tolerance`.

    Return the final point and its cost. Variables whose entry in `difference_steps` is 0 stay
    fixed.
    """
    memory: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY_SIZE)
    scale = np.where(space.spread > 0, space.spread, 1.0)
    gradient = scale * (yield from _estimate_gradient(space, x, difference_steps))
    for _ in range(200 + 20 * space.n):
        is_free = np.where(gradient > 0, x > space.low, x < space.high)
        if not (gradient * is_free).any():
            break
        direction = is_free * scale * _compute_direction(gradient * is_free, memory)
        candidates = (x + np.outer(_STEP_LENGTHS, direction)).clip(space.low, space.high)
        costs = np.nan_to_num(
            mask_nonfinite((yield ConstraintRequest(candidates)).costs), nan=np.inf
        )
        gain, previous_x, previous_gradient = cost - costs.min(), x, gradient
        if gain <= tolerance and not memory:
            break
        if gain <= tolerance:
            memory.clear()
            continue
        x, cost = candidates[costs.argmin()], float(costs.min())
        gradient = scale * (yield from _estimate_gradient(space, x, difference_steps))
        step, change = (x - previous_x) / scale, is_free * (gradient - previous_gradient)
        if step @ change > 0:
            memory.append((step, change))
    return x, cost


def _estimate_gradient(space: Reals, x: Array, steps: Array) -> Generator[Any, Any, Array]:
    """Use central differences within the bounds. An entry without a finite estimate is 0."""
    gradient = np.zeros(space.n)
    endpoints = np.array([x - steps, x + steps]).clip(space.low, space.high)
    movable = np.flatnonzero(endpoints[1] > endpoints[0])
    for start in range(0, len(movable), _VARIABLES_PER_BATCH):
        indices = movable[start : start + _VARIABLES_PER_BATCH]
        rows = np.tile(x, (2, len(indices), 1))
        rows[:, np.arange(len(indices)), indices] = endpoints[:, indices]
        below, above = mask_nonfinite(
            (yield ConstraintRequest(rows.reshape(-1, space.n))).costs
        ).reshape(2, -1)
        gradient[indices] = np.nan_to_num((above - below) / (endpoints[1] - endpoints[0])[indices])
    return gradient


def _compute_direction(gradient: Array, memory: Sequence[tuple[Array, Array]]) -> Array:
    """Apply the two-loop recursion (Nocedal, 1980) to pairs of a step and its gradient change."""
    if not memory:
        return np.asarray(-_INITIAL_STEP * gradient / np.abs(gradient).max())
    direction, weights = -gradient, []
    for step, change in reversed(memory):
        weights.append(step @ direction / (step @ change))
        direction = direction - weights[-1] * change
    step, change = memory[-1]
    unit_change = change / np.abs(change).max()  # its square can neither overflow nor underflow
    direction = direction * (step @ unit_change) / (change @ unit_change)
    for (step, change), weight in zip(memory, reversed(weights), strict=True):
        direction = direction + (weight - change @ direction / (step @ change)) * step
    return np.asarray(direction)
