"""`Terms` compared with the equivalent black-box problem, and with brute force."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import rofw
from helpers import get_deterministic_fields, write_text_file
from rofw.testing import check_problem

N = 7
RANDOM = np.random.default_rng(0)
GROUPS = [RANDOM.choice(N, size, replace=False).tolist() for size in (1, 2, 3, 2, 4, 1, 3)]
PAIRS = np.array([[0, 1], [2, 3], [4, 5], [6, 0]])
SPACES = [rofw.Bits(N), rofw.Integers(N, 3), rofw.Subset(N, 3), rofw.Permutation(N)]


def compute_rugged_term(values, t):
    total = 0.0
    for index in range(len(values)):
        total += (values[index] + 1) * (index + t + 1)
    return total % 5 - 1.5


def compute_separation_violation(values, t):
    return 1 - abs(values[0] - values[1]) - (t == 3)


def evaluate_black_box(x):
    return sum(compute_rugged_term(x[group], t) for t, group in enumerate(GROUPS)) + 2 * x.sum()


def evaluate_black_box_constraints(x):
    return [compute_separation_violation(x[pair], t) for t, pair in enumerate(PAIRS)]


def get_first_value(values, t):
    return values[0]


def copy_as_kernel(function):
    return rofw.kernel(type(function)(function.__code__, function.__globals__))


KERNELS = {
    function: copy_as_kernel(function)
    for function in (compute_rugged_term, compute_separation_violation, get_first_value)
}


def make_terms(is_compiled=True):
    term = KERNELS.get if is_compiled else lambda function: function
    objective = rofw.Terms(term(compute_rugged_term), GROUPS) + 2 * rofw.Terms(
        term(get_first_value), np.c_[:N]
    )
    return objective, rofw.Terms(term(compute_separation_violation), PAIRS)


def solve_by_brute_force(space):
    if isinstance(space, rofw.Permutation):
        solutions = itertools.permutations(range(N))
    else:
        solutions = itertools.product(*map(range, space.sizes))
    vectors = (np.array(x) for x in solutions if not isinstance(space, rofw.Subset) or sum(x) == 3)
    return min(
        evaluate_black_box(x) for x in vectors if max(evaluate_black_box_constraints(x)) <= 0
    )


def assert_history_matches_black_box(result):
    history = result.history
    assert len(history.values) == result.evaluations
    assert np.allclose(
        history.values, [evaluate_black_box(x) for x in history.solutions], rtol=1e-12
    )
    violations = [np.maximum(evaluate_black_box_constraints(x), 0).sum() for x in history.solutions]
    assert np.allclose(history.violations, violations, rtol=1e-9, atol=0)


@pytest.mark.parametrize(
    ("space", "algorithm", "move"),
    [
        *((space, "sa", None) for space in SPACES),
        (SPACES[1], "tabu", None),
        (SPACES[1], "gomea", None),
        (SPACES[2], "ea", None),
        (SPACES[3], "hill", "insert"),
        (SPACES[3], "ga", None),
        (rofw.Reals(N, 0, 3), "rhc", None),
    ],
    ids=str,
)
def test_compiled_and_python_terms_match_black_box(space, algorithm, move):
    configured_algorithm = rofw.get_algorithm(algorithm, **{"move": move} if move else {})
    results = []
    for is_compiled in (True, False):
        objective, constraints = make_terms(is_compiled)
        options = {"constraint": constraints, "evals": 4000, "seed": 1, "history": True}
        results.append(rofw.minimize(objective, space, configured_algorithm, **options))
    assert_history_matches_black_box(results[0])
    assert get_deterministic_fields(results[0]) == get_deterministic_fields(results[1])
    if algorithm == "sa":
        assert results[0].best == solve_by_brute_force(space)


@pytest.mark.parametrize("algorithm", ["sa", "rhc"])
def test_early_termination_of_evaluation_preserves_result(algorithm):
    objective, constraints = make_terms()
    for seed in range(5):
        options = {"constraint": constraints, "evals": 3000, "seed": seed}
        plain, logged = (
            rofw.minimize(objective, SPACES[1], algorithm, history=history, **options)
            for history in (False, True)
        )
        assert get_deterministic_fields(plain) == get_deterministic_fields(logged)


@pytest.mark.parametrize("algorithm", ["sa", "gomea"])
def test_move_evaluates_only_affected_terms(algorithm):
    calls, chain = [], np.c_[:298, 1:299, 2:300]
    terms = rofw.Terms(lambda values, t: calls.append(t) or float(values @ [1, -2, t % 3]), chain)
    result = rofw.minimize(terms, rofw.Bits(300), algorithm, evals=5000, seed=0)
    assert len(calls) < 7 * result.evaluations and result.best == terms(result.solution)


def test_black_box_mixed_with_terms_is_called_once_per_evaluation():
    (objective, constraints), calls, space = make_terms(), [], SPACES[1]
    options = {"evals": 3000, "seed": 0, "history": True}
    for objective_function, constraint in (
        (objective, evaluate_black_box_constraints),
        (lambda x: calls.append(0) or evaluate_black_box(x), constraints),
    ):
        result = rofw.minimize(objective_function, space, "sa", constraint=constraint, **options)
        assert_history_matches_black_box(result)
        assert result.best == solve_by_brute_force(space)
    assert len(calls) == 3000


def test_equality_terms_are_satisfied():
    grid = np.arange(12).reshape(3, 4)
    sums = rofw.Terms(lambda values, t: values.sum() - 3 - t, grid, name="row")
    cost = rofw.Terms(lambda values, t: (t + 1) * values[0], np.c_[:12])
    result = rofw.minimize(cost, rofw.Integers(12, 3), equality=sums, seed=0)
    assert result.solution.tolist() == [2, 1, 0, 0, 2, 2, 0, 0, 2, 2, 1, 0]


def test_result_lists_contributions_and_violated_groups():
    objective, constraints = make_terms()
    never = rofw.Terms(lambda values, t: t % 2, np.c_[:4], name="never")
    result = rofw.minimize(objective, SPACES[1], "sa", constraint=constraints + never, seed=0)
    assert result.broken == {"never": [1, 3]} and "never in groups 1, 3" in result.message
    x = result.closest
    assert result.contributions == {
        "compute_rugged_term": evaluate_black_box(x) - 2 * x.sum(),
        "get_first_value": 2 * x.sum(),
    }
    name = "compute_separation_violation"
    assert list((constraints + constraints + constraints).each(x)) == [
        name,
        f"{name} 2",
        f"{name} 3",
    ]
    assert sum([objective, -objective, objective])(x) == evaluate_black_box(x)


@pytest.mark.parametrize("huge", [1e30, np.inf, 0.1])
@pytest.mark.parametrize("space", [rofw.Bits(30), rofw.Integers(30, 3)], ids=str)
def test_sum_regains_precision_after_huge_term_vanishes(huge, space):
    def term(values, t):
        return huge if values[0] and values[1] else 1e-3 * (t + 1) * (values[0] == 0)

    terms = rofw.Terms(term, np.c_[0:30:2, 1:30:2])
    result = rofw.minimize(
        terms, space, "rhc", evals=3000, seed=0, history=True, start=[1, 1] + [0] * 28
    )
    assert np.allclose(
        result.history.values[::7], [terms(x) for x in result.history.solutions[::7]]
    )
    assert result.best == 0


def test_quadratic_terms_are_tabulated_once_per_run():
    matrix, calls = RANDOM.normal(size=(9, 9)), []
    pairs = [sorted({i, j}) for i in range(9) for j in range(i, 9)]

    def term(values, t):
        calls.append(t)
        return matrix[pairs[t][0], pairs[t][-1]] * (values[0] - 0.3) * (values[-1] + 0.1 * t)

    problem = rofw.Problem(terms := rofw.Terms(term, pairs), rofw.Bits(9), "max")
    for _ in range(2):
        expected_best = max(terms(np.array(x)) for x in itertools.product((0, 1), repeat=9))
        calls.clear()
        assert rofw.optimize(problem, "sa", evals=5000, seed=0).best == pytest.approx(expected_best)
        assert len(calls) < 20 * len(pairs)
        matrix *= -1


def test_auto_solves_trap_function_using_groups():
    blocks = RANDOM.permutation(100).reshape(20, 5)
    traps = rofw.Terms(lambda values, t: 5 if values.all() else 4 - values.sum(), blocks)
    assert rofw.maximize(traps, rofw.Bits(100), evals=40_000, seed=0).best == 100


def test_groups_accept_variable_names():
    space = {
        "kind": rofw.Choice(["a", "b"]),
        "n": rofw.Int(0, 9, when={"kind": "b"}),
        "r": rofw.Real(0, 1),
    }
    terms = rofw.Terms(lambda v, t: 3 if v[0] is None else abs(v[0] - 4), [["n"]], name="n")
    terms += rofw.Terms(lambda v, t: v[1] + (v[0] == "b"), [["kind", "r"]], name="rest")
    result = rofw.minimize(terms, space, "sa", evals=2000, seed=0, history=True)
    assert np.allclose(result.history.values, [terms(p) for p in result.history.solutions])
    assert result.contributions == {"n": 0, "rest": pytest.approx(1, abs=1e-3)}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([[0], []], "get_first_value: group 1 is empty"),
        ([[0], [2, 1, 2]], "group 1 holds the variable 2 twice"),
        (np.array([[0, 1], [3, -1]]), "group 1 holds -1, which is not a valid variable index"),
        ([[0], [7]], r"group 1 holds the variable 7, but those of Bits\(7\) are 0 to 6"),
        ([[0.0]], "group 0 holds 0.0, but variables must be all integers"),
        (np.eye(3, dtype=bool), "group 0 holds True"),
        (np.arange(3), "a matrix or a list of lists"),
        ([["a"]], "its groups hold names"),
    ],
)
def test_invalid_group_error_reports_group_index(groups, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.Problem(rofw.Terms(get_first_value, groups), rofw.Bits(N), "min")


def return_nan_in_group_2(values, t):
    return np.nan if t == 2 and values.sum() == 6 else -1.0 * values.sum()


def read_out_of_bounds(values, t):
    return values[values.sum() // 2] * -1.0 - values.sum()


@pytest.mark.parametrize(
    "make", [copy_as_kernel, lambda function: function], ids=["kernel", "python"]
)
def test_term_error_reports_term_and_group(make):
    def minimize_term(term, **options):
        groups = [[0, 1], [3], [4, 5, 6]] if term is return_nan_in_group_2 else [[0, 1], [4, 5, 6]]
        terms = rofw.Terms(make(term), groups)
        return rofw.minimize(terms, SPACES[1], "sa", seed=0, **options)

    with pytest.raises(
        rofw.ObjectiveError, match=r"return_nan_in_group_2 of group 2, .*\[2, 2, 2\], gave NaN"
    ):
        minimize_term(return_nan_in_group_2)
    with pytest.raises(IndexError, match=r"test_terms.py, line|out_of_bounds of group") as caught:
        minimize_term(read_out_of_bounds, start=[0] * N)
    assert caught.value.result.evaluations > 0
    assert rofw.Terms(make(lambda v, t: v[0] > 0), PAIRS)(np.arange(N)) == 3
    with pytest.raises(rofw.ObjectiveError, match=r"term lambda of group 0.*not true or false"):
        rofw.minimize(np.sum, SPACES[0], constraint=rofw.Terms(make(lambda v, t: v[0] > 0), PAIRS))


def test_check_problem_detects_stateful_term():
    objective, constraints = make_terms()
    check_problem(rofw.Problem(objective, SPACES[1], "min", constraint=constraints))
    counter = itertools.count()
    drifting = rofw.Terms(lambda v, t: -1 - next(counter), PAIRS, name="drifting")
    with pytest.raises(AssertionError, match=r"drifting of group .* and then"):
        check_problem(rofw.Problem(objective, SPACES[1], "min", constraint=drifting))


def test_journal_and_workers_preserve_result():
    objective, constraints = make_terms(is_compiled=False)
    options = {"constraint": pickle.loads(pickle.dumps(constraints)), "evals": 300, "seed": 0}
    baseline = rofw.minimize(objective, SPACES[1], "sa", **options)
    for _ in range(2):
        assert get_deterministic_fields(
            rofw.minimize(objective, SPACES[1], "sa", journal="j.db", **options)
        ) == get_deterministic_fields(baseline)
    parallel = rofw.minimize(objective, SPACES[1], "ga", jobs=2, **options)
    assert get_deterministic_fields(parallel) == get_deterministic_fields(
        rofw.minimize(objective, SPACES[1], "ga", **options)
    )


PROBLEM_SOURCE = """
    import numpy as np, rofw
    @rofw.kernel
    def rising(values, t):
        return values[0] - values[1] + 1
    cost = rofw.Terms(lambda v, t: v[0], np.c_[:6], name="size", weight=2)
    cost += rofw.Terms(rising, [[0, 5]])
    rules = rofw.Terms(rising, np.c_[:5, 1:6])
    problem = rofw.Problem(cost, rofw.Integers(6, 9), "min", constraint=rules)
"""


def test_parallel_study_stores_and_prints_contributions(cli):
    write_text_file("own.py", PROBLEM_SOURCE)
    command = "run -p own.py:problem -a sa --evals 5000"
    assert "size 30, rising -4" in cli(f"{command} --seeds 2 --jobs 2").out
    assert [r.contributions for r in rofw.load_study("rofw.db")] == [{"size": 30, "rising": -4}] * 2
    assert json.loads(cli(f"{command} --json").out)["broken"] == {} and Path("rofw.db").exists()
