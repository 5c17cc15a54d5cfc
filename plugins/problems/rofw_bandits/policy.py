"""The base of all bandit policies: a local search that pulls the arm with the highest index."""

import functools
import math
from typing import Any

import numpy as np

import rofw
from rofw import Array
from rofw_bandits.arm_statistics import (
    MAX_ARMS,
    ArmStatistics,
    choose_recommended_arm,
    make_arm_statistics,
    record_reward,
)


@rofw.kernel
def find_best_arm(statistics: ArmStatistics, scores: Array) -> int:
    """Return the arm with the highest score. Break ties in favour of fewer pulls."""
    best = 0
    for arm in range(1, scores.size):
        tied = scores[arm] == scores[best] and statistics.pulls[arm] < statistics.pulls[best]
        if scores[arm] > scores[best] or tied:
            best = arm
    return best


@functools.cache
def make_index_policy(compute_index: rofw.Kernel, has_prior: bool) -> rofw.Kernel:
    """Return a kernel that chooses the highest `compute_index(parameters, statistics, arm, rng)`.

    `compute_index` is called only with a finite mean and a positive reward range. It is called for
    an untried arm only if `has_prior`, and all rewards so far have had one of two values.
    """

    @rofw.kernel
    def choose_arm(parameters: Any, statistics: ArmStatistics, scores: Array, rng: rofw.Rng) -> int:
        can_rank_untried = (
            has_prior and statistics.overall.width > 0 and not statistics.overall.is_non_binary
        )
        for arm in range(scores.size):
            if not (statistics.pulls[arm] or can_rank_untried):
                scores[arm] = np.inf
            elif statistics.overall.width > 0 and math.isfinite(statistics.means[arm]):
                scores[arm] = compute_index(parameters, statistics, arm, rng)
            else:
                scores[arm] = statistics.means[arm]
        return find_best_arm(statistics, scores)

    return choose_arm


@functools.cache
def _make_propose_kernel(choose: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def propose_arm(state: tuple[ArmStatistics, Any, Array], walk: rofw.Walk, rng: rofw.Rng) -> int:
        statistics, parameters, scores = state
        # The initial solution is a pull that `decide` never receives.
        if not statistics.overall.pulls:
            record_reward(statistics, walk.x[0], -rofw.current_cost(walk))
        walk.candidate[0] = choose(parameters, statistics, scores, rng)
        return rofw.CANDIDATE

    return propose_arm


@rofw.kernel
def record_pull(
    state: Any, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    record_reward(state[0], walk.candidate[0], -proposed)
    return True


def get_horizon(run: rofw.Run) -> int:
    """Return the number of pulls in the budget, or a default if only time is limited."""
    return min((limit for limit in (run.evals, run.iterations) if limit), default=10**6)


class BanditPolicy(rofw.Algorithm):
    requires = ("domains",)

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        space, domains = problem.space, problem.space.domains
        assert domains
        if (
            not domains.stores_indices
            or space.n != 1
            or space.repair
            or domains.sizes[0] > MAX_ARMS
        ):
            expected = f"Integers(1, arms), with {MAX_ARMS:,} arms at most"
            raise rofw.InputError(f"works on {expected}, but {problem.name} is on {space}")
        if problem.noisy and problem.constrained:
            raise rofw.InputError("cannot distinguish a noisy reward from a constraint's penalty")

    def make_policy_kernel(self, run: rofw.Run, arms: int) -> tuple[rofw.Kernel, Any]:
        """Return the kernel `choose_arm(parameters, statistics, scores, rng)` and `parameters`."""
        raise NotImplementedError

    def search(self, run: rofw.Run) -> rofw.Requests:
        assert run.space.domains
        arms = int(run.space.domains.sizes[0])
        statistics, (choose, parameters) = (
            make_arm_statistics(arms),
            self.make_policy_kernel(run, arms),
        )
        state = (statistics, parameters, np.zeros(arms))
        search = rofw.LocalSearch(
            _make_propose_kernel(choose), record_pull, state, uses_moves=False
        )

        def get_recommendation() -> tuple[Array, float]:
            if not statistics.overall.pulls:
                record_reward(statistics, int(search.x[0]), -search.cost)
            arm, reward = choose_recommended_arm(statistics)
            return np.array([arm]), -run.problem.sign * reward + 0.0  # never -0.0

        run.recommend = get_recommendation
        yield search
