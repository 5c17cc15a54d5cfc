"""UCB1 (Auer, Cesa-Bianchi and Fischer, 2002)."""

import math
from typing import Any

import rofw
from rofw import Array
from rofw_bandits.arm_statistics import ArmStatistics, estimate_standard_error, get_normalized_mean
from rofw_bandits.policy import BanditPolicy, make_index_policy


@rofw.kernel
def compute_upper_bound(
    bonus_scale: float, statistics: ArmStatistics, arm: int, rng: rofw.Rng
) -> float:
    # UCB1 assumes the maximum variance for the range, which is far too high for normal rewards.
    error = (
        2 * estimate_standard_error(statistics, arm)
        if statistics.overall.is_non_binary
        else 1 / math.sqrt(statistics.pulls[arm])
    )
    return get_normalized_mean(statistics, arm) + bonus_scale * error


choose_highest_bound = make_index_policy(compute_upper_bound, has_prior=False)


@rofw.kernel
def choose_arm(exploration: float, statistics: ArmStatistics, scores: Array, rng: rofw.Rng) -> int:
    bonus_scale = math.sqrt(exploration * math.log(statistics.overall.pulls))
    return int(choose_highest_bound(bonus_scale, statistics, scores, rng))


class UpperConfidenceBound(BanditPolicy, name="ucb", reproducible=True):
    """UCB1: pull the arm with the highest upper confidence bound on its mean.

    See Auer, Cesa-Bianchi and Fischer (2002).
    """

    colour = "#E36414"

    exploration: float = rofw.param(
        2.0, low=0, high=1e6, tune=(0.1, 4), help="c in the bonus √(c ln t / pulls)."
    )

    def make_policy_kernel(self, run: rofw.Run, arms: int) -> tuple[rofw.Kernel, Any]:
        return choose_arm, self.exploration
