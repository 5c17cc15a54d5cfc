"""Running statistics of each arm's rewards, which may have any scale."""

import math
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array

MAX_ARMS = 1_000_000


class ArmStatistics(NamedTuple):
    """The pull count, mean and dispersion of each arm.

    `overall` is a record for all arms together: the total `pulls`, the range of finite rewards
    (`low`, `high`, `width`), and `is_non_binary`, which is set once rewards have had more than two
    values.
    """

    pulls: Array
    means: Array  # infinite after an infinite reward
    squared_deviations: Array  # summed, in units of the reward range to avoid overflow
    overall: Any


def make_arm_statistics(arm_count: int) -> ArmStatistics:
    overall = rofw.record(pulls=0, low=math.inf, high=-math.inf, width=0.0, is_non_binary=False)
    return ArmStatistics(
        np.zeros(arm_count, np.int64), np.zeros(arm_count), np.zeros(arm_count), overall
    )


@rofw.kernel
def _extend_reward_range(statistics: ArmStatistics, reward: float) -> None:
    """Extend the observed range to include `reward`, and rescale the squared deviations."""
    overall = statistics.overall
    overall.low, overall.high = min(overall.low, reward), max(overall.high, reward)
    old_width, overall.width = overall.width, overall.high - overall.low
    if old_width > 0:
        overall.is_non_binary, ratio = True, old_width / overall.width
        for arm in range(statistics.pulls.size):
            statistics.squared_deviations[arm] *= ratio * ratio


@rofw.kernel
def record_reward(statistics: ArmStatistics, arm: int, reward: float) -> None:
    overall, mean = statistics.overall, statistics.means[arm]
    overall.pulls += 1
    statistics.pulls[arm] += 1
    if not -rofw.WORST < reward < rofw.WORST:
        statistics.means[arm] = np.inf if reward > 0 and mean > -np.inf else -np.inf
    elif math.isfinite(mean):
        if reward < overall.low or reward > overall.high:
            _extend_reward_range(statistics, reward)
        overall.is_non_binary |= (overall.low < reward) & (reward < overall.high)
        # Welford's update.
        statistics.means[arm] = new_mean = mean + (reward - mean) / statistics.pulls[arm]
        if overall.width > 0 and statistics.pulls[arm] > 1:
            statistics.squared_deviations[arm] += (
                (reward - mean) / overall.width * ((reward - new_mean) / overall.width)
            )


@rofw.kernel
def get_normalized_mean(statistics: ArmStatistics, arm: int) -> float:
    """Return the mean of `arm`, scaled so that the observed rewards range from 0 to 1."""
    return float((statistics.means[arm] - statistics.overall.low) / statistics.overall.width)


@rofw.kernel
def count_successes(statistics: ArmStatistics, arm: int) -> int:
    """Return how often `arm` gave the higher reward. Valid only while rewards are binary."""
    pulls: int = statistics.pulls[arm]
    return (
        max(0, min(int(get_normalized_mean(statistics, arm) * pulls + 0.5), pulls)) if pulls else 0
    )


@rofw.kernel
def estimate_standard_error(statistics: ArmStatistics, arm: int) -> float:
    """Return the standard error of the normalized mean of `arm`.

    One pseudo-observation of maximum variance prevents overconfidence after a few equal rewards.
    """
    pulls = float(statistics.pulls[arm])
    return math.sqrt(statistics.squared_deviations[arm] + 0.25) / pulls


def choose_recommended_arm(statistics: ArmStatistics) -> tuple[int, float]:
    """Return the arm with the highest mean minus one standard error, and its mean.

    The highest mean alone would often belong to a rarely pulled arm, by sampling error.
    """
    tried = np.flatnonzero(statistics.pulls)
    errors = np.sqrt(statistics.squared_deviations[tried] + 0.25) / statistics.pulls[tried]
    arm = int(tried[np.argmax(statistics.means[tried] - statistics.overall.width * errors)])
    return arm, float(statistics.means[arm])
