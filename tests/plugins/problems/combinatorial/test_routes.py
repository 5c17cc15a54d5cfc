"""A route's length does not depend on how the search stores it."""

import numpy as np
import pytest

import rofw
from rofw.model.evaluators.factory import make_evaluator


@pytest.mark.parametrize("ends", [{"origin": 0, "open": True}, {"destination": 0}, {"open": True}])
def test_route_through_one_city_has_length_zero(ends):
    assert rofw.get_problem("tsp", n=1, **ends).evaluate([0]) == 0


@pytest.mark.parametrize(
    "ends", [{"origin": 5}, {"open": True}, {"destination": 2}, {"origin": 5, "destination": 2}]
)
def test_stored_route_has_the_value_of_its_decoded_solution(ends):
    points = np.random.default_rng(0).random((13, 2))
    problem = rofw.get_problem("tsp", coordinates=points, **ends)
    order = [5, 0, 9, 1, 12, 3, 4, 11, 6, 8, 7, 10, 2]
    stored, evaluator = problem.space.check(order), make_evaluator(problem)
    for shift in range(len(stored)):
        for vector in (np.roll(stored, shift), np.roll(stored[::-1], shift)):
            solution = problem.space.shown(vector)
            assert evaluator.evaluate_solution(vector)[0] == problem.evaluate(solution)
    is_closed = ends == {"origin": 5}
    path = points[[*order, order[0]] if is_closed else order]
    assert problem.evaluate(order) == pytest.approx(np.hypot(*np.diff(path, axis=0).T).sum())
