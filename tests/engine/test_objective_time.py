"""`objective_seconds`, against a clock that only the user's functions and algorithm advance."""

import itertools
import time

import numpy as np
import pytest

import rofw
from rofw.engine.objective_time import ObjectiveClock
from rofw.engine.state.evaluation_timer import EvaluationTimer, begin_timed_pass, stop_timer

SPACE = rofw.Reals(3, -1, 1)


class Sleeper:
    """Sleeps for 1 ms on each call, and sums the time that it really took."""

    seconds = 0.0

    def __call__(self, output=None):
        start_time = time.perf_counter()
        time.sleep(0.001)
        self.seconds += time.perf_counter() - start_time
        return output


class SlowSampling(rofw.Algorithm):
    sleeper = Sleeper()

    def search(self, run):
        while True:
            yield run.sample(2)
            self.sleeper()


def assert_split(result, objective_seconds, algorithm_seconds=0.0):
    """Other processes can only lengthen each part, so lower bounds cannot fail by chance."""
    assert result.objective_seconds >= 0.9 * objective_seconds
    assert result.algorithm_seconds >= 0.9 * algorithm_seconds
    assert result.objective_seconds + result.algorithm_seconds == pytest.approx(result.seconds)


@pytest.mark.parametrize("options", [{}, {"batch": True}, {"on_error": "skip"}], ids=str)
def test_time_is_split_between_objective_and_algorithm(options):
    sleeper, SlowSampling.sleeper.seconds = Sleeper(), 0.0
    result = rofw.minimize(
        lambda x: sleeper(x.sum(axis=-1)), SPACE, SlowSampling(), evals=200, seed=0, **options
    )
    assert_split(result, sleeper.seconds, SlowSampling.sleeper.seconds)


def test_constraint_counts_as_objective_time_in_a_local_search():
    sleeper = Sleeper()
    result = rofw.minimize(np.sum, SPACE, "sa", constraint=lambda x: sleeper(-1.0), evals=100)
    assert_split(result, sleeper.seconds)


def test_gradient_counts_as_objective_time():
    sleeper = Sleeper()
    result = rofw.minimize(
        lambda x: x @ x, SPACE, "gd", gradient=lambda x: sleeper(2 * x), evals=60
    )
    assert sleeper.seconds > 0
    assert_split(result, sleeper.seconds)


def test_time_until_tell_counts_as_objective_time():
    sleeper, search = Sleeper(), rofw.Search(SPACE, "sa", sense="min", evals=50, seed=0)
    while not search.done:
        search.tell(sleeper(search.ask().sum(axis=1)))
    assert_split(search.result, sleeper.seconds)


def test_samples_estimate_a_fast_objective_on_a_simulated_clock(monkeypatch):
    now, timer = [0], EvaluationTimer.create()
    monkeypatch.setattr(time, "perf_counter_ns", lambda: now[0])
    clock, durations = ObjectiveClock(timer), np.random.default_rng(0).integers(100, 500, 50_000)
    begin, stop = (getattr(f, "py_func", f) for f in (begin_timed_pass, stop_timer))
    for count, nanoseconds in zip(itertools.count(1), durations.tolist()):
        begin(timer)
        now[0] += nanoseconds
        stop(timer)
        now[0] += 700
        if count % 64 == 1:
            clock.on_chunk(count, 1e-9 * now[0])
    assert timer.stride > 10
    assert clock.read_seconds(count, 1e-9 * now[0]) == pytest.approx(1e-9 * durations.sum(), 0.05)


def test_split_is_stored_and_exported():
    study = {"problems": ["onemax"], "algorithms": ["ga"], "budget": {"evals": 500}}
    [result] = rofw.run_study(study, store="runs.db", jobs=1)
    [row] = rofw.load_study("runs.db").to_pandas().itertuples()
    assert row.objective_seconds == result.objective_seconds <= result.seconds
    assert row.algorithm_seconds == result.to_dict()["algorithm_seconds"] > 0
