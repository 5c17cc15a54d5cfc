"""A noisy run recommends a solution that is good on average, and gives its value without bias."""

import numpy as np
import pytest

import rofw


def run_noisy_sphere(name, seed, **budget):
    noise, calls = np.random.default_rng(seed), []
    result = rofw.minimize(
        lambda x: calls.append(1) or x @ x + noise.normal(),
        rofw.Reals(3, -3, 3),
        name,
        noisy=True,
        seed=seed,
        **budget,
    )
    assert result.evaluations == len(calls) and result.trace["best"][-1] == result.best
    return result, result.solution @ result.solution


@pytest.mark.parametrize("name", ["random", "sa", "de"])
def test_confidence_interval_covers_true_value(name):
    runs = [run_noisy_sphere(name, seed, evals=300) for seed in range(100)]
    errors = np.array([(result.best - true_value) / result.stderr for result, true_value in runs])
    assert abs(errors.mean()) < 0.3 and (np.abs(errors) < 2.05).mean() >= 0.88
    assert np.median([true_value for _, true_value in runs]) < 0.8  # a random solution has 9


@pytest.mark.parametrize("name", ["auto", "bo", "cmaes", "nelder-mead", "rhc"])
@pytest.mark.parametrize(
    "budget",
    [{"evals": 1}, {"evals": 3}, {"evals": 60}, {"iterations": 9}, {"seconds": 0.05}],
    ids=str,
)
def test_noisy_run_respects_budget(name, budget):
    result, _ = run_noisy_sphere(name, 0, **budget)
    assert result.evaluations <= budget.get("evals", np.inf) and result.iterations <= budget.get(
        "iterations", np.inf
    )
    assert result.stderr or ("iterations" not in budget and budget.get("evals", 0) < 10)


@pytest.mark.parametrize("algorithm", ["rhc", "ucb"])
def test_confirmation_keeps_ask_batch_size_of_one(algorithm):
    search = rofw.Search(rofw.Integers(1, 3), algorithm, sense="min", noisy=True, evals=90, seed=0)
    while not search.done:
        [[arm]] = search.ask()
        search.tell([[2, 1, 3][arm]])
    assert (search.result.best, search.result.stderr) == (1, 0)
