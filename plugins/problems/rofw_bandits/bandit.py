"""The multi-armed bandit problem."""

import inspect
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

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

_DEFAULT_PULLS_PER_ARM = 1000
_MAX_PULL_CURVES = 100
_MAX_MAGNITUDE = 1e100


class BanditState(NamedTuple):
    means: Array
    deviation: float
    rng: rofw.Rng
    statistics: ArmStatistics


@rofw.kernel
def draw_bernoulli_reward(state: BanditState, x: Array) -> float:
    reward = 1.0 if rofw.uniform(state.rng) < state.means[x[0]] else 0.0
    record_reward(state.statistics, x[0], reward)
    return reward


@rofw.kernel
def draw_gaussian_reward(state: BanditState, x: Array) -> float:
    reward: float = state.means[x[0]] + state.deviation * rofw.normal(state.rng)
    record_reward(state.statistics, x[0], reward)
    return reward


def _can_call_with(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a built-in function may have no signature
        return count == 1
    return True


def _wrap_reward_function(
    function: Callable[..., Any], generator: np.random.Generator
) -> Callable[[BanditState, Array], Any]:
    """Return an objective that calls the user's reward `function`, and records the reward."""
    needs_generator = not _can_call_with(function, 1)

    def pull_arm(state: BanditState, x: Array) -> Any:
        arm = int(x[0])
        result = function(arm, generator) if needs_generator else function(arm)
        try:
            reward = float(result)
        except (TypeError, ValueError):
            return result  # the evaluator reports the invalid result
        if not math.isnan(reward):
            record_reward(state.statistics, arm, reward)
        return reward

    return pull_arm


class Bandit(rofw.ProblemFamily, name="bandit", reproducible=True):
    """Multi-armed bandit: pull one arm at a time, and maximize the total random reward."""

    objective_label = "mean reward"

    # Rank runs by cumulative regret, because the best reward is only an estimate.
    declared_metrics = (rofw.Metric("regret", "min", "score"),)

    arms: list[float] | int = rofw.param(
        low=-_MAX_MAGNITUDE,
        high=_MAX_MAGNITUDE,
        help="Each arm's mean reward. With a reward function, the arm count is enough.",
    )
    reward: Literal["bernoulli", "gaussian"] | Callable[..., float] = rofw.param(
        "bernoulli", help="The reward distribution. From Python, also f(arm) or f(arm, generator)."
    )
    deviation: float | None = rofw.param(
        None,
        low=0,
        high=_MAX_MAGNITUDE,
        help="The standard deviation of Gaussian rewards. By default 1.",
    )

    @property
    def _arm_count(self) -> int:
        return self.arms if isinstance(self.arms, int) else len(self.arms)

    def validate(self) -> None:
        if self.deviation is not None and self.reward != "gaussian":
            raise rofw.InputError("deviation applies to gaussian rewards")
        if callable(self.reward):
            if not (_can_call_with(self.reward, 1) or _can_call_with(self.reward, 2)):
                raise rofw.InputError("a reward function takes (arm) or (arm, generator)")
        elif isinstance(self.arms, int):
            raise rofw.InputError("arms must list each arm's mean, as in arms=[0.9,0.8]")
        elif self.reward == "bernoulli":
            for arm, mean in enumerate(self.arms):
                if not 0 <= mean <= 1:
                    reason = f"arm {arm} has the mean {mean:g}, but a bernoulli mean is from 0 to 1"
                    raise rofw.InputError(f"{reason}. For other means, use reward=gaussian")
        if not 1 <= self._arm_count <= MAX_ARMS:
            raise rofw.InputError(f"there must be 1 to {MAX_ARMS:,} arms, not {self._arm_count:,}")

    def build(self) -> rofw.Problem:
        return self._build_for_run(np.random.SeedSequence(0))

    def _build_for_run(self, seeds: np.random.SeedSequence) -> rofw.Problem:
        means = np.array([] if isinstance(self.arms, int) else self.arms, float)
        statistics = make_arm_statistics(self._arm_count)
        deviation = 1.0 if self.deviation is None else self.deviation
        built_in = draw_gaussian_reward if self.reward == "gaussian" else draw_bernoulli_reward

        def get_recommendation() -> tuple[Array, float]:
            arm, mean = choose_recommended_arm(statistics)
            return np.array([arm]), mean

        def compute_metrics(x: Array) -> dict[str, Any]:
            pulls = statistics.pulls.tolist()
            regret = {"regret": math.fsum((means.max() - means) * pulls)} if len(means) else {}
            curves = enumerate(pulls if len(pulls) <= _MAX_PULL_CURVES else ())
            pulls_by_arm = {f"pulls_{arm}": count for arm, count in curves}
            return {**regret, "recommended": int(x[0]), **pulls_by_arm, "pulls": pulls}

        def draw_arms(x: Array) -> rofw.Picture:
            # Observers and reports hold a copy of the problem that has recorded no pulls.
            arms, chosen = np.arange(self._arm_count), int(x[0])
            labels = [f"{arm}*" if arm == chosen else str(arm) for arm in arms]
            if len(means):
                return rofw.Bars(means.copy(), labels, f"True means. Arm {chosen} is recommended")
            return rofw.Bars((arms == chosen) * 1.0, labels, f"Arm {chosen} is recommended")

        return rofw.Problem(
            _wrap_reward_function(self.reward, np.random.default_rng(seeds))
            if callable(self.reward)
            else built_in,
            rofw.Integers(1, self._arm_count),
            "max",
            name=self.name,
            optimum=float(means.max()) if len(means) else None,
            evals=_DEFAULT_PULLS_PER_ARM * self._arm_count,
            data=BanditState(means, deviation, rofw.make_rng(seeds), statistics),
            noisy=True,
            for_run=self._build_for_run,
            recommend=get_recommendation,
            metrics=compute_metrics,
            picture=draw_arms,
        )
