"""The test functions against their textbook forms."""

import numpy as np
import pytest
from scipy.optimize import rosen

import rofw
from rofw.testing import check_problem

TEXTBOOK = {
    "sphere": lambda x: x @ x,
    "rosenbrock": rosen,
    "rastrigin": lambda x: np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x)),
    "ackley": lambda x: (
        20
        + np.e
        - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2)))
        - np.exp(np.cos(2 * np.pi * x).mean())
    ),
    "quartic": lambda x: np.sum(x**4 + x**3 - 2 * x**2 - 2 * x),
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_values_deltas_derivatives_and_optima_match_definition(name):
    problem, x = rofw.get_problem(name, n=6), np.random.default_rng(0).uniform(-4, 4, 6)
    check_problem(problem)
    assert problem.evaluate(x) == pytest.approx(TEXTBOOK[name](x))
    assert problem.evaluate(np.full(6, problem.family.minimizer)) == pytest.approx(problem.optimum)
    if problem.residuals:
        assert np.sum(problem.residuals(x) ** 2) == pytest.approx(problem.evaluate(x))


def test_bounds_that_exclude_the_minimum_have_no_optimum():
    assert rofw.get_problem("sphere", low=1).optimum is None
    with pytest.raises(rofw.InputError, match="less than high"):
        rofw.get_problem("sphere", low=9)
