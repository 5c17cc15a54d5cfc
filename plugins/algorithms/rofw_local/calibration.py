"""Calibration of annealing temperatures from the uphill deltas of a short descent."""

import math

import numpy as np

import rofw

_TRIALS_PER_MOVE = 10


def compute_descent_length(evals: int, variable_count: int, moves: rofw.Moves) -> int:
    """Return the calibration's step count: enough to approach a local optimum.

    The uphill deltas near local optima are the ones that annealing must overcome.
    """
    return max(
        1, min(evals // 20, max(_TRIALS_PER_MOVE * min(moves.count, 50 * variable_count), 200))
    )


def calibrate_temperatures(
    uphill_deltas: rofw.Array, sweeps: float, is_continuous: bool
) -> tuple[float, float]:
    """Return `(t0, t_min)` for a budget of `sweeps` moves per variable."""
    if not len(uphill_deltas):
        return 1.0, 1e-3  # only a plateau was seen, so the cost's scale is unknown
    # A short run cannot recover from a high initial temperature.
    t0 = _solve_temperature(uphill_deltas, min(0.4, 0.15 * (sweeps / 1e4) ** 0.4))
    if is_continuous:
        # Step sizes shrink with the temperature, so further cooling adds precision.
        return t0, t0 * 10.0 ** -min(12.0, 2 + sweeps / 100)
    # This freezes the search whether the deltas are all equal or range down to 0. In the second
    # case, a much lower acceptance rate would depend on the single smallest delta.
    return t0, min(t0, _solve_temperature(uphill_deltas, 0.02) / 4)


def _solve_temperature(uphill_deltas: rofw.Array, acceptance_rate: float) -> float:
    """Bisect for the temperature that accepts `acceptance_rate` of the `uphill_deltas`."""
    low, high = (
        math.log(delta / -math.log(acceptance_rate))
        for delta in (uphill_deltas.min(), uphill_deltas.max())
    )
    while high - low > 0.05:
        middle = (low + high) / 2
        is_too_hot = np.exp(uphill_deltas * -math.exp(-middle)).sum() > acceptance_rate * len(
            uphill_deltas
        )
        low, high = (low, middle) if is_too_hot else (middle, high)
    return math.exp((low + high) / 2)
