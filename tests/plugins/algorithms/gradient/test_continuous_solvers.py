"""Continuous solvers reach known minima, count evaluations exactly, and end their threads."""

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import rofw

LOCAL_METHODS = ["gd", "rprop", "adam", "newton", "cg", "lbfgs", "nelder-mead"]
POPULATION_METHODS = ["pso", "de", "cmaes"]
CENTRE = np.array([3.0, -3.0, 0.5, 1.0])
BOX = rofw.Reals(4, [-1, -1, -1, 2], [1, 1, 1, 2])


def compute_sphere(x):
    return np.sum((x - CENTRE) ** 2)


@pytest.mark.parametrize("name", [*LOCAL_METHODS, "lm", "cmaes"])
def test_solver_minimizes_rosenbrock(name):
    result = rofw.optimize(rofw.get_problem("rosenbrock", n=2), name, evals=6000, seed=0)
    assert result.best < 1e-4


@pytest.mark.parametrize("name", LOCAL_METHODS)
@pytest.mark.parametrize(("start", "x", "value"), [(-1.5, -1.2322, -0.1378), (2, 0.9222, -2.0377)])
def test_solver_converges_to_nearest_local_minimum(name, start, x, value):
    problem = rofw.get_problem("quartic", n=1, low=-2, high=2)
    result = rofw.optimize(problem, name, start=[start], seed=0, stop_at_optimum=False)
    assert (result.solution[0], result.best) == pytest.approx((x, value), abs=1e-4)
    assert result.stop == "converged"


@pytest.mark.parametrize("name", [*LOCAL_METHODS, *POPULATION_METHODS])
def test_solver_finds_minimum_on_bounds(name):
    result = rofw.minimize(compute_sphere, BOX, name, seed=0)
    assert result.solution == pytest.approx([1, -1, 0.5, 2], abs=1e-3)


@pytest.mark.parametrize("name", LOCAL_METHODS[:-1])
def test_analytic_gradient_follows_sense_and_is_not_counted(name):
    options = {"gradient": lambda x: 2 * (CENTRE - x), "seed": 0}
    result = rofw.maximize(lambda x: -compute_sphere(x), rofw.Reals(4), name, **options)
    assert result.best > -1e-8
    assert result.evaluations < 4 * result.iterations + 60


@pytest.mark.parametrize("name", LOCAL_METHODS)
def test_infeasible_start_reaches_small_feasible_region(name):
    options = {"constraint": lambda x: compute_sphere(x) - 0.01, "start": np.zeros(4), "seed": 0}
    assert rofw.minimize(compute_sphere, rofw.Reals(4), name, **options).best < 1e-6


def test_gradient_includes_penalty():
    options = {"constraint": lambda x: 1 - x[0], "penalty": 10, "gradient": lambda x: 2 * x}
    result = rofw.minimize(lambda x: x @ x, rofw.Reals(1), "rprop", start=[-2], seed=0, **options)
    assert result.best == pytest.approx(1, abs=1e-3)


def test_lm_counts_finite_differences_and_respects_bounds():
    calls = []
    options = {"residuals": lambda x: x - CENTRE, "seed": 0}
    result = rofw.minimize(lambda x: calls.append(x) or compute_sphere(x), BOX, "lm", **options)
    assert result.solution == pytest.approx([1, -1, 0.5, 2], abs=1e-5)
    assert result.evaluations == len(calls) >= 3 * result.iterations
    with pytest.raises(rofw.InputError, match="needs residuals"):
        rofw.minimize(compute_sphere, BOX, "lm")


@pytest.mark.parametrize("name", ["gd", "adam"])
@pytest.mark.parametrize(
    "budget", [{"evals": 2}, {"evals": 3}, {"evals": 13}, {"evals": 400}, {"iterations": 333}]
)
def test_minibatches_are_counted_and_end_with_full_evaluation(name, budget):
    points, calls = np.random.default_rng(0).normal(1, 1, (1000, 3)), []

    def compute_loss(x):
        calls.append("full")
        return np.mean((x - points) ** 2)

    def evaluate_minibatch(x, rows):
        calls.append("minibatch")
        return np.mean((x - points[rows]) ** 2), 2 * np.mean(x - points[rows], axis=0) / 3

    problem = rofw.Problem(
        compute_loss, rofw.Reals(3), "min", minibatch=evaluate_minibatch, samples=1000
    )
    result = rofw.optimize(problem, rofw.get_algorithm(name, batch_size=20), seed=0, **budget)
    assert result.evaluations == len(calls)
    assert calls[-1] == "full"
    assert result.best == compute_loss(result.solution)
    if result.evaluations > 100:
        assert result.best == pytest.approx(compute_loss(points.mean(axis=0)), rel=0.02)


def test_excessive_learning_rate_stops_as_diverged():
    algorithm = rofw.get_algorithm("gd", learning_rate=50)
    assert rofw.minimize(compute_sphere, rofw.Reals(4), algorithm, seed=0).stop == "diverged"


@pytest.mark.parametrize("name", ["newton", "cg", "lbfgs", "nelder-mead"])
def test_solver_thread_ends_with_run(name):
    def count_solver_threads():
        return sum(thread.name == "rofw solver" for thread in threading.enumerate())

    rofw.minimize(compute_sphere, rofw.Reals(4), name, evals=8, seed=0)
    values = iter(range(7, 0, -1))
    with pytest.raises(ZeroDivisionError):
        rofw.minimize(
            lambda x: compute_sphere(x) + 0 / next(values, 0), rofw.Reals(4), name, seed=0
        )
    assert count_solver_threads() == 0
    search = rofw.Search(rofw.Reals(4), name, sense="min", seed=0)
    for _ in range(3):
        search.tell([compute_sphere(x) for x in search.ask()])
    assert count_solver_threads() == 1
    del search
    assert count_solver_threads() == 0


@pytest.mark.parametrize(("name", "n"), [("cmaes", 100), ("newton", 300), ("lbfgs", 20_000)])
def test_result_is_independent_of_blas_thread_count(name, n):
    solutions = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            problem = rofw.get_problem("rosenbrock", n=n)
            solutions.append(rofw.optimize(problem, name, iterations=5, seed=0).solution)
    assert np.array_equal(*solutions)


@pytest.mark.parametrize("gradient", [lambda x: x * np.nan, lambda x: x[:2], lambda x: "a"])
def test_invalid_gradient_raises_objective_error(gradient):
    with pytest.raises(rofw.ObjectiveError, match="the gradient"):
        rofw.minimize(compute_sphere, rofw.Reals(4), "lbfgs", gradient=gradient, seed=0)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("de", {"strategy": "rand", "weight": 0.6}),
        ("de", {"strategy": "best", "population": 30}),
        ("pso", {"topology": "ring"}),
        ("cmaes", {"diagonal": True, "restarts": 1}),
    ],
)
def test_population_variants_minimize_sphere(name, params):
    algorithm = rofw.get_algorithm(name, **params)
    assert (
        rofw.minimize(compute_sphere, rofw.Reals(4, -5, 5), algorithm, evals=6000, seed=0).best
        < 1e-6
    )


def test_cmaes_reaches_distant_minimum():
    assert rofw.minimize(lambda x: compute_sphere(x - 1e8), rofw.Reals(4), "cmaes", seed=0).best < 1
