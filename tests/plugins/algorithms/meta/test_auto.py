"""`auto` selects by the problem's capabilities, uses its budget, and gets near the optimum."""

import itertools
import statistics

import attrs
import numpy as np
import pytest

import rofw

SPACES = [
    rofw.Bits(16),
    rofw.Bits(4000),
    rofw.Integers(12, 3),
    rofw.Integers(6, 50),
    rofw.Permutation(12),
    rofw.Reals(3, -1, 2),
    rofw.Reals(150),
]


def compute_chain_cost(x):
    return float(np.abs(np.diff(x) - 1).sum() + x[0] ** 2)


def list_stages(result):
    return [stage["algorithm"] for stage in result.algorithm_params["stages"]]


def test_auto_is_the_default_algorithm():
    assert rofw.minimize(compute_chain_cost, rofw.Bits(16), evals=10).algorithm == "auto"


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize("budget", [{"evals": 7}, {"evals": 5000}, {"iterations": 300}], ids=str)
def test_auto_uses_whole_budget_and_explains_choice(space, budget):
    result = rofw.minimize(compute_chain_cost, space, "auto", seed=0, **budget)
    ((limit, count),) = budget.items()
    assert result.stop == limit
    assert (result.evaluations if limit == "evals" else result.iterations) == count
    assert list_stages(result)[0] in result.algorithm_params["chose"]


@pytest.mark.parametrize("space", SPACES[::2], ids=repr)
def test_auto_works_with_only_a_time_limit(space):
    assert rofw.minimize(compute_chain_cost, space, "auto", seconds=0.05, seed=0).stop == "seconds"


@pytest.mark.parametrize(("n", "evals"), [(5, 32), (5, 33), (11, 2100), (11, 10**6)])
def test_auto_enumerates_space_within_budget(n, evals):
    seen = set()
    space, options = rofw.Bits(n), {"evals": evals, "seed": 0}
    result = rofw.minimize(
        lambda x: seen.add(tuple(x)) or compute_chain_cost(x), space, "auto", **options
    )
    assert seen == set(itertools.product((0, 1), repeat=n))
    assert result.stop == ("evals" if result.evaluations == evals else "exhausted")
    assert result.evaluations <= 1.1 * 2**n


def test_plan_is_independent_of_problem_name_and_interface():
    def compute_excess(x):
        return x.sum() - 5

    space, options = rofw.Bits(16), {"evals": 4000, "seed": 1}
    known = {"constraint": compute_excess, "name": "onemax", "optimum": -1}
    plain = rofw.minimize(compute_chain_cost, space, "auto", **known, **options)
    search = rofw.Search(space, "auto", sense="min", **options)
    while not search.done:
        rows = search.ask()
        search.tell([compute_chain_cost(x) for x in rows], [compute_excess(x) for x in rows])
    assert "constraint" in plain.algorithm_params["chose"]
    assert search.result.algorithm_params == plain.algorithm_params
    assert np.array_equal(search.result.trace["current"], plain.trace["current"])


def test_reaches_the_bonus_of_four_peaks():
    problem = rofw.get_problem("four-peaks", n=100)
    runs = [rofw.optimize(problem, "auto", evals=300_000, seed=seed) for seed in range(5)]
    assert statistics.median(run.best for run in runs) == 189


def test_auto_selects_best_move_for_black_box():
    cities = np.exp(2j * np.pi * np.arange(30) / 30)

    def compute_tour_length(tour):
        return np.abs(cities[tour] - cities[np.roll(tour, 1)]).sum()

    def count_misplaced(permutation):
        return (permutation != np.arange(30)).sum()

    for objective, move in ((compute_tour_length, "reverse"), (count_misplaced, "swap")):
        result = rofw.minimize(objective, rofw.Permutation(30), "auto", seed=0)
        assert move in result.algorithm_params["chose"]
        assert result.best == pytest.approx(objective(np.arange(30)))


def test_auto_restarts_annealing_on_large_budget():
    weights = np.random.default_rng(0).integers(1, 99, (2, 16))
    problem = rofw.get_problem(
        "knapsack", weights=weights[0], values=weights[1], capacity=900, copies=3
    )
    result = rofw.optimize(problem, "auto", evals=10**6, seed=0, stop_at_optimum=False)
    assert len(list_stages(result)) >= 8
    assert (result.best, result.evaluations) == (problem.optimum, 10**6)


def test_auto_uses_derivatives_only_if_available():
    problem = rofw.get_problem("rosenbrock", n=6)
    with_gradient = attrs.evolve(problem, residuals=None, jacobian=None, hessian=None)
    black_box = attrs.evolve(with_gradient, gradient=None)
    results = [
        rofw.optimize(given, "auto", seed=0) for given in (problem, with_gradient, black_box)
    ]
    assert [list_stages(result)[0] for result in results] == ["lm", "lbfgs", "cmaes"]
    assert max(result.best for result in results) < 1e-8


def test_auto_treats_noisy_choice_as_bandit():
    result = rofw.optimize(rofw.get_problem("bandit", arms=[0.2, 0.8, 0.4]), "auto", seed=0)
    assert list_stages(result) == ["thompson"]
    assert result.solution.tolist() == [1]


def test_auto_improves_noisy_objective():
    noise, seen = np.random.default_rng(0), []

    def evaluate_with_noise(x):
        seen.append(x.sum())
        return x.sum() + noise.normal(0, 3)

    rofw.optimize(
        rofw.Problem(evaluate_with_noise, rofw.Bits(30), "max", noisy=True),
        "auto",
        evals=5000,
        seed=0,
    )
    assert np.mean(seen[-200:]) > 26


@pytest.mark.parametrize(
    ("name", "file", "min_value"),
    [("maxsat", "satlib/uf250-01.cnf", 1065), ("maxcut", "gset/G14.txt", 0.99 * 3064)],
)
def test_gets_near_published_values(data, name, file, min_value):
    problem = rofw.get_problem(name, file=data / file)
    assert rofw.optimize(problem, "auto", evals=10**7, seed=0).best >= min_value
