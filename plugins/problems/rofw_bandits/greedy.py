"""The epsilon-greedy policy, with fixed, decaying and explore-then-commit schedules."""

from typing import Any, Literal, get_args

import numpy as np

import rofw
from rofw import Array
from rofw_bandits.arm_statistics import ArmStatistics
from rofw_bandits.policy import BanditPolicy, find_best_arm, get_horizon

Schedule = Literal["fixed", "decay", "commit"]
FIXED, DECAY, COMMIT = range(3)
_DEFAULT_EPSILON = 0.1


@rofw.kernel
def choose_arm(parameters: Any, statistics: ArmStatistics, scores: Array, rng: rofw.Rng) -> int:
    """Return a random arm with the schedule's probability, and else the best sample mean."""
    arms = scores.size
    if parameters.committed >= 0:
        return int(parameters.committed)
    probability = (
        parameters.explore * arms / statistics.overall.pulls
        if parameters.schedule == DECAY
        else parameters.epsilon
    )
    if statistics.overall.pulls >= arms and rofw.uniform(rng) < probability:
        return rofw.below(rng, arms)
    min_pulls = parameters.explore if parameters.schedule == COMMIT else 1
    for arm in range(arms):
        scores[arm] = np.inf if statistics.pulls[arm] < min_pulls else statistics.means[arm]
    best = find_best_arm(statistics, scores)
    if parameters.schedule == COMMIT and statistics.overall.pulls >= min_pulls * arms:
        parameters.committed = best
    return best


class EpsilonGreedy(BanditPolicy, name="epsilon-greedy", reproducible=True):
    """Pull the arm with the best sample mean, or with a small probability a random arm.

    The decaying schedule follows Auer, Cesa-Bianchi and Fischer (2002).
    """

    colour = "#3A7CA5"

    schedule: Schedule = rofw.param(
        "fixed",
        help="Exploration: a fixed probability, one that decays as 1/t, or explore-then-commit.",
    )
    epsilon: float | None = rofw.param(
        None,
        low=0,
        high=1,
        tune=(0.005, 0.3),
        help="The fixed exploration probability. By default 0.1.",
    )
    explore: int | None = rofw.param(
        None,
        low=1,
        high=10**12,
        help="Pulls of each arm before it decays or commits. By default it grows with the budget.",
    )

    def validate(self) -> None:
        if self.schedule == "fixed" and self.explore is not None:
            raise rofw.InputError("explore applies to the schedules decay and commit")
        if self.schedule != "fixed" and self.epsilon is not None:
            raise rofw.InputError(
                f"epsilon applies to a fixed schedule: {self.schedule} has explore"
            )

    def make_policy_kernel(self, run: rofw.Run, arms: int) -> tuple[rofw.Kernel, Any]:
        epsilon, explore = 0.0, 0
        if self.schedule == "fixed":
            epsilon = run.used["epsilon"] = (
                _DEFAULT_EPSILON if self.epsilon is None else self.epsilon
            )
        else:
            # The exponent 2/3 minimizes worst-case regret. `decay` keeps exploring, so it needs
            # less.
            fitted = (get_horizon(run) / arms) ** (2 / 3) / (1 if self.schedule == "commit" else 8)
            explore = run.used["explore"] = self.explore or max(1, round(fitted))
        schedule = get_args(Schedule).index(self.schedule)
        return choose_arm, rofw.record(
            schedule=schedule, epsilon=epsilon, explore=explore, committed=-1
        )
