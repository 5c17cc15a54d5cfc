"""The (1+1) EA matches its theory."""

import math

import attrs
import numpy as np
import pytest

import rofw


def record_mutations(space, evals=20_000, **params):
    """Return a mask of the variables that each offspring changes, and the solutions.

    The objective is constant, so every offspring becomes the next parent.
    """
    evaluated = []
    algorithm = rofw.get_algorithm("ea", **params)
    rofw.minimize(lambda x: evaluated.append(x) or 0, space, algorithm, evals=evals, seed=0)
    return np.diff(evaluated, axis=0) != 0, np.array(evaluated)


@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("onemax", 1069.54, 338.33), ("leading-ones", 8573.40, 1542.42)]
)
def test_runtime_matches_theory(name, mean, deviation):
    problem = rofw.get_problem(name, n=100)
    times = [rofw.optimize(problem, "ea", seed=seed).iterations for seed in range(1000)]
    assert np.mean(times) == pytest.approx(mean, abs=4 * deviation / math.sqrt(len(times)))
    assert np.std(times) == pytest.approx(deviation, rel=0.12)


@pytest.mark.parametrize("resample", [False, True])
@pytest.mark.parametrize(
    ("params", "weights"),
    [
        ({}, {1 / 8: 1}),
        ({"rate": 0.4}, {0.4: 1}),
        ({"mutation": "heavy-tailed"}, {a / 8: a**-1.5 for a in (1, 2, 3, 4)}),
        ({"mutation": "heavy-tailed", "beta": 3}, {a / 8: a**-3 for a in (1, 2, 3, 4)}),
    ],
)
def test_flip_count_follows_binomial_mixture(params, weights, resample):
    expected = np.zeros(9)
    for rate, weight in weights.items():
        binomial = np.array([math.comb(8, j) * rate**j * (1 - rate) ** (8 - j) for j in range(9)])
        binomial[0] *= not resample
        expected += weight / sum(weights.values()) * binomial / binomial.sum()
    changed, _ = record_mutations(rofw.Bits(8), resample=resample, **params)
    frequencies = np.bincount(changed.sum(axis=1), minlength=9) / len(changed)
    assert frequencies == pytest.approx(expected, abs=0.015)
    assert changed.mean(axis=0) == pytest.approx(expected @ np.arange(9) / 8, abs=0.015)


def test_integer_mutation_is_uniform_over_other_values():
    changed, evaluated = record_mutations(rofw.Integers(3, [5, 1, 3]))
    assert changed.mean(axis=0) == pytest.approx([0.5, 0, 0.5], abs=0.015)
    steps = np.diff(evaluated[:, 0])[changed[:, 0]] % 5
    assert np.bincount(steps) / len(steps) == pytest.approx([0, 0.25, 0.25, 0.25, 0.25], abs=0.02)


@pytest.mark.parametrize("params", [{"beta": 2}, {"mutation": "heavy-tailed", "rate": 0.1}])
def test_parameter_of_other_mutation_type_is_rejected(params):
    with pytest.raises(rofw.InputError, match="heavy-tailed"):
        rofw.get_algorithm("ea", **params)


@pytest.mark.parametrize("mutation", ["standard", "heavy-tailed"])
def test_delta_gives_the_same_run_without_full_evaluations(mutation):
    problem, calls = rofw.get_problem("flipflop", n=300), []
    counted = attrs.evolve(
        problem, objective=lambda _, x: calls.append(1) or (x[1:] != x[:-1]).sum()
    )
    algorithm = rofw.get_algorithm("ea", mutation=mutation)
    result = rofw.optimize(counted, algorithm, evals=3000, seed=0)
    assert len(calls) < 600
    expected = rofw.maximize(
        lambda x: (x[1:] != x[:-1]).sum(), problem.space, algorithm, evals=3000, seed=0
    )
    assert result.best == expected.best and np.array_equal(result.solution, expected.solution)
