"""The bandit problem's statistics, and the policies' agreement with theory."""

import math

import numpy as np
import pytest

import rofw
from rofw.testing import check_problem
from rofw_bandits.indices import compute_index_table, estimate_index_bonus
from rofw_bandits.thompson import sample_gamma

POLICIES = ["epsilon-greedy", "ucb", "thompson", "gittins"]
MEANS = [0.2, 0.8, 0.5]


def run_experiment(policy, reward, sense="max", evals=400):
    search = rofw.Search(rofw.Integers(1, 3), policy, sense=sense, noisy=True, evals=evals, seed=1)
    rng, pulled_arms = np.random.default_rng(0), []
    while not search.done:
        pulled_arms.append(int(search.ask()[0, 0]))
        search.tell([reward(pulled_arms[-1], rng)])
    return search.result, pulled_arms


@pytest.mark.parametrize(
    ("a", "b", "index"),
    [(1, 1, 0.7029), (2, 1, 0.8001), (1, 2, 0.5001), (3, 3, 0.6010), (10, 7, 0.6300)],
)
def test_gittins_indices_match_published_values(a, b, index):
    assert compute_index_table(0.9)[a - 1, b - 1] == pytest.approx(index, abs=1e-4)


@pytest.mark.parametrize("discount", [0.9, 0.99, 0.9999])
def test_normal_approximation_matches_last_table_entry(discount):
    bonus = math.sqrt(0.25 / 65) * estimate_index_bonus(-1 / math.log(discount), 65)
    assert bonus == pytest.approx(compute_index_table(discount)[31, 31] - 0.5, rel=0.1)


def test_ucb1_satisfies_regret_bound():
    bandit = rofw.get_problem("bandit", arms=[0.9, 0.8])
    runs = [rofw.optimize(bandit, "ucb", evals=10**5, seed=seed) for seed in range(10)]
    assert 50 < np.mean([result.metrics["regret"] for result in runs]) <= 921.5


def test_gamma_samples_have_expected_moments():
    rng, draw = rofw.get_problem("bandit", arms=[1]).data.rng, rofw.compiled(sample_gamma)
    for shape in (1.0, 7.0):
        draws = [draw(rng, shape) for _ in range(20_000)]
        assert (np.mean(draws), np.var(draws)) == pytest.approx((shape, shape), rel=0.06)


@pytest.mark.parametrize("policy", POLICIES)
def test_regret_and_pull_counts_are_consistent(policy):
    bandit = rofw.get_problem("bandit", arms=MEANS)
    check_problem(bandit)
    for evals in (1, 2, 5000):
        result = rofw.optimize(bandit, policy, evals=evals, seed=0)
        pulls = [result.metrics[f"pulls_{arm}"] for arm in range(3)]
        assert sum(pulls) == result.evaluations == evals
        assert result.metrics["regret"] == pytest.approx(0.6 * pulls[0] + 0.3 * pulls[2])
    assert result.solution[0] == result.metrics["recommended"] == 1
    assert result.best == pytest.approx(0.8, abs=0.03)
    assert result.trace["regret"][-1] < 250
    assert rofw.optimize(bandit, policy, evals=5000, seed=0).metrics == result.metrics


@pytest.mark.parametrize("policy", POLICIES)
def test_policy_is_invariant_to_reward_scale_and_sense(policy):
    result, pulled_arms = run_experiment(policy, lambda arm, rng: rng.normal(MEANS[arm], 0.3))
    assert result.solution[0] == 1
    assert pulled_arms.count(1) > 250
    for factor, sense in ((2.0**700, "max"), (-(2.0**-700), "min")):
        scaled, scaled_pulled_arms = run_experiment(
            policy, lambda a, n, f=factor: f * n.normal(MEANS[a], 0.3), sense
        )
        assert scaled_pulled_arms == pulled_arms
        assert scaled.best == factor * result.best


@pytest.mark.parametrize("policy", POLICIES)
def test_arm_with_negative_infinite_reward_is_avoided(policy):
    result, pulled_arms = run_experiment(policy, lambda arm, rng: [-np.inf, 3, 5][arm])
    assert (result.solution[0], result.best) == (2, 5)
    assert pulled_arms.count(0) < 30


def test_epsilon_greedy_schedules_have_expected_regret():
    def measure_regret(**params):
        policy = rofw.get_algorithm("epsilon-greedy", **params)
        bandit = rofw.get_problem("bandit", arms=[0, 1])
        return rofw.optimize(bandit, policy, evals=10**5, seed=0).metrics["regret"]

    assert measure_regret(epsilon=0.2) == pytest.approx(10_000, rel=0.03)
    assert measure_regret(schedule="commit", explore=70) == 70
    decayed = 100 * (1 + math.log(10**5 / 200))
    assert measure_regret(schedule="decay", explore=100) == pytest.approx(decayed, rel=0.12)


def test_gaussian_rewards_have_given_mean_and_deviation():
    bandit = rofw.get_problem("bandit", arms=[-5, 40], reward="gaussian", deviation=3)
    rewards = [bandit.evaluate([1]) for _ in range(2000)]
    assert (np.mean(rewards), np.std(rewards)) == pytest.approx((40, 3), abs=0.2)


def test_reward_function_is_called_once_per_pull():
    calls = []
    for reward in (lambda arm: calls.append(arm) or arm, lambda a, rng: calls.append(a) or a):
        calls.clear()
        bandit = rofw.get_problem("bandit", arms=3, reward=reward)
        result = rofw.optimize(bandit, "ucb", evals=99, seed=0)
        assert result.metrics["pulls"] == np.bincount(calls).tolist()
        assert (len(calls), result.best) == (99, 2)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"arms": []}, "1 to 1,000,000 arms"),
        ({"arms": 4}, "each arm's mean"),
        ({"arms": [0.5, 2]}, "arm 1 has the mean 2"),
        ({"arms": [0.5], "deviation": 1}, "applies to gaussian"),
        ({"arms": [0.5], "reward": "gausian"}, "Did you mean 'gaussian'"),
        ({"arms": 2, "reward": lambda: 0}, "a reward function takes"),
    ],
)
def test_invalid_bandit_parameters_are_rejected(params, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.get_problem("bandit", **params)


def test_unsupported_space_and_inapplicable_epsilon_are_rejected():
    with pytest.raises(rofw.InputError, match=r"Integers\(1, arms\)"):
        rofw.maximize(sum, rofw.Bits(3), "ucb")
    with pytest.raises(rofw.InputError, match="epsilon applies"):
        rofw.get_algorithm("epsilon-greedy", schedule="commit", epsilon=0.1)
