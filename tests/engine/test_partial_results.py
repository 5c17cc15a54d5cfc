"""A run keeps its partial result however it ends."""

import signal
import sys

import numpy as np
import pytest

import rofw
from helpers import write_text_file

BITS = rofw.Bits(60)


def make_failing_objective(count, fail, values):
    def objective(x):
        if len(values) == count - 1:
            return fail()
        values.append(float(x @ np.arange(60)))
        return values[-1]

    return objective


FAILURES = {
    ZeroDivisionError: lambda: 1 / 0,
    rofw.ObjectiveError: lambda: np.nan,
    SystemExit: lambda: sys.exit(0),
    rofw.Interrupted: lambda: signal.raise_signal(signal.SIGTERM),
}


@pytest.mark.parametrize("algorithm", ["sa", "ga", "auto"])
@pytest.mark.parametrize("exception_type", FAILURES)
def test_exception_carries_partial_result(algorithm, exception_type):
    values, before = [], signal.getsignal(signal.SIGTERM)
    with pytest.raises(exception_type) as caught:
        rofw.maximize(
            make_failing_objective(999, FAILURES[exception_type], values),
            BITS,
            algorithm,
            evals=1000,
            seed=0,
        )
    result = caught.value.result
    assert (result.evaluations, result.best) == (998, max(values))
    assert (result.trace.evaluations[-1], result.trace.best[-1]) == (998, result.best)
    assert result.best == result.solution @ np.arange(60)
    assert result.status == ("interrupted" if exception_type is rofw.Interrupted else "failed")
    assert signal.getsignal(signal.SIGTERM) is before


@pytest.mark.parametrize("algorithm", ["sa", "ga"])
def test_compiled_and_python_objectives_give_same_partial_result(algorithm):
    def raise_at_fifty(x):
        return x.sum() + 0 // (x.sum() - 50)

    results = []
    for objective in (lambda x: raise_at_fifty(x.astype(object)), rofw.kernel(raise_at_fifty)):
        with pytest.raises(ZeroDivisionError) as caught:
            rofw.maximize(objective, BITS, algorithm, evals=10**5, seed=0)
        result = caught.value.result
        results.append((result.evaluations, result.best, result.solution.tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize("options", [{"batch": True}, {"batch": True, "jobs": 2}])
def test_nan_keeps_other_evaluations_of_batch(options):
    def objective(rows):
        return np.where((rows == 0).all(axis=1), np.nan, rows.sum(axis=1))

    ga = rofw.get_algorithm("ga", population=20)
    with pytest.raises(rofw.ObjectiveError, match=r"\[0, 0, 0") as caught:
        rofw.maximize(objective, BITS, ga, start=np.zeros(60), seed=0, **options)
    assert caught.value.result.evaluations == 19


def test_failing_metrics_keep_partial_result():
    with pytest.raises(ZeroDivisionError) as caught:
        rofw.maximize(sum, BITS, "rhc", metrics=lambda x: {"a": 1 / int(60 - x.sum())}, seed=0)
    assert caught.value.result.best == 60


def test_study_stores_prints_and_saves_result_of_failed_run(cli):
    source = """
        import rofw
        problem = rofw.Problem(lambda x: sum(x) + 0 // int(sum(x) - 55), rofw.Bits(60), "max")
    """
    write_text_file("mine.py", source)
    output = cli("run -p mine.py:problem -a rhc --save best.txt")
    [result] = rofw.load_study()
    assert (output.status, result.status, result.best) == (1, "failed", 54) and len(
        result.trace
    ) > 9
    assert " 54 " in output.out and np.loadtxt("best.txt").sum() == 54
