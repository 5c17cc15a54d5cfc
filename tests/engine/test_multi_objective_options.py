"""Several objectives together with terms, stages, metrics and noise."""

import itertools

import numpy as np
import pytest

import rofw

PAIRS = np.c_[:7, 1:8]


@rofw.kernel
def count_changes(values, t):
    return values[0] != values[1]


def test_list_of_terms_gives_the_front_of_brute_force():
    weights = np.arange(1, 9)
    terms = [
        rofw.Terms(count_changes, PAIRS),
        rofw.Terms(lambda v, t: v[0], np.c_[:8], weight=weights),
    ]
    result = rofw.maximize(terms, rofw.Bits(8), seed=0)
    points = {(np.abs(np.diff(x)).sum(), weights @ x) for x in itertools.product((0, 1), repeat=8)}
    front = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
    assert set(map(tuple, result.front.values)) == front
    with pytest.raises(rofw.InputError, match="give a list of 3 Terms"):
        rofw.maximize(terms, rofw.Bits(8), objectives=3)


def evaluate_pair(x):
    return x[0] + x[1:] @ x[1:], 1 - x[0] + x[1:] @ x[1:]


def test_later_stage_starts_from_the_front_and_metrics_describe_the_compromise():
    stages = [rofw.get_algorithm("nsga2", population=20)] * 2
    options = {
        "objectives": 2,
        "evals": 1000,
        "seed": 0,
        "history": True,
        "metrics": lambda x: {"x0": x[0]},
    }
    algorithm = rofw.get_algorithm("sequence", algorithms=stages)
    result = rofw.minimize(evaluate_pair, rofw.Reals(5, 0, 1), algorithm, **options)
    sums = result.history.values.sum(axis=1)  # 1 on the front, and 3.7 for random solutions
    assert np.median(sums[500:520]) < 1.2
    assert result.metrics["x0"] == result.front.solutions[result.front.compromise][0]
    assert np.isfinite(result.trace["x0"]).sum() > 5


def test_noisy_front_is_measured_without_selection_bias():
    rng, errors = np.random.default_rng(0), []
    for seed in range(8):
        result = rofw.minimize(
            lambda x: evaluate_pair(x) + rng.normal(0, 0.1, 2),
            rofw.Reals(3, 0, 1),
            "nsga2",
            objectives=2,
            noisy=True,
            evals=4000,
            seed=seed,
        )
        true_values = np.array([*map(evaluate_pair, result.front.solutions)])
        assert (
            result.evaluations == 4000
            and len(true_values) > 4
            and np.median(true_values.sum(axis=1)) < 1.15
        )
        errors += (result.front.values - true_values).ravel().tolist()
    assert abs(np.mean(errors)) < 0.01  # the best of the noisy values would be 0.2 too low
