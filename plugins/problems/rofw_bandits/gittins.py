"""The Gittins policy, which is optimal for discounted rewards."""

import math
from typing import Any

import rofw
from rofw import Array
from rofw_bandits.arm_statistics import (
    ArmStatistics,
    count_successes,
    estimate_standard_error,
    get_normalized_mean,
)
from rofw_bandits.indices import TABLE_SIZE, compute_index_table, estimate_index_bonus
from rofw_bandits.policy import BanditPolicy, get_horizon, make_index_policy


@rofw.kernel
def compute_gittins_index(
    parameters: tuple[Array, float], statistics: ArmStatistics, arm: int, rng: rofw.Rng
) -> float:
    """Return the Gittins index of `arm`: from the table, or else by normal approximation."""
    table, effective_horizon = parameters
    pulls = statistics.pulls[arm]
    if statistics.overall.is_non_binary:
        return get_normalized_mean(statistics, arm) + estimate_standard_error(
            statistics, arm
        ) * estimate_index_bonus(effective_horizon, pulls)
    wins = count_successes(statistics, arm)
    if pulls < TABLE_SIZE:
        return float(table[wins, pulls - wins])
    mean, weight = (wins + 1) / (pulls + 2), pulls + 3
    return float(
        mean
        + math.sqrt(mean * (1 - mean) / weight) * estimate_index_bonus(effective_horizon, weight)
    )


class Gittins(BanditPolicy, name="gittins", reproducible=True):
    """Pull the arm with the highest Gittins index: its mean plus an exploration bonus.

    See Gittins (1979).
    """

    colour = "#C77DAA"

    discount: float | None = rofw.param(
        None,
        above=0,
        under=1,
        tune=[0.9, 0.99, 0.999, 0.9999, 0.99999],
        help="The discount factor of rewards, per pull. By default 1 - 1/budget.",
    )

    def make_policy_kernel(self, run: rofw.Run, arms: int) -> tuple[rofw.Kernel, Any]:
        discount = run.used["discount"] = self.discount or 1 - 1 / max(2, get_horizon(run))
        with rofw.exclude_from_timing():
            table = compute_index_table(discount)
        return make_index_policy(compute_gittins_index, has_prior=True), (
            table,
            -1 / math.log(discount),
        )
