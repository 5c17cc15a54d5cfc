"""When `early-stop` ends a run without a `patience`."""

import pytest

import rofw


def count_ones(x):
    return x.sum()


def run_with_early_stop(algorithm, evals):
    observers = [rofw.get_observer("early-stop")]
    return rofw.maximize(
        count_ones, rofw.Bits(60), algorithm, evals=evals, observers=observers, seed=0
    )


@pytest.mark.parametrize("params", [{"t0": 100}, {"t0": 100, "decay": 0.9995}])
def test_annealing_is_not_stopped_while_hot(params):
    assert run_with_early_stop(rofw.get_algorithm("sa", **params), 60_000).best == 60


def test_frozen_annealing_is_stopped():
    result = run_with_early_stop(rofw.get_algorithm("sa", t0=1, decay=0.99), 60_000)
    assert (result.best, result.stop) == (60, "early-stop")
    assert result.evaluations < 5000
