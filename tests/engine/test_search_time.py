"""Search time is the same whether or not a run is observed."""

import pytest

import rofw
from rofw.engine.local_search.driver import LocalSearchDriver


class SnapshotObserver(rofw.Observer):
    snapshots = True


class CadenceObserver(rofw.Observer):
    def cadence(self):
        return 10

    def iteration(self, event):
        pass


@pytest.mark.parametrize("observer", [SnapshotObserver, CadenceObserver])
def test_entering_the_loop_again_after_an_observer_is_not_search_time(
    observer, advance_clock, monkeypatch
):
    advance = LocalSearchDriver.advance_walk

    def advance_on_fake_clock(driver, *limits):
        counters = driver.walk.run_state.counters
        before = int(counters.evaluations)
        advance(driver, *limits)
        advance_clock(1e-5 + 1e-8 * (int(counters.evaluations) - before))

    monkeypatch.setattr(LocalSearchDriver, "advance_walk", advance_on_fake_clock)
    options = {"evals": 10_000, "seed": 0, "stop_at_optimum": False}
    problem = rofw.get_problem("onemax", n=50)
    unobserved = rofw.optimize(problem, "rhc", **options)
    observed = rofw.optimize(problem, "rhc", observers=[observer()], **options)
    assert observed.seconds == pytest.approx(unobserved.seconds, rel=0.3)


def test_time_after_the_last_evaluation_is_recorded(advance_clock):
    class SlowAlgorithm(rofw.Algorithm):
        def search(self, run):
            yield run.sample(1)
            advance_clock(5)

    assert rofw.minimize(len, rofw.Bits(3), SlowAlgorithm(), evals=9).seconds == 5
