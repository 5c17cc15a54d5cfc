"""Ant colony optimization learns edges or positions, and uses distances as a heuristic."""

import math

import numpy as np
import pytest

import rofw


def make_ant_colony(**params):
    return rofw.get_algorithm("aco", **params)


ANGLES = np.random.default_rng(0).uniform(0, 2 * math.pi, 40)
ON_CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def test_finds_optimal_tour_on_circle():
    problem = rofw.get_problem("tsp", coordinates=ON_CIRCLE)
    result = rofw.optimize(problem, "aco", evals=4000, seed=0)
    assert result.best == pytest.approx(problem.evaluate(ANGLES.argsort()))


def test_distance_heuristic_improves_first_generation():
    problem = rofw.get_problem("tsp", n=100)
    with_heuristic, without_heuristic = (
        rofw.optimize(problem, make_ant_colony(beta=b), evals=20, seed=0).best for b in (5, 0)
    )
    assert with_heuristic < 0.85 * without_heuristic


def test_handles_asymmetric_zero_and_negative_distances():
    order = np.random.default_rng(0).permutation(15)
    matrix = np.random.default_rng(1).integers(0, 3, (15, 15))
    matrix[order, np.roll(order, -1)] = -np.arange(1, 16)
    assert rofw.optimize(rofw.get_problem("tsp", distances=matrix), "aco", seed=0).best == -120


@pytest.mark.parametrize(
    ("trails", "count_matches"),
    [
        ("positions", lambda x: (x == np.arange(15)).sum()),
        ("edges", lambda x: ((np.roll(x, -1) - x) % 15 == 1).sum()),
    ],
)
def test_learns_permutation_without_distances(trails, count_matches):
    result = rofw.maximize(
        count_matches, rofw.Permutation(15), make_ant_colony(trails=trails), evals=20_000, seed=0
    )
    assert result.best == 15


def test_zero_alpha_samples_permutations_uniformly():
    evaluated = []
    rofw.minimize(
        lambda x: evaluated.append(x) or x[0],
        rofw.Permutation(3),
        make_ant_colony(alpha=0),
        evals=6000,
        seed=0,
    )
    assert np.unique(evaluated, axis=0, return_counts=True)[1] == pytest.approx([1000] * 6, abs=120)


@pytest.mark.parametrize(
    ("n", "params", "message"),
    [(5, {"beta": 2}, "beta needs"), (10**5, {}, "the trails would take")],
)
def test_invalid_configuration_is_rejected(n, params, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.minimize(sum, rofw.Permutation(n), make_ant_colony(**params))
