"""The knapsack's optimum equals that of brute force, whatever the scale of the numbers."""

import itertools

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import rofw


def solve_knapsack(values, weights, capacity, copies=1):
    params = {"values": values, "weights": weights, "capacity": capacity, "copies": copies}
    return rofw.get_problem("knapsack", **params, solve=True).optimum


def enumerate_sums(quantities, copies=1):
    return np.array(list(itertools.product(range(copies + 1), repeat=len(quantities)))) @ quantities


@pytest.mark.parametrize("correlation", ["none", "strong", "subset sum"])
@pytest.mark.parametrize(("item_count", "copies"), [(1, 1), (12, 1), (5, 4)])
def test_optimum_of_unrounded_items_matches_brute_force(correlation, item_count, copies):
    for seed, scale in itertools.product(range(6), [1, 1e-12, 1e10]):
        values, weights = np.random.default_rng(seed).uniform(1, 100, (2, item_count)) * scale
        values = {"none": values, "strong": weights + 10 * scale}.get(correlation, weights)
        capacity = weights.sum() * copies / 2.1
        is_feasible = enumerate_sums(weights, copies) <= capacity
        expected = enumerate_sums(values, copies)[is_feasible].max()
        assert solve_knapsack(values, weights, capacity, copies) == pytest.approx(
            expected, rel=1e-13, abs=0
        )


def test_optimum_of_large_integers_is_exact():
    for seed in range(10):
        values, weights = 10**14 + np.random.default_rng(seed).integers(1000, size=(2, 12))
        capacity = int(weights.sum() // 2)
        expected = enumerate_sums(values)[enumerate_sums(weights) <= capacity].max()
        assert solve_knapsack(values, weights, capacity) == expected


def test_optimum_of_many_items_matches_milp():
    values, weights = np.random.default_rng(0).uniform(1, 100, (2, 200))
    constraint = LinearConstraint(weights[np.newaxis], ub=3000)
    options = {"integrality": 1, "bounds": Bounds(0, 1), "options": {"mip_rel_gap": 0}}
    expected = -milp(-values, constraints=constraint, **options).fun
    assert solve_knapsack(values, weights, 3000) == pytest.approx(expected, rel=1e-9)


def test_subset_sum_with_a_planted_solution_is_solved():
    weights = np.random.default_rng(0).integers(10**5, 10**7, 100)
    capacity = weights[::2].sum()
    assert solve_knapsack(weights, weights, capacity) == capacity


def test_items_fit_a_capacity_that_is_their_float_sum():
    for seed, item_count in itertools.product(range(10), [1, 2, 30]):
        weights = np.random.default_rng(seed).uniform(1, 100, item_count)
        assert solve_knapsack(np.ones(item_count), weights, weights.sum()) == item_count
    assert solve_knapsack([1, 1], [0.1, 0.7], 0.1 + 0.7) == 2


def test_oversize_item_does_not_round_the_others():
    optimum = solve_knapsack([1e15, 3e-7, 4e-7], [1e15, 4e-7, 4e-7], 5e-7)
    assert optimum == pytest.approx(4e-7, rel=1e-13, abs=0)
