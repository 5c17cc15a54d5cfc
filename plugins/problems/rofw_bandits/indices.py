"""Gittins indices: the constant retirement reward that is as valuable as continuing with an arm."""

import functools
import math

import numpy as np

import rofw
from rofw import Array

TABLE_SIZE = 64  # arms with fewer pulls are in the table
_MAX_INDUCTION_DEPTH = 512
_REWARD_GRID_SIZE = 400


@functools.lru_cache(maxsize=16)
def compute_index_table(discount: float) -> Array:
    """Return the index of a Beta(1 + successes, 1 + failures) arm, at [successes, failures].

    This is the calibration method of Gittins (1979). Backward induction compares one more pull with
    each of a grid of retirement rewards, and the index is the reward at which the two are equal.
    """
    depth = min(_MAX_INDUCTION_DEPTH, TABLE_SIZE + math.ceil(math.log(1e-3) / math.log(discount)))
    # Denser near 0 and 1, where posteriors are narrow.
    retirement_rewards = (1 - np.cos(np.linspace(0, math.pi, _REWARD_GRID_SIZE))) / 2
    table = np.zeros((TABLE_SIZE, TABLE_SIZE))
    gain = np.zeros((depth + 2, len(retirement_rewards)))  # relative to retiring now
    for pulls in range(depth, -1, -1):
        wins = np.arange(pulls + 1)
        mean = ((wins + 1) / (pulls + 2))[:, np.newaxis]
        if pulls == depth:
            continuation_gain = (mean - retirement_rewards) / (1 - discount)
        else:
            continuation_gain = (
                mean * (1 + discount * gain[1:])
                + discount * (1 - mean) * gain[:-1]
                - retirement_rewards
            )
        if pulls < TABLE_SIZE:
            table[wins, pulls - wins] = [
                np.interp(0, -row, retirement_rewards) for row in continuation_gain
            ]
        gain = np.maximum(continuation_gain, 0)
    return table


@rofw.kernel
def estimate_index_bonus(effective_horizon: float, pulls: float) -> float:
    """Return a normal arm's Gittins index minus its mean, in standard errors.

    `effective_horizon` is -1 / ln(discount). This is the continuous-time approximation of Chick and
    Gans (2009), minus Chernoff's correction for discrete time.
    """
    ratio = effective_horizon / pulls
    if ratio <= 1 / 7:
        bonus = math.sqrt(ratio / 2)
    elif ratio <= 100:
        log = math.log(ratio)
        bonus = math.exp((0.39106 - 0.02645 * log) * log - 0.4873)
    else:
        log = math.log(ratio)
        # The asymptote starts a little under the fit's last value.
        bonus = max(2.12, math.sqrt(2 * log - math.log(16 * math.pi * log)))
    return max(0.0, bonus - 0.583 / math.sqrt(pulls))
