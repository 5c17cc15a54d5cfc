"""The `ioh` problem, and ioh as an independent check of evaluation counts and best values."""

import itertools
import pickle
import sys

import pytest

import rofw
from rofw.host import get_host
from rofw.testing import check_problem
from rofw.testing.algorithms import supports_space

ioh = pytest.importorskip("ioh")

REFERENCE_FUNCTIONS = {"pbo": (25, rofw.Bits(16)), "bbob": (15, rofw.Reals(4, -5, 5))}


def get_algorithm(name):
    params = {"algorithms": ["rhc", "sa"]} if name == "sequence" else {}
    return rofw.get_algorithm(name, **params)


@pytest.mark.parametrize(
    ("name", "suite"),
    [
        (name, suite)
        for name in sorted(get_host().catalog["algorithm"])
        for suite, (_, space) in REFERENCE_FUNCTIONS.items()
        if supports_space(get_algorithm(name), space)
    ],
)
def test_evaluation_count_and_best_match_ioh(name, suite):
    function, space = REFERENCE_FUNCTIONS[suite]
    for budget in ({"evals": 1}, {"evals": 777}, {"iterations": 9}):
        problem = rofw.get_problem("ioh", suite=suite, function=function, n=space.n, instance=2)
        result = rofw.optimize(problem, get_algorithm(name), seed=0, **budget)
        ioh_state = problem.objective.ioh_problem.state
        assert ioh_state.evaluations == result.evaluations <= budget.get("evals", 10**6)
        assert ioh_state.current_best.y == result.best


@pytest.mark.parametrize("function", range(1, 26))
def test_pbo_optimum_matches_exhaustive_search(function):
    for n, instance in itertools.product(
        (4, 9) if function in (21, 23) else (4, 9, 10), (1, 2, 52)
    ):
        problem = rofw.get_problem("ioh", suite="pbo", function=function, n=n, instance=instance)
        best = max(map(problem.objective, itertools.product((0, 1), repeat=n)))
        assert problem.optimum in (None, best)
        assert problem.optimum is not None or function in (18, 22, 23, 24, 25)


@pytest.mark.parametrize("function", range(1, 25))
def test_bbob_function_matches_ioh(function):
    problem = rofw.get_problem("ioh", function=function, n=3, instance=4)
    reference = ioh.get_problem(function, 4, 3)
    assert (problem.space, problem.sense) == (rofw.Reals(3, -5, 5), "min")
    assert problem.evaluate([1, -2, 0.5]) == reference([1, -2, 0.5])
    assert problem.evaluate(reference.optimum.x) == pytest.approx(problem.optimum)


def test_function_selected_by_name_is_picklable():
    problem = rofw.get_problem("ioh", suite="pbo", function="leadingones", n=4)
    check_problem(problem)
    assert pickle.loads(pickle.dumps(problem.objective))([1, 1, 0, 1]) == 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"function": 25}, "functions 1 to 24"),
        ({"function": "rastrign"}, "Rastrigin"),
        ({"suite": "pbo", "function": 23, "n": 10}, "perfect square"),
        ({"n": 1}, "at least 2"),
        ({"n": 10**6}, "at most 1,000"),
    ],
)
def test_invalid_parameters_are_rejected(params, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.get_problem("ioh", **params)


def test_missing_ioh_package_error_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ioh", None)
    with pytest.raises(rofw.InputError, match=r"rofw\[ioh\]"):
        rofw.get_problem("ioh")
