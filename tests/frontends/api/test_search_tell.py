"""Telling a `Search` constraints, failures and single candidates."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rofw

pytestmark = pytest.mark.filterwarnings("ignore:.* evaluations")
SQUARE = rofw.Reals(2, -1, 1)


@pytest.mark.parametrize("argument", ["violations", "equalities"])
@pytest.mark.parametrize("is_given_first", [True, False])
def test_constraints_must_be_in_every_tell_or_in_none(argument, is_given_first):
    search = rofw.Search(SQUARE, "random", sense="min", evals=5, seed=0)
    first, second = ({argument: [1.0]}, {}) if is_given_first else ({}, {argument: [1.0]})
    search.tell([0.0], **first)
    with pytest.raises(rofw.InputError, match=f"{argument} are"):
        search.tell([-1.0], **second)
    search.tell([1.0], **first)
    assert search.result.evaluations == 2


def compute_objectives(x):
    return np.array([np.nan if x[0] == -1 else x[0], 1 - x[0] + x[1] ** 2])


@pytest.mark.parametrize("journal", [None, "run.db"])
@pytest.mark.parametrize(
    ("equality", "start"), [(lambda x: x[1] - x[0] ** 2, None), (None, [-1, 0])]
)
def test_ask_tell_matches_optimize_on_constrained_front(equality, start, journal):
    options = {"objectives": 2, "evals": 120, "seed": 1, "start": start, "on_error": "skip"}
    algorithm = rofw.get_algorithm("nsga2", population=20)

    def constraint(x):
        return 0.2 - x[0]

    expected = rofw.minimize(
        compute_objectives, SQUARE, algorithm, constraint=constraint, equality=equality, **options
    )
    search = None
    while not (search and search.done):
        if journal or not search:
            search = rofw.Search(SQUARE, algorithm, sense="min", journal=journal, **options)
        rows = search.ask()
        told = (f and [*map(f, rows)] for f in (compute_objectives, constraint, equality))
        search.tell(*told)
    assert np.array_equal(search.result.history.solutions, expected.history.solutions)


@pytest.mark.parametrize("tells_violation_of_failure", [True, False])
def test_failed_start_does_not_hide_the_constraint(tells_violation_of_failure):
    options = {"evals": 60, "seed": 0, "start": [-1, 0], "on_error": "skip"}

    def objective(x):
        return compute_objectives(x)[0]

    expected = rofw.minimize(objective, SQUARE, "sa", constraint=lambda x: 0.2 - x[0], **options)
    search = rofw.Search(SQUARE, "sa", sense="min", **options)
    search.tell([np.nan], [np.nan] if tells_violation_of_failure else None)
    while not search.done:
        search.tell([*map(objective, search.ask())], 0.2 - search.ask()[:, 0])
    assert np.array_equal(search.result.history.solutions, expected.history.solutions)


@pytest.mark.parametrize("space", [SQUARE, {"a": rofw.Real(1, 9, log=True), "b": rofw.Int(0, 3)}])
def test_telling_one_candidate_does_not_visit_the_others(space, monkeypatch):
    algorithm = rofw.get_algorithm("de", population=500)
    search = rofw.Search(space, algorithm, sense="min", evals=1000, seed=0)
    first, *others = search.ask()
    search.tell([0.0], candidates=[first])
    conversions, convert = [], np.asarray
    monkeypatch.setattr(np, "asarray", lambda *a, **k: conversions.append(0) or convert(*a, **k))
    search.tell([-1.0], candidates=others[-1:])
    monkeypatch.undo()
    assert len(conversions) < 50 and len(search.ask()) == 498
    search.tell(np.ones(498))
    assert search.result.best == -1 and np.array_equal(search.result.solution, others[-1])


def test_search_with_a_journal_is_told_from_other_threads():
    algorithm = rofw.get_algorithm("de", population=8)
    search = rofw.Search(SQUARE, algorithm, sense="min", evals=24, seed=0, journal="run.db")
    with ThreadPoolExecutor(4) as pool:
        while not search.done:
            list(pool.map(lambda x: search.tell([x @ x], candidates=[x]), search.ask()))
    expected = rofw.minimize(lambda x: x @ x, SQUARE, algorithm, evals=24, seed=0)
    assert search.result.best == expected.best
