"""Randomized hill climbing, simulated annealing and the baselines match their theory."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import rofw


@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("onemax", 449.42, 126.10), ("leading-ones", 5000, 863.13)]
)
def test_rhc_runtime_matches_theory(name, mean, deviation):
    problem, runs = rofw.get_problem(name, n=100), 600
    moves = [rofw.optimize(problem, "rhc", seed=seed).iterations for seed in range(runs)]
    assert abs(np.mean(moves) - mean) < 3 * deviation / math.sqrt(runs)
    assert np.std(moves) == pytest.approx(deviation, rel=0.12)


def test_metropolis_reaches_the_boltzmann_distribution():
    fixed = rofw.get_algorithm("sa", t0=1, decay=1)
    problem = rofw.get_problem("onemax", n=100)
    traces = [rofw.optimize(problem, fixed, evals=10**6, seed=seed).trace for seed in range(20)]
    # Use only the evenly spaced rows. The row that first reached the best is a biased sample.
    values = np.concatenate(
        [trace.current[-70:][trace.current[-70:] < trace.best[-1]] for trace in traces]
    )
    theory = stats.binom(100, 1 / (1 + math.exp(-1)))
    assert abs(values.mean() - 73.106) < 3 * theory.std() / math.sqrt(len(values))
    assert values.std() == pytest.approx(theory.std(), rel=0.06)


def record_temperatures(evals=2000, **params):
    problem, sa = rofw.get_problem("flipflop", n=500), rofw.get_algorithm("sa", **params)
    trace = rofw.optimize(problem, sa, evals=evals, seed=0).trace
    return trace.iteration, trace["temperature"]


@pytest.mark.parametrize(
    ("schedule", "decay", "formula"),
    [
        ("geometric", 0.99, lambda k: 5 * 0.99**k),
        ("exponential", 0.01, lambda k: 5 * np.exp(-0.01 * k)),
        ("arithmetic", 0.01, lambda k: 5 - 0.01 * k),
    ],
)
def test_decay_follows_formula_until_t_min(schedule, decay, formula):
    k, measured = record_temperatures(t0=5, decay=decay, t_min=0.02, schedule=schedule)
    assert measured == pytest.approx(np.maximum(formula(k), 0.02))


@pytest.mark.parametrize("schedule", ["geometric", "arithmetic", "slow-fast", "adaptive"])
def test_cooling_spans_budget_without_decay(schedule):
    k, measured = record_temperatures(100_000, t0=4, t_min=0.04, schedule=schedule)
    assert (measured[0], measured[-1]) == pytest.approx((4, 0.04), rel=0.06)
    assert (np.diff(measured) <= 0).all()
    halfway = {"geometric": 0.4, "arithmetic": 2.02, "slow-fast": 4 * 0.01**0.25}.get(schedule)
    assert not halfway or np.interp(50_000, k, measured) == pytest.approx(halfway, rel=0.02)


def test_calibrated_temperatures_scale_with_objective():
    def calibrate_temperatures(scale):
        result = rofw.maximize(
            lambda x: scale * (x[1:] != x[:-1]).sum(), rofw.Bits(60), "sa", seed=0
        )
        return result.algorithm_params["t0"], result.algorithm_params["t_min"]

    assert calibrate_temperatures(1e6) == pytest.approx(1e6 * np.array(calibrate_temperatures(1)))


def test_restarts_divide_budget_and_appear_in_trace():
    problem, rhc = rofw.get_problem("flipflop", n=1000), rofw.get_algorithm("rhc", restarts=3)
    trace = rofw.optimize(problem, rhc, evals=4000, seed=0).trace
    assert np.array_equal(trace["restart"], (trace.evaluations - 1) // 1000)
    assert (np.diff(trace.current)[np.diff(trace["restart"]) > 0] < -50).all()


def test_rhc_restarts_on_stagnation_by_default():
    result = rofw.optimize(rofw.get_problem("trap", n=10), "rhc", evals=10**6, seed=1)
    assert result.best == 10 and result.trace["restart"][-1] > 0


@pytest.mark.parametrize("ties", [True, False])
def test_ties_parameter_controls_plateau_moves(ties):
    evaluated, rhc = [], rofw.get_algorithm("rhc", ties=ties)
    rofw.maximize(
        lambda x: evaluated.append(x.sum()) or 0, rofw.Bits(50), rhc, start=[0] * 50, evals=99
    )
    assert (max(evaluated) > 1) == ties


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (rofw.Integers(3, [2, 1, 5]), itertools.product(range(2), range(1), range(5))),
        (rofw.Permutation(5), itertools.permutations(range(5))),
    ],
)
def test_exhaustive_evaluates_each_solution_once(space, expected):
    evaluated = []
    result = rofw.minimize(lambda x: evaluated.append(tuple(x)) or 0, space, "exhaustive")
    assert sorted(evaluated) == list(expected) and result.stop == "exhausted"


@pytest.mark.parametrize("space", [rofw.Bits(4), rofw.Integers(2, [3, 5]), rofw.Permutation(4)])
def test_random_search_samples_uniformly(space):
    evaluated = []
    rofw.minimize(lambda x: evaluated.append(x) or 0, space, "random", evals=5000, seed=0)
    counts = np.unique(evaluated, axis=0, return_counts=True)[1]
    assert len(counts) == round(math.exp(space.log_size)) and stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("params", [{"t0": 100}, {"t_min": 100}])
def test_explicit_temperature_applies_from_first_step(params):
    problem = rofw.get_problem("flipflop", n=200)
    trace = rofw.optimize(problem, rofw.get_algorithm("sa", **params), evals=10**5, seed=0).trace
    early = trace.evaluations < 1500
    assert (trace["temperature"][early] == 100).all() and trace.current[early].max() < 130
