"""Steepest ascent on real variables: compass search, with a step size for each variable.

See Kolda, Lewis and Torczon, "Optimization by direct search" (2003).
"""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

_MIN_STEP = 1e-15  # as a fraction of a variable's spread
_MAX_STEP = 1e100
_EXPANSION, _CONTRACTION = 1.5, 0.5


class CompassState(NamedTuple):
    climb: rofw.Record
    centre: Array  # The poll centre. `walk.x` is the best poll point so far.
    steps: Array
    low: Array
    high: Array
    spread: Array


@rofw.kernel
def propose_poll_point(compass: CompassState, walk: rofw.Walk, rng: rofw.Rng) -> int:
    """Propose the next of the 2n poll points, or a random solution after convergence."""
    if compass.climb.has_converged:
        return rofw.RANDOM_SOLUTION
    if compass.climb.poll_index == 0:
        rofw.copy(compass.centre, walk.x)
    i, direction = compass.climb.poll_index >> 1, 2 * (compass.climb.poll_index & 1) - 1
    rofw.copy(walk.candidate, compass.centre)
    value = compass.centre[i] + direction * compass.steps[i] * compass.spread[i]
    walk.candidate[i] = min(max(value, compass.low[i]), compass.high[i])
    return rofw.CANDIDATE


@rofw.kernel
def should_accept_poll_point(
    compass: CompassState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    """Accept an improvement, and adapt a variable's step once both directions are polled."""
    climb, steps = compass.climb, compass.steps
    if climb.has_converged:
        climb.has_converged, steps[:] = False, 1.0
        climb.restart += 1
        walk.readings[0] = climb.restart
        return True
    if climb.poll_index == 0:
        climb.centre_cost = current
    i = climb.poll_index >> 1
    climb.has_improved |= proposed < climb.centre_cost
    if climb.poll_index & 1:
        steps[i] = min(
            max(steps[i] * (_EXPANSION if climb.has_improved else _CONTRACTION), _MIN_STEP),
            _MAX_STEP,
        )
        climb.has_improved = False
    climb.poll_index = (climb.poll_index + 1) % (2 * steps.size)
    if climb.poll_index:
        rofw.continue_iteration(walk)
    elif steps.max() == _MIN_STEP:
        climb.has_converged = True
        if climb.restart == climb.restarts:
            rofw.finish(walk)
    return proposed < current


def make_search(space: rofw.Reals, restarts: int) -> rofw.LocalSearch:
    """Return the compass search request. If `restarts` is negative, restart without limit."""
    flags = {"has_improved": False, "has_converged": False}
    climb = rofw.record(poll_index=0, centre_cost=0.0, restart=0, restarts=restarts, **flags)
    state = CompassState(
        climb, np.zeros(space.n), np.ones(space.n), space.low, space.high, space.spread
    )
    return rofw.LocalSearch(
        propose_poll_point, should_accept_poll_point, state, readings=("restart",), uses_moves=False
    )
