"""Thompson sampling (Biometrika, 1933)."""

import math
from typing import Any

import rofw
from rofw_bandits.arm_statistics import (
    ArmStatistics,
    count_successes,
    estimate_standard_error,
    get_normalized_mean,
)
from rofw_bandits.policy import BanditPolicy, make_index_policy


@rofw.kernel
def sample_gamma(rng: rofw.Rng, shape: float) -> float:
    """Return a gamma variate for `shape >= 1` (Marsaglia and Tsang, 2000)."""
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        z = rofw.normal(rng)
        root = 1 + c * z
        if root > 0:
            v, u, square = root * root * root, 1 - rofw.uniform(rng), z * z
            if u < 1 - 0.0331 * square * square:
                return d * v
            if math.log(u) < 0.5 * square + d * (1 - v + math.log(v)):
                return d * v


@rofw.kernel
def sample_posterior(parameters: int, statistics: ArmStatistics, arm: int, rng: rofw.Rng) -> float:
    """Sample the mean of `arm`: from a Beta posterior for binary rewards, else a normal one."""
    if statistics.overall.is_non_binary:
        return get_normalized_mean(statistics, arm) + estimate_standard_error(
            statistics, arm
        ) * rofw.normal(rng)
    success_count = count_successes(statistics, arm)
    wins = sample_gamma(rng, 1.0 + success_count)
    losses = sample_gamma(rng, 1.0 + statistics.pulls[arm] - success_count)
    return wins / (wins + losses)


class Thompson(BanditPolicy, name="thompson", reproducible=True):
    """Thompson sampling: pull each arm with the posterior probability that it is the best.

    See Thompson (1933).
    """

    colour = "#2A9D8F"

    def make_policy_kernel(self, run: rofw.Run, arms: int) -> tuple[rofw.Kernel, Any]:
        return make_index_policy(sample_posterior, has_prior=True), 0
