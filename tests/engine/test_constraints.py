"""Constraints and equalities give the same run in every interface, and report infeasibility."""

import math

import numpy as np
import pytest

import rofw
from helpers import get_deterministic_fields

ITEM_VALUES = np.arange(12.0) % 5 + 1


def compute_value(x):
    return (ITEM_VALUES * x).sum()


def compute_constraints(x):
    return x[:6].sum() - 2, 1000.0 * (x[4:].sum() - 3)


def compute_equality(x):
    return x.sum() - 4


@pytest.mark.parametrize("name", ["auto", "sa", "tabu", "ga"])
def test_constrained_run_is_identical_in_every_interface(name):
    space, options = rofw.Bits(12), {"evals": 900, "seed": 2}

    def run_wrapped(wrap, **more):
        constraints = {"constraint": wrap(compute_constraints), "equality": wrap(compute_equality)}
        return get_deterministic_fields(
            rofw.maximize(
                wrap(compute_value), space, name, name="p", **constraints, **options, **more
            )
        )

    plain = run_wrapped(lambda f: lambda x: f(x))
    assert plain[2] == 18  # by brute force
    assert run_wrapped(rofw.kernel) == plain
    assert run_wrapped(lambda f: lambda rows: [f(x) for x in rows], batch=True) == plain
    search = rofw.Search(space, name, sense="max", **options)
    while not search.done:
        rows = search.ask()
        search.tell(
            *([f(x) for x in rows] for f in (compute_value, compute_constraints, compute_equality))
        )
    assert get_deterministic_fields(search.result)[1:] == plain[1:]


def test_search_is_invariant_to_objective_and_constraint_scale():
    def run_scaled(objective_scale, constraint_scale):
        constraint = {"constraint": lambda x: np.multiply(compute_constraints(x), constraint_scale)}
        return rofw.maximize(
            lambda x: objective_scale * compute_value(x),
            rofw.Bits(12),
            "ga",
            evals=900,
            seed=0,
            **constraint,
        )

    assert np.array_equal(
        run_scaled(1, 1).trace.current, run_scaled(2.0**-30, 2.0**20).trace.current * 2.0**30
    )


@pytest.mark.parametrize("name", ["auto", "slsqp", "cobyqa", "lbfgs", "nelder-mead", "cmaes"])
def test_equality_constrained_optimum_is_reached(name):
    factors = np.arange(1, 5)
    result = rofw.minimize(
        lambda x: factors @ x**2, rofw.Reals(4, 0, 1), name, equality=lambda x: x.sum() - 1, seed=0
    )
    assert abs(result.solution.sum() - 1) <= 1e-6
    assert result.best == pytest.approx(1 / (1 / factors).sum(), rel=1e-3)  # by Lagrange


@pytest.mark.parametrize("name", ["sa", "ga"])
def test_infeasible_run_reports_least_violating_solution(name):
    constraints = {"constraint": lambda x: [-1, 20 - x.sum()], "equality": lambda x: x[0] - 3}
    problem = rofw.Problem(compute_value, rofw.Bits(12), "min", **constraints)
    rofw.run_study({"problems": [problem], "algorithms": [name], "budget": {"evals": 5000}})
    [result] = rofw.load_study()
    assert (result.best, result.solution, result.closest.tolist()) == (None, None, [1] * 12)
    assert result.message.endswith("violates entry 1 of the constraint by 8, the equality by 2")


def test_constraint_vector_may_be_long_or_vary_in_length():
    many = rofw.Problem(
        compute_value, rofw.Bits(12), "max", constraint=lambda x: np.tile(x - 0.5, 500)
    )
    assert many.violation(np.ones(12)) == 3000
    listed = rofw.maximize(
        compute_value, rofw.Bits(12), "sa", constraint=lambda x: [1] * x[3:].sum(), seed=0
    )
    assert listed.best == ITEM_VALUES[:3].sum()


def test_plugin_population_crosses_infeasible_region():
    class Plus(rofw.Algorithm):
        def search(self, run):
            generator, rows = run.generator(), run.first_population(20)
            while True:
                costs = yield rows
                rows = rows[costs.argmin()] ^ (generator.random(rows.shape) < 1 / 80).astype(
                    rows.dtype
                )

    values, constraint = np.arange(40), {"equality": lambda x: x.sum() - 10}
    assert (
        rofw.maximize(lambda x: values @ x, rofw.Bits(40), Plus(), seed=0, **constraint).best == 345
    )


@pytest.mark.parametrize("name", ["rhc", "hill", "auto"])
def test_problem_moves_preserve_invariant_across_restarts(name):
    space, counts = rofw.Bits(12), set()
    options = {"moves": {"trade": space.moves["swap"]}, "start": [1] * 5 + [0] * 7}
    rofw.maximize(
        lambda x: counts.add(x.sum()) or compute_value(x),
        space,
        name,
        evals=150_000,
        seed=0,
        **options,
    )
    assert counts == {5}


@pytest.mark.parametrize(("n", "k"), [(9, 4), (5, 0), (5, 5), (1, 1)])
def test_exhaustive_visits_each_subset_once(n, k):
    seen = []
    rofw.minimize(lambda x: seen.append(tuple(x)) or 0, rofw.Subset(n, k), "exhaustive")
    assert len(set(seen)) == len(seen) == math.comb(n, k) and {sum(x) for x in seen} == {k}


def test_search_without_improvement_reports_stalled():
    assert rofw.minimize(lambda x: 1.0, rofw.Reals(3), "lbfgs", seed=0).stop == "stalled"
