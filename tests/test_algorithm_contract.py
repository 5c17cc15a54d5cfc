"""Contract tests for every algorithm that any plugin provides."""

import numpy as np
import pytest

import rofw
from rofw.host import get_host
from rofw.testing import check_algorithm
from rofw.testing.algorithms import SPACES, evaluate_test_function, supports_space

# These need parameters, residuals or break counts, and have tests of their own.
EXCLUDED_ALGORITHMS = {"sequence", "lm", "focused"}
ALGORITHMS = sorted(get_host().catalog["algorithm"].keys() - EXCLUDED_ALGORITHMS)
TINY_SPACES = [
    space
    for n in (1, 2)
    for space in (
        rofw.Bits(n),
        rofw.Integers(n, 1),
        rofw.Subset(n, 1),
        rofw.Permutation(n),
        rofw.Reals(n, -1, 1),
    )
]


def select_spaces(name, spaces):
    """Return those that the algorithm accepts. A bandit policy takes only one choice."""
    algorithm = rofw.get_algorithm(name)
    selected = [space for space in spaces if supports_space(algorithm, space)] or [
        rofw.Integers(1, 4)
    ]
    assert supports_space(algorithm, selected[0])
    return selected


@pytest.mark.parametrize("name", ALGORITHMS)
def test_passes_contract_checks_on_every_interface(name):
    check_algorithm(name, select_spaces(name, SPACES))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_works_on_one_and_two_variables(name):
    for space in select_spaces(name, TINY_SPACES):
        for evals in (1, 2, 50):
            result = rofw.minimize(
                lambda x: evaluate_test_function(x), space, name, evals=evals, seed=0
            )
            assert 1 <= result.evaluations <= evals
            assert result.best == evaluate_test_function(space.check(result.solution))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_reports_the_best_feasible_candidate(name):
    # Each (space, penalty) pair compiles a loop, so the algorithms alternate between penalties.
    spaces = select_spaces(name, SPACES)
    for index, space in enumerate(spaces * (2 if len(spaces) == 1 else 1), ALGORITHMS.index(name)):
        feasible = []

        def evaluate_and_record(x, feasible=feasible):
            if x[0] >= 1:
                feasible.append(evaluate_test_function(x))
            return evaluate_test_function(x)

        options = {"constraint": lambda x: [1 - x[0], -5], "penalty": (None, 0.01)[index % 2]}
        result = rofw.minimize(evaluate_and_record, space, name, evals=300, seed=1, **options)
        assert result.best == min(feasible, default=None)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_handles_infinite_and_constant_values(name):
    for space in select_spaces(name, SPACES):
        for value in (np.inf, 7.0):
            result = rofw.minimize(lambda x, v=value: v, space, name, evals=300, seed=1)
            assert result.best == value
        values = []

        def evaluate_with_infinite_region(x, values=values):
            values.append(np.inf if x[0] > 0.5 else evaluate_test_function(x))
            return values[-1]

        result_with_infinities = rofw.minimize(
            evaluate_with_infinite_region, space, name, evals=300, seed=1
        )
        assert (
            result_with_infinities.best
            == min(values)
            == evaluate_with_infinite_region(result_with_infinities.solution)
        )
        start = np.sort(space.any_solution()) if space.wide is np.int64 else space.low
        result_from_start = rofw.minimize(
            evaluate_with_infinite_region, space, name, evals=30, seed=1, start=start
        )
        assert (
            result_from_start.best <= evaluate_test_function(start)
            and result_from_start.solution[0] <= 0.5
        )
