"""Bayesian optimization: the Gaussian process, and searches on ill-behaved objectives."""

import numpy as np
import pytest
from scipy.optimize import check_grad

import rofw
from rofw_bayesian.gaussian_process import (
    GaussianProcess,
    compute_squared_differences,
    sum_squared_differences,
)


def test_log_posterior_gradient_matches_finite_differences():
    generator, is_choice = np.random.default_rng(0), np.array([False, True, False])
    points = generator.random((12, 3)).round(1)
    points[::3, 2] = np.nan
    process = GaussianProcess(is_choice, False)
    data = (compute_squared_differences(points, points, is_choice), generator.normal(size=12))
    value, gradient = (
        lambda logs, i=i: process._compute_negative_log_posterior(logs, *data)[i] for i in (0, 1)
    )
    assert check_grad(value, gradient, process.log_hyperparameters + 0.3) < 1e-3


@pytest.mark.parametrize("is_choice", [[False] * 3, [False, True, False], [True] * 3])
@pytest.mark.parametrize("inactive_fraction", [0, 0.2])
def test_fast_squared_difference_sum_matches_reference(is_choice, inactive_fraction):
    generator, is_choice = np.random.default_rng(0), np.array(is_choice)
    points, weights = generator.random((12, 3)).round(1), generator.random(3)
    points[generator.random(12) < inactive_fraction, 2] = np.nan
    expected = np.tensordot(weights, compute_squared_differences(points[:5], points, is_choice), 1)
    assert sum_squared_differences(points[:5], points, is_choice, weights) == pytest.approx(
        expected
    )


def test_finite_space_is_exhausted_without_duplicates():
    evaluated = []
    space = {
        "a": rofw.Int(1, 4),
        "b": rofw.Choice(list("xyz")),
        "c": rofw.Int(0, 1, when={"b": "x"}),
    }
    result = rofw.minimize(
        lambda p: evaluated.append(repr(p)) or p["a"], space, "bo", evals=100, seed=0
    )
    assert (len(evaluated), len(set(evaluated)), result.stop) == (16, 16, "exhausted")


@pytest.mark.parametrize(
    ("distort", "options"),
    [
        (lambda x, value: value if x[1] < 0.6 else 1e12, {}),
        (lambda x, value: value if x[0] > 0.1 else np.inf, {}),
        (lambda x, value: np.floor(30 * value) / 30, {}),
        (lambda x, value: value - 0.02, {"constraint": lambda x: 0.8 - x[0] - x[1]}),
    ],
    ids=["discontinuity", "failures", "plateaus", "constraint"],
)
def test_converges_on_ill_behaved_objective(distort, options):
    def evaluate_objective(x):
        return distort(x, ((x[:2] - 0.3) ** 2).sum())

    runs = [
        rofw.minimize(evaluate_objective, rofw.Reals(5, 0, 1), "bo", evals=50, seed=s, **options)
        for s in range(3)
    ]
    assert np.median([run.best for run in runs]) < 2e-3


def run_with_random_completion_order(objective, space, evals, jobs, seed):
    """Return the pending points at each step, and the result, with random completion order."""
    options = {"evals": evals, "jobs": jobs, "seed": seed, "on_error": "skip"}
    search, pending_sets = rofw.Search(space, "bo", sense="min", **options), []
    generator = np.random.default_rng(seed)
    while not search.done:
        pending_sets.append(search.ask()[:jobs])
        done = pending_sets[-1][generator.integers(len(pending_sets[-1]))]
        search.tell([objective(done)], candidates=[done])
    return pending_sets, search.result


def make_initially_failing(objective, failure_count, should_fail):
    """Wrap `objective` to return NaN in the first `failure_count` calls that `should_fail`."""
    remaining_failures = iter(range(failure_count))
    return lambda x: (
        np.nan if should_fail(x) and next(remaining_failures, None) is not None else objective(x)
    )


def evaluate_partial_parabola(x):
    return (x[0] - 2) ** 2 if x[0] < 4 else np.nan


@pytest.mark.filterwarnings("ignore:of .* evaluations")
@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize("seed", range(4))
class TestFailures:
    def test_transient_failures_do_not_exclude_region(self, jobs, seed):
        objective = make_initially_failing(evaluate_partial_parabola, 2, lambda x: x[0] < 4)
        _, result = run_with_random_completion_order(
            objective, rofw.Reals(1, 0, 10), 40, jobs, seed
        )
        assert result.best < 1e-3

    def test_initially_failing_choice_is_retried(self, jobs, seed):
        def compute_cost(p):
            return (p["heat"] - 0.3) ** 2 + ["wet", "dry", "ice"].index(p["mode"])

        space = {"mode": rofw.Choice(["dry", "wet", "ice"]), "heat": rofw.Real(0, 1)}
        objective = make_initially_failing(compute_cost, 2, lambda p: p["mode"] == "wet")
        assert run_with_random_completion_order(objective, space, 40, jobs, seed)[1].best < 1e-2

    def test_persistently_failing_region_is_avoided(self, jobs, seed):
        def evaluate_objective(x):
            return ((x - 0.3) ** 2).sum() if x[0] < 0.5 else np.nan

        _, result = run_with_random_completion_order(
            evaluate_objective, rofw.Reals(3, 0, 1), 40, jobs, seed
        )
        assert result.best < 1e-3 and np.isnan(result.history.values).mean() < 0.25


@pytest.mark.filterwarnings("ignore:of .* evaluations")
@pytest.mark.parametrize("seed", range(4))
def test_pending_points_are_separated(seed):
    pending_sets, _ = run_with_random_completion_order(
        evaluate_partial_parabola, rofw.Reals(1, 0, 10), 40, 4, seed
    )
    assert min(np.diff(np.sort(pending[:, 0])).min() for pending in pending_sets[:6]) > 0.02


@pytest.mark.filterwarnings("ignore:of .* evaluations")
@pytest.mark.parametrize("order_seed", [37, 717])
def test_unexplored_gap_is_sampled_despite_low_expected_improvement(order_seed):
    """With these seeds, the first values appear to increase monotonically from the lower bound."""
    generator = np.random.default_rng(order_seed)
    options = {"evals": 40, "jobs": 4, "on_error": "skip"}
    search = rofw.Search({"x": rofw.Real(0.01, 10)}, "bo", sense="min", seed=0, **options)
    hung = search.ask()[generator.integers(4)]
    steps_until_timeout = iter(range(generator.integers(30)))
    while not search.done:
        pending = search.ask()[:4]
        others = [p for p in pending if p != hung]
        times_out = hung in pending and (next(steps_until_timeout, None) is None or not others)
        p = hung if times_out else others[generator.integers(len(others))]
        search.tell([np.nan if times_out or p["x"] > 4 else (p["x"] - 1) ** 2], candidates=[p])
    assert search.result.best < 1e-3


def test_batch_proposals_are_distinct():
    search = rofw.Search(
        rofw.Reals(2, 0, 1),
        rofw.get_algorithm("bo", batch=4, initial=4),
        sense="min",
        evals=24,
        seed=0,
    )
    while not search.done:
        rows = search.ask()
        assert len(np.unique(rows, axis=0)) == 4
        search.tell(((rows - 0.3) ** 2).sum(axis=1))
    assert search.result.best < 2e-3


@pytest.mark.parametrize(("seconds", "expected_algorithm"), [(0.02, "bo"), (0.001, "de")])
def test_auto_chooses_by_evaluation_time_under_time_limit(
    seconds, expected_algorithm, advance_clock
):
    space = {"a": rofw.Int(0, 999)}
    result = rofw.minimize(lambda p: advance_clock(seconds) or p["a"], space, seconds=0.5, seed=0)
    assert result.chose.startswith(expected_algorithm)
