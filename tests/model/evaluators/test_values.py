"""Reported, traced and stopping values agree with a full evaluation."""

import sys
import traceback
from decimal import Decimal

import numba
import numpy as np
import pytest

import rofw

BITS = rofw.Bits(40)


def make_sparse_tsp(missing_edge_length, seed):
    """Return a 30-city TSP in which about 30% of the edges have `missing_edge_length`."""
    generator = np.random.default_rng(seed)
    points = generator.random((30, 2)) * 100
    matrix = np.hypot(*(points[:, None] - points).T)
    blocked = np.triu(generator.random((30, 30)) < 0.3, 1)
    return rofw.get_problem(
        "tsp", distances=np.where(blocked | blocked.T, missing_edge_length, matrix)
    )


@pytest.mark.parametrize("algorithm", ["sa", "auto"])
@pytest.mark.parametrize("seed", range(3))
def test_best_tour_is_independent_of_missing_edge_length(algorithm, seed):
    runs = [
        rofw.optimize(make_sparse_tsp(n, seed), algorithm, evals=10**6, seed=0) for n in (1e9, 1e30)
    ]
    # Annealing takes another path for each size, and may end on the second-best tour.
    assert runs[1].best == pytest.approx(runs[0].best, rel=0.005 if algorithm == "sa" else 1e-12)
    assert (np.diff(runs[1].trace.best) <= 0).all() and runs[1].trace.current.min() > 100


@pytest.mark.parametrize("algorithm", ["rhc", "tabu", "hill"])
def test_traced_best_matches_full_evaluation(algorithm):
    problem = make_sparse_tsp(1e30, 0)
    result = rofw.optimize(problem, rofw.get_algorithm(algorithm), evals=20_000, seed=0)
    assert result.trace.best.min() == result.best == problem.evaluate(result.solution)
    assert result.trace.current.min() >= result.best * (1 - 1e-10)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("decorate", [rofw.kernel, lambda function: function])
def test_incorrect_delta_error_names_function(exact, decorate):
    def return_false_improvement(state, x, move):
        return -1

    deltas = {"set": rofw.Delta(decorate(return_false_improvement), exact=exact)}
    problem = rofw.Problem(decorate(lambda x: x.sum()), BITS, "min", deltas=deltas)
    with pytest.raises(
        rofw.ObjectiveError, match=r"delta return_false_improvement .*test_values.py"
    ) as caught:
        rofw.optimize(problem, "rhc", evals=10**9, seed=0)
    result = caught.value.result
    assert result.best == result.solution.sum() and result.evaluations < 10**4
    assert not (result.trace.best < 0).any()


def test_incorrect_delta_violation_is_reported():
    delta = rofw.Delta(lambda s, x, move: move.j - x[move.i], lambda s, x, move: 0, exact=True)
    with pytest.raises(rofw.ObjectiveError, match="its violation is 0"):
        rofw.maximize(sum, BITS, "rhc", constraint=lambda x: x.sum() - 30, deltas={"set": delta})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deltas": {"flip": rofw.Delta(len)}}, "unknown kind of move .*'flip'.*Choices: set"),
        ({"deltas": {"set": len}}, "dict of rofw.Delta"),
        ({"moves": {"mine": 3}}, "dict of rofw.Moves"),
        ({"samples": -4}, "samples must be"),
        ({"bound": "x"}, "bound must be"),
        ({"gradient": 7}, "gradient must be a function"),
        ({"gradient": len}, "applies to Reals"),
        ({"recommend": len}, "needs noisy"),
        ({"infeasible_value": 0}, "needs a constraint"),
        ({"evals": 0}, "evals must be"),
        ({"batch": "no"}, "batch must be"),
        ({"optimum": 2**60 + 40}, "2\\*\\*53"),
    ],
)
def test_invalid_or_inapplicable_argument_is_rejected(options, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.Problem(sum, BITS, "max", **options)


def read_out_of_bounds(x):
    total = 0
    for i in range(x.size):
        total += x[i + 1]  # wrong
    return total


def divide_by_integer_zero(x):
    return 100 // x[0]  # wrong


def divide_by_float_zero(x):
    return 1.0 / float(x[0])  # wrong


def read_list_out_of_bounds(x):
    return [1, 2, 3][x.sum()]  # wrong


def has_marked_line_in_traceback(error):
    return "# wrong" in "".join(traceback.format_exception(error))


@pytest.mark.parametrize("decorate", [rofw.kernel, numba.njit])
@pytest.mark.parametrize("algorithm", ["rhc", "ga"])
@pytest.mark.parametrize(
    "objective",
    [read_out_of_bounds, divide_by_integer_zero, divide_by_float_zero, read_list_out_of_bounds],
)
def test_kernel_error_reports_source_line(decorate, algorithm, objective):
    with pytest.raises((IndexError, ZeroDivisionError)) as caught:
        rofw.maximize(decorate(objective), BITS, algorithm, seed=0)
    assert has_marked_line_in_traceback(caught.value) and caught.value.result.status == "failed"


def test_error_in_delta_helper_reports_source_line():
    @rofw.kernel
    def read_next_element(x, i):
        return x[i + 1]  # wrong

    change = rofw.kernel(
        lambda state, x, move: 0 * read_next_element(x, move.i) + move.j - x[move.i]
    )
    deltas = {"set": rofw.Delta(change, exact=True)}
    with pytest.raises(IndexError) as caught:
        rofw.maximize(rofw.kernel(lambda x: x.sum()), BITS, "rhc", deltas=deltas, seed=0)
    result = caught.value.result
    assert has_marked_line_in_traceback(caught.value) and result.best == result.solution.sum()


def test_unchecked_kernel_allows_division_by_zero():
    unchecked = rofw.kernel(checked=False)(lambda x: 1.0 / x[0])
    assert rofw.Problem(unchecked, rofw.Bits(1), "max").evaluate([0]) == np.inf


@pytest.mark.parametrize("algorithm", ["rhc", "ga"])
@pytest.mark.parametrize("claim", ["optimum", "bound"])
def test_disproved_optimum_warns_and_is_cleared(algorithm, claim):
    with pytest.warns(UserWarning, match=f"the {claim} 10 is wrong"):
        result = rofw.maximize(sum, BITS, algorithm, seed=0, **{claim: 10})
    assert (result.best, result.stop, result.optimum, result.gap) == (40, "evals", None, None)


def test_rounding_error_does_not_disprove_optimum():
    result = rofw.maximize(lambda x: (0.1 * x).cumsum()[-1], rofw.Bits(30), "rhc", optimum=3)
    assert (result.stop, result.message) == ("optimum", "") and result.best != 3


def test_large_offset_does_not_stop_run_before_optimum():
    result = rofw.maximize(lambda x: 1e15 + 0.5 + x.sum(), BITS, "rhc", optimum=1e15 + 40.5, seed=0)
    assert (result.stop, result.solution.sum()) == ("optimum", 40)


@pytest.mark.parametrize(
    ("objective", "batch"),
    [
        (lambda x: 2**60 + int(x.sum()), False),
        (lambda rows: 2**60 + rows.sum(axis=1), True),
        (rofw.kernel(lambda x: 2**60 + x.sum()), False),
    ],
)
def test_integers_that_round_to_same_double_are_rejected(objective, batch):
    with pytest.raises((rofw.ObjectiveError, OverflowError), match="2\\*\\*53"):
        rofw.maximize(objective, BITS, "ga", batch=batch, seed=0)


@pytest.mark.parametrize("invalid", [10**30, sys.maxsize, sys.float_info.max, np.inf])
def test_huge_constant_for_invalid_solutions_is_accepted(invalid):
    problem = rofw.Problem(lambda x: invalid if x[:3].any() else x.sum(), BITS, "min")
    assert rofw.optimize(problem, "ga", seed=0).best == 0
    study = {"problems": [problem], "algorithms": ["rhc", "ga"], "seeds": 6, "budget": {"evals": 9}}
    assert rofw.write_report(rofw.run_study(study, jobs=1)).exists()


def test_values_beyond_cost_limit_are_rejected():
    with pytest.raises(rofw.ObjectiveError, match="beyond ±1e\\+290"):
        rofw.minimize(lambda x: 1e300 * (x @ x), rofw.Reals(5, -5, 5), "de", evals=500, seed=0)


@pytest.mark.parametrize("decorate", [rofw.kernel, lambda function: function])
@pytest.mark.parametrize(
    "constraint", [lambda x: [x[0] - 1, x.sum() <= 3], lambda x: (x[0] - 1.0, x.sum() <= 3)]
)
def test_boolean_constraint_entry_is_rejected(decorate, constraint):
    with pytest.raises(rofw.ObjectiveError, match="not true or false"):
        rofw.maximize(decorate(lambda x: x.sum()), BITS, "rhc", constraint=decorate(constraint))


@pytest.mark.parametrize("value", [np.complex128(1 + 2j), "3", np.array([1j]), np.ma.masked])
@pytest.mark.parametrize("batch", [False, True])
def test_non_real_objective_value_is_rejected(value, batch):
    objective = (lambda rows: [value] * len(rows)) if batch else lambda x: value
    with pytest.raises(rofw.ObjectiveError):
        rofw.maximize(objective, BITS, "rhc", batch=batch, evals=5)


class Tensor:
    """A stand-in for a PyTorch tensor: not a NumPy type, but convertible with `tolist`."""

    def __init__(self, value):
        self.value = value

    def tolist(self):
        return self.value


@pytest.mark.parametrize("wrap", [lambda v: np.array([v]), lambda v: [v], Tensor, Decimal])
def test_wrapped_scalar_is_accepted_as_value_and_metric(wrap):
    def compute_metrics(x):
        return {"ones": np.squeeze(wrap(7)) if isinstance(wrap(7), list | np.ndarray) else wrap(7)}

    result = rofw.maximize(
        lambda x: wrap(int(x.sum())), BITS, "rhc", metrics=compute_metrics, seed=0
    )
    assert (result.best, result.metrics) == (40, {"ones": 7})


def test_kernel_may_return_single_element_array():
    assert rofw.maximize(rofw.kernel(lambda x: x[:1] * 2.0), BITS, "rhc", evals=500).best == 2


def test_run_without_finite_value_warns():
    with pytest.warns(UserWarning, match="has a finite value"):
        assert "finite" in rofw.minimize(lambda x: np.inf, BITS, "rhc", evals=9).message


def test_plot_without_feasible_solution_shows_message():
    from matplotlib.figure import Figure

    result = rofw.minimize(sum, BITS, "rhc", constraint=lambda x: 1, evals=9)
    assert "feasible" in result.plot(ax=Figure().add_subplot()).texts[0].get_text()
