"""A fast subset of the reference problems, whose optima were computed without rofw."""

import pytest

import rofw
from reference_problems import against_random, constrained, discrete, fits
from rofw.host import get_host


@pytest.mark.parametrize(
    "case",
    [
        discrete.make_assignment_case(30, 4, 1, cost_scale=1e-6, units=30.0),
        discrete.make_roster_case(10, 7, (3, 3), 7),
        discrete.make_team_case(60, 8, 29),
    ],
    ids=lambda case: case.name,
)
def test_auto_is_near_optimal_on_constrained_discrete_problems(case):
    assert -1e-9 <= case.measure_gap("auto", seed=0, evals=200_000) <= 0.02


@pytest.mark.parametrize("as_inequalities", [False, True])
@pytest.mark.parametrize("name", ["g03", "g05", "g06", "g11"])
def test_auto_solves_cec_2006_problem(name, as_inequalities):
    [case] = (case for case in constrained.make_cec_cases(as_inequalities) if case.name == name)
    assert abs(case.measure_gap("auto", seed=0)) <= 1e-3


@pytest.mark.parametrize("with_residuals", [True, False])
@pytest.mark.parametrize("name", ["Misra1a", "Kirby2", "Roszman"])
def test_auto_solves_curve_fit(name, with_residuals):
    [case] = (case for case in fits.make_cases(with_residuals) if case.name == name)
    assert case.measure_gap("auto", seed=0) <= 1e-3


@pytest.mark.parametrize(
    "problem", ["wide bounds", "unlike start", "a limit", "a subset", "a tour"]
)
def test_every_algorithm_beats_random_search(problem):
    names = get_host().catalog["algorithm"].keys() - {"exhaustive", "sequence", "cobyqa"}
    evals = dict.fromkeys(names, 3000) | {"bo": 300}  # slow per step, but sample-efficient
    bests = {
        name: against_random.measure_median_best(problem, name, 1, evals[name]) for name in names
    }
    random_best = bests.pop("random")
    assert [name for name, best in bests.items() if best is not None and best >= random_best] == []


def test_mimic_beats_random_search_on_tsp():
    tour = rofw.get_problem("tsp", n=30)
    mimic, random_best = (
        rofw.optimize(tour, a, evals=10**5, seed=0).best for a in ("mimic", "random")
    )
    assert mimic < 0.7 * random_best
