"""The guarantees of the engine that do not depend on the algorithm."""

import signal
import time

import numpy as np
import pytest

import rofw
from helpers import get_deterministic_fields
from rofw.engine import timing

BITS = rofw.Bits(30)


def count_ones(x):
    return x.sum()


@pytest.mark.parametrize("algorithm", ["sa", "ga"])
@pytest.mark.parametrize(
    ("limits", "stop"),
    [
        ({"evals": 77, "iterations": 10**6}, "evals"),
        ({"evals": 10**6, "iterations": 9}, "iterations"),
        ({"evals": 10**6, "target": 20}, "target"),
        ({"evals": 10**6, "optimum": 30}, "optimum"),
        ({"evals": 9000, "optimum": 30, "stop_at_optimum": False}, "evals"),
        ({"seconds": 0.02}, "seconds"),
    ],
)
def test_first_reached_limit_is_the_stop_reason(algorithm, limits, stop):
    result = rofw.maximize(count_ones, BITS, algorithm, seed=0, **limits)
    assert result.stop == stop
    reached = {"evals": result.evaluations, "iterations": result.iterations}
    assert reached[stop] == limits[stop] if stop in reached else True
    assert result.best >= limits[stop] if stop in ("target", "optimum") else True


def test_default_budget_applies_and_drawn_seed_reproduces_run():
    result = rofw.maximize(count_ones, rofw.Bits(3), "rhc")
    assert result.evaluations == 3000
    again = rofw.maximize(count_ones, rofw.Bits(3), "rhc", seed=np.uint32(result.seed))
    assert get_deterministic_fields(again) == get_deterministic_fields(result)


@pytest.mark.parametrize("algorithm", ["rhc", "sa", "ga", "mimic"])
def test_delta_and_full_evaluation_give_same_run(algorithm):
    built_in = rofw.get_problem("flipflop", n=200)
    plain = rofw.Problem(lambda x: (x[1:] != x[:-1]).sum(), built_in.space, "max", name="flipflop")
    runs = (rofw.optimize(p, algorithm, evals=5000, seed=2) for p in (built_in, plain))
    assert get_deterministic_fields(next(runs)) == get_deterministic_fields(next(runs))


def test_result_is_independent_of_chunk_size(monkeypatch):
    problem = rofw.get_problem("tsp", n=200)
    whole = rofw.optimize(problem, "sa", evals=20_000, seed=0)
    monkeypatch.setattr(timing, "CHUNK_SECONDS", 0.0)
    assert get_deterministic_fields(
        rofw.optimize(problem, "sa", evals=20_000, seed=0)
    ) == get_deterministic_fields(whole)


def test_best_accumulated_from_deltas_is_reevaluated():
    problem = rofw.get_problem("tsp", n=400)
    for seed in range(3):
        result = rofw.optimize(problem, "sa", evals=300_000, seed=seed)
        assert result.best == problem.evaluate(result.solution) == result.trace.best[-1]


@pytest.mark.parametrize("evals", [1, 50, 10**4, 10**7])
def test_trace_is_bounded_monotonic_and_spans_the_run(evals):
    problem = rofw.get_problem("flipflop", n=5000)
    result = rofw.optimize(problem, "sa", evals=evals, seed=0)
    trace = result.trace
    assert min(evals, 40) <= len(trace) <= 400
    assert (trace.evaluations[0], trace.evaluations[-1]) == (1, evals)
    assert (np.diff(trace.evaluations) > 0).all() and (np.diff(trace.best) >= 0).all()
    assert (np.diff(trace.seconds) >= 0).all() and trace.seconds[-1] == result.seconds


@pytest.mark.parametrize("algorithm", ["sa", "ga"])
def test_trace_matches_objective_calls(algorithm):
    values = []
    recording_objective = lambda x: values.append(float(x @ np.arange(30))) or values[-1]  # noqa: E731
    result = rofw.maximize(recording_objective, BITS, algorithm, evals=900, seed=1)
    assert result.at_best("evaluations") == np.argmax(values) + 1
    assert np.array_equal(
        result.trace.best, np.maximum.accumulate(values)[result.trace.evaluations - 1]
    )


@pytest.mark.parametrize("limit", [{"evals": 30_000}, {"iterations": 30_000}])
def test_metrics_are_computed_at_few_trace_rows(limit):
    metric_calls = []

    def metrics(x):
        metric_calls.append(x)
        return {"zeros": int((x == 0).sum())}

    result = rofw.maximize(count_ones, BITS, "sa", seed=0, metrics=metrics, **limit)
    assert 10 < len(metric_calls) <= 51 and result.metrics == {"zeros": 0}
    rows = ~np.isnan(result.trace["zeros"])
    assert (result.trace["zeros"][rows] + result.trace.best[rows] == 30).all()


def test_search_time_excludes_loading_metrics_and_observers(advance_clock):
    def objective(x):
        advance_clock(1)
        with rofw.exclude_from_timing():
            advance_clock(100)
        return 0

    options = {
        "metrics": lambda x: advance_clock(100) or {},
        "observers": [lambda event: advance_clock(100)],
    }
    result = rofw.maximize(objective, BITS, "rhc", seconds=19.5, **options)
    assert (result.seconds, result.evaluations) == (pytest.approx(20), 20)


@pytest.mark.parametrize("algorithm", ["sa", "ga"])
class TestPythonObjective:
    def test_may_keep_its_arrays(self, algorithm):
        kept = []
        rofw.maximize(lambda x: kept.append((x, x.copy())) or 0, BITS, algorithm, evals=50)
        assert all(x.dtype == np.int64 and np.array_equal(x, copy) for x, copy in kept)

    def test_raises_with_its_own_traceback(self, algorithm):
        def divide_by_zero(x):
            return 1 / 0

        with pytest.raises(ZeroDivisionError) as caught:
            rofw.maximize(divide_by_zero, BITS, algorithm)
        assert caught.traceback[-1].name == "divide_by_zero"

    @pytest.mark.parametrize(
        ("value", "message"), [(np.nan, "NaN"), (None, "None"), ([1, 2], "one number")]
    )
    def test_non_numeric_value_raises(self, algorithm, value, message):
        with pytest.raises(rofw.ObjectiveError, match=rf"{message}.*\[1, 0, 1\]"):
            rofw.maximize(lambda x: value, rofw.Bits(3), algorithm, start=[1, 0, 1])

    def test_can_be_interrupted(self, algorithm):
        values = []

        def interrupt_after_25_calls(x):
            if len(values) == 25:
                signal.raise_signal(signal.SIGINT)
                time.sleep(60)
            values.append(x.sum())
            return values[-1]

        with pytest.raises(rofw.Interrupted) as caught:
            rofw.maximize(interrupt_after_25_calls, BITS, algorithm, evals=1000)
        result = caught.value.result
        assert (result.status, result.evaluations, result.best) == ("interrupted", 25, max(values))


def test_infeasible_run_has_no_best_and_a_warning():
    result = rofw.maximize(count_ones, BITS, "sa", constraint=lambda x: 1, evals=100)
    assert result.best is None and result.solution is None and "feasible" in result.message


@pytest.mark.parametrize("algorithm", ["rhc", "ga"])
def test_search_without_penalty_reaches_feasible_region(algorithm):
    result = rofw.maximize(count_ones, BITS, algorithm, constraint=lambda x: x.sum() - 2, seed=0)
    assert result.best == 2


def test_constraints_are_the_same_through_every_interface():
    def compute_constraints(x):
        return np.array([x[:10].sum() - 3.5, x[10:].sum() - 7.25])

    options = {"evals": 2000, "seed": 0, "penalty": 0.7}
    plain = rofw.maximize(count_ones, BITS, "ga", constraint=compute_constraints, **options)
    compiled = rofw.maximize(
        rofw.kernel(lambda x: x.sum()),
        BITS,
        "ga",
        constraint=rofw.kernel(compute_constraints),
        **options,
    )
    batch = rofw.maximize(
        lambda rows: rows.sum(axis=1),
        BITS,
        "ga",
        constraint=lambda rows: [compute_constraints(x) for x in rows],
        batch=True,
        **options,
    )
    search = rofw.Search(BITS, "ga", sense="max", **options)
    while not search.done:
        rows = search.ask()
        search.tell(rows.sum(axis=1), [compute_constraints(x) for x in rows])
    assert (
        len(
            {repr(get_deterministic_fields(r)[1:]) for r in (plain, compiled, batch, search.result)}
        )
        == 1
    )


def test_tell_can_be_repeated_after_invalid_values():
    search = rofw.Search(BITS, "ga", sense="max", evals=40, seed=0)
    rows = search.ask()
    for wrong in ([1.0], [np.nan] * len(rows)):
        with pytest.raises(rofw.ObjectiveError):
            search.tell(wrong)
    assert np.array_equal(search.ask(), rows)
    search.tell(rows.sum(axis=1))
    assert search.result.best == rows.sum(axis=1).max() and not search.done


def test_mutating_or_raising_observer_does_not_affect_run(capsys):
    def mutate_and_raise(event):
        event.solution[:] = 0
        event.trace["best"][:] = 0
        raise RuntimeError("oops")

    observed = rofw.maximize(
        count_ones, BITS, "sa", evals=500, seed=0, observers=[mutate_and_raise]
    )
    assert get_deterministic_fields(observed) == get_deterministic_fields(
        rofw.maximize(count_ones, BITS, "sa", evals=500, seed=0)
    )
    assert "oops" in capsys.readouterr().err


def test_parallel_evaluation_matches_serial():
    options = {"evals": 300, "seed": 0, "constraint": lambda x: x[0]}
    shared = rofw.maximize(lambda x: x.sum(), BITS, "ga", jobs=2, **options)
    assert get_deterministic_fields(shared) == get_deterministic_fields(
        rofw.maximize(lambda x: x.sum(), BITS, "ga", **options)
    )
    with pytest.raises(ZeroDivisionError):
        rofw.maximize(lambda x: 1 / 0, BITS, "ga", jobs=2)


@pytest.mark.parametrize("wrap", [rofw.kernel, lambda function: function])
def test_boolean_constraint_is_rejected(wrap):
    with pytest.raises((rofw.ObjectiveError, TypeError), match="not true or false"):
        rofw.maximize(wrap(lambda x: x[0]), BITS, "ga", constraint=wrap(lambda x: x.sum() <= 3))


def test_a_metric_cannot_replace_a_column():
    result = rofw.maximize(count_ones, BITS, "rhc", metrics=lambda x: {"best": -1}, observers=print)
    assert (result.trace.best[-1], result.trace["metric.best"][-1]) == (30, -1)


def test_stop_iteration_from_objective_propagates():
    with pytest.raises(StopIteration):
        rofw.maximize(lambda x: next(iter(())), BITS, "rhc")
