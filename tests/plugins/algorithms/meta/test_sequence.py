"""`sequence` divides the budget, and passes the best solution to the next stage."""

import tomllib

import numpy as np
import pytest

import rofw
from rofw.testing import check_algorithm

SPACE = rofw.Reals(4, -2, 3)


def make_sequence(*algorithms, **params):
    return rofw.get_algorithm("sequence", algorithms=algorithms, **params)


def compute_sphere(x):
    return ((x - 1) ** 2).sum()


def list_stage_evaluations(result):
    return [stage["evaluations"] for stage in result.algorithm_params["stages"]]


def test_sequence_passes_algorithm_checks():
    check_algorithm(make_sequence("sa", "lbfgs", "de", shares=[0.5, 0.2, 0.3]), [SPACE])


def test_each_stage_gets_its_fraction_and_starts_from_best():
    seen, algorithm = [], make_sequence("sa", "de", "sa", shares=[0.1, 0.3, 0.6])
    result = rofw.minimize(
        lambda x: seen.append(x) or compute_sphere(x), SPACE, algorithm, evals=500, seed=0
    )
    assert list_stage_evaluations(result) == [50, 150, 300]
    for first in (50, 200):
        assert np.array_equal(seen[first], min(seen[:first], key=compute_sphere))


def test_unused_budget_goes_to_next_stage():
    result = rofw.minimize(
        compute_sphere, SPACE, make_sequence("lbfgs", "sa", "de"), evals=3000, seed=0
    )
    first, second, third = list_stage_evaluations(result)
    assert first < 1000
    assert (first + second, third) == (2000, 1000)


def test_fractions_apply_to_iterations():
    algorithm = make_sequence("sa", {"name": "de", "population": 10}, shares=[0.8, 0.2])
    result = rofw.minimize(compute_sphere, SPACE, algorithm, iterations=100, seed=0)
    assert (result.iterations, result.stop) == (100, "iterations")
    assert list_stage_evaluations(result) == [1 + 80, 10 + 20 * 10]


def test_fractions_apply_to_time_limit():
    result = rofw.minimize(compute_sphere, SPACE, make_sequence("sa", "de"), seconds=0.3, seed=0)
    assert result.stop == "seconds"
    assert sum(list_stage_evaluations(result)) == result.evaluations


def test_tables_and_objects_give_same_run_and_params():
    written = tomllib.loads('algorithms = [{ name = "sa", t0 = 2 }, "de"]')
    forms = (
        make_sequence(*written["algorithms"]),
        make_sequence(rofw.get_algorithm("sa", t0=2), "de"),
    )
    first, second = (
        rofw.minimize(compute_sphere, SPACE, form, evals=200, seed=0) for form in forms
    )
    assert first.best == second.best
    assert first.algorithm_params == second.algorithm_params
    assert first.algorithm_params["algorithms"] == written["algorithms"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "algorithms is required"),
        ({"algorithms": []}, "empty"),
        ({"algorithms": "sa"}, "a list"),
        ({"algorithms": ["sa", "lbgfs"]}, "lbfgs"),
        ({"algorithms": [{"t0": 1}]}, "a table with name"),
        ({"algorithms": [3]}, "a table with name"),
        ({"algorithms": [{"name": "sa", "t00": 1}]}, "t0"),
        ({"algorithms": ["sa", "de"], "shares": [1]}, "need 2 shares"),
        ({"algorithms": ["sa", "de"], "shares": [0.5, 0.2]}, "add up to 1"),
        ({"algorithms": ["sa", "de"], "shares": [1, 0]}, "above 0"),
    ],
)
def test_invalid_parameters_are_rejected(params, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.get_algorithm("sequence", **params)


def test_unsupported_later_stage_is_rejected_before_any_evaluation():
    with pytest.raises(rofw.InputError, match="lbfgs: requires a space with a box"):
        rofw.minimize(lambda x: 1 / 0, rofw.Bits(5), make_sequence("sa", "lbfgs"))
