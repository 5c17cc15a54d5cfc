"""The problem's gradient is used under constraints and under noise."""

import collections

import numpy as np
import pytest

import rofw

# The closest point of the unit ball to `TARGET` is `TARGET / 5`, at a squared distance of 16.
TARGET = np.full(25, 1.0)
SPACE = rofw.Reals(25, -3, 3)


def compute_distance(x):
    return ((x - TARGET) ** 2).sum(axis=-1)


def compute_gradient(x):
    return 2 * (x - TARGET)


def compute_excess(x):
    return (x * x).sum(axis=-1) - 1


@pytest.mark.parametrize("algorithm", ["slsqp", "lbfgs", "cg", "auto"])
@pytest.mark.parametrize(
    "options",
    [
        {"constraint": compute_excess},
        {"equality": compute_excess},
        {"constraint": compute_excess, "penalty": 50},
        {"constraint": compute_excess, "batch": True},
        {"constraint": rofw.Terms(lambda values, t: values @ values - 1, [range(25)])},
    ],
    ids=["constraint", "equality", "penalty", "batch", "terms"],
)
def test_only_constraints_are_differenced(algorithm, options):
    row_counts = []

    def count_and_evaluate(x):
        row_counts.append(x.size // 25)
        return -compute_distance(x)

    options = {"gradient": lambda x: -compute_gradient(x), "evals": 150, "seed": 0, **options}
    result = rofw.maximize(count_and_evaluate, SPACE, algorithm, **options)
    assert result.best == pytest.approx(-16, rel=1e-4)
    assert result.evaluations == sum(row_counts)


def test_jacobian_of_residuals_is_used_under_constraints():
    derivatives = {"residuals": lambda x: x - TARGET, "jacobian": lambda x: np.eye(25)}
    options = {"constraint": compute_excess, "evals": 100, "seed": 0}
    result = rofw.minimize(compute_distance, SPACE, **derivatives, **options)
    assert result.best == pytest.approx(16)


def test_constraint_may_read_what_objective_stored():
    stored = {}

    def evaluate_and_store(x):
        stored["excess"] = compute_excess(x)
        return compute_distance(x)

    options = {"gradient": compute_gradient, "constraint": lambda x: stored["excess"], "seed": 0}
    assert rofw.minimize(evaluate_and_store, SPACE, "slsqp", **options).best == pytest.approx(16)


def test_failing_constraint_is_skipped():
    def compute_excess_or_fail(x):
        if x[0] < -1:
            raise ValueError("outside the domain")
        return compute_excess(x)

    options = {"constraint": compute_excess_or_fail, "on_error": "skip", "start": np.full(25, -1.0)}
    result = rofw.minimize(compute_distance, SPACE, "slsqp", gradient=compute_gradient, **options)
    assert result.best == pytest.approx(16)
    assert result.algorithm_params["derivatives"].startswith("analytic")


@pytest.mark.parametrize(("options", "optimum"), [({}, 0), ({"constraint": compute_excess}, 16)])
def test_auto_uses_noisy_gradient(options, optimum):
    noise, calls = np.random.default_rng(0), collections.Counter()

    def evaluate_with_noise(x):
        calls["objective"] += 1
        return -compute_distance(x) + noise.normal()

    def compute_noisy_gradient(x):
        return -compute_gradient(x) + noise.normal(size=25)

    options = {"noisy": True, "evals": 1500, "seed": 0, **options}
    result = rofw.maximize(evaluate_with_noise, SPACE, gradient=compute_noisy_gradient, **options)
    assert result.evaluations == calls["objective"] == 1500
    without_gradient = rofw.maximize(evaluate_with_noise, SPACE, **options)
    errors = [compute_distance(run.solution) - optimum for run in (result, without_gradient)]
    assert 0 <= errors[0] < errors[1] / 5


def test_auto_reports_that_noisy_constraints_rule_out_gradient():
    noise = np.random.default_rng(0)
    options = {"gradient": compute_gradient, "noisy": True, "evals": 400, "seed": 0}
    result = rofw.minimize(
        compute_distance, SPACE, constraint=lambda x: x[0] + noise.normal(0, 0.1), **options
    )
    assert "noise in the constraints" in result.chose and "then cmaes" in result.chose


@pytest.mark.parametrize(
    "budget", [{"evals": 1}, {"evals": 9}, {"iterations": 5}, {"seconds": 0.2}]
)
def test_noisy_gradient_strategy_accepts_any_budget(budget):
    options = {"gradient": compute_gradient, "noisy": True, "seed": 0}
    result = rofw.minimize(compute_distance, rofw.Reals(25), **options, **budget)
    assert result.stop in budget and result.solution is not None
