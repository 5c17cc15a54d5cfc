"""Hill climbing follows its definition, and stops only at local optima."""

import numpy as np
import pytest

import rofw
from rofw.testing import check_algorithm

STRATEGIES = ["steepest", "coordinate"]
COUPLINGS = np.random.default_rng(0).normal(size=(12, 12))


def compute_energy(x):
    return float(x @ COUPLINGS @ x)


def make_hill_climber(**params):
    return rofw.get_algorithm("hill", **params)


def list_flip_neighbours(x):
    return list(x ^ np.eye(len(x), dtype=int))


@pytest.mark.parametrize("seed", range(5))
def test_steepest_ascent_applies_best_flip_of_each_scan(seed):
    x = start = np.random.default_rng(seed).integers(2, size=12)
    scan_count = 1
    while compute_energy(best := max(list_flip_neighbours(x), key=compute_energy)) > compute_energy(
        x
    ):
        x, scan_count = best, scan_count + 1
    result = rofw.maximize(
        compute_energy, rofw.Bits(12), make_hill_climber(restarts=0), start=start, seed=0
    )
    assert (result.solution.tolist(), result.stop) == (x.tolist(), "converged")
    assert (result.iterations, result.evaluations) == (scan_count, 1 + 12 * scan_count)


def test_coordinate_strategy_solves_separable_problem_in_one_scan():
    climber = make_hill_climber(strategy="coordinate", restarts=0)
    result = rofw.maximize(lambda x: x.sum(), rofw.Bits(12), climber, start=[0] * 12, seed=0)
    assert (result.best, result.iterations, result.evaluations) == (12, 2, 25)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_focused_scans_stop_at_local_optimum(strategy):
    problem = rofw.get_problem("maxsat", n=40, ratio=6)
    for seed in range(10):
        result = rofw.optimize(problem, make_hill_climber(strategy=strategy, restarts=0), seed=seed)
        assert result.stop == "converged"
        assert max(map(problem.evaluate, list_flip_neighbours(result.solution))) <= result.best


def test_restarts_are_counted():
    limited = rofw.maximize(compute_energy, rofw.Bits(12), make_hill_climber(restarts=3), seed=0)
    assert (limited.stop, limited.trace["restart"][-1]) == ("converged", 3)
    assert rofw.maximize(compute_energy, rofw.Bits(12), "hill", evals=2000, seed=0).stop == "evals"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_converges_on_badly_scaled_reals_and_at_bound(strategy):
    scales, centre = np.array([1e-4, 1, 1e4]), np.array([0.3, -0.7, 2])
    result = rofw.minimize(
        lambda x: ((x / scales - centre) ** 2) @ [1, 1, 1e-9],
        rofw.Reals(3, -scales, scales),
        make_hill_climber(strategy=strategy, restarts=0),
        evals=10**4,
        seed=0,
    )
    assert result.stop == "converged"
    assert result.solution / scales == pytest.approx([0.3, -0.7, 1], abs=1e-6)


def test_fixed_step_stays_on_grid():
    climber = make_hill_climber(step=0.5, restarts=0)
    result = rofw.minimize(lambda x: (x[0] - 1.6) ** 2, rofw.Reals(1), climber, start=[0], seed=0)
    assert result.solution.tolist() == [1.5]


def test_coordinate_strategy_passes_algorithm_checks():
    check_algorithm(make_hill_climber(strategy="coordinate"), [rofw.Bits(12)])
