"""What a run keeps of its evaluations, and how much memory that takes."""

import tracemalloc

import numpy as np
import pytest

import rofw
from rofw.engine import history_buffer

pytestmark = pytest.mark.filterwarnings("ignore:.* evaluations")


def find_improvements(values):
    best = np.minimum.accumulate(np.append(np.inf, values))
    return np.flatnonzero(best[1:] < best[:-1]) + 1


@pytest.mark.parametrize("algorithm", ["sa", "de"])
def test_sampled_history_holds_every_improvement(algorithm):
    values = []

    def objective(p):
        values.append(p["a"] ** 2 + p["b"] ** 2)
        return values[-1]

    space = {"a": rofw.Real(-1, 1), "b": rofw.Real(-1, 1)}
    result = rofw.minimize(objective, space, algorithm, evals=3000, seed=0)
    history, expected = result.history, find_improvements(values)
    assert set(expected) <= set(history.evaluations) and len(history) < 400 + len(expected)
    assert history.values.tolist() == [values[count - 1] for count in history.evaluations]
    assert result.solution in history.solutions
    assert result.improvements.evaluations.tolist() == expected.tolist()
    assert result.improvements.best.tolist() == [values[count - 1] for count in expected]


def test_many_improvements_are_listed_within_a_thousandth_of_their_counts():
    counter = iter(range(0, -(10**6), -1))
    result = rofw.minimize(lambda x: next(counter), rofw.Reals(1, 0, 1), "random", evals=150_000)
    counts = result.improvements.evaluations
    assert len(counts) < 50_000 and counts[-1] == 150_000
    assert (np.diff(counts) <= np.maximum(1, 0.001 * counts[1:])).all()


def measure_peak_bytes(run):
    run(5)  # compiles
    tracemalloc.start()
    try:
        result = run(None)
        return result, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("options", [{"on_error": "skip"}, {"journal": "run.db"}], ids=str)
def test_memory_is_bounded_unless_the_history_is_asked_for(options, monkeypatch):
    for limit in ("_MAX_SAMPLE_BYTES", "_MAX_IMPROVEMENT_BYTES"):
        monkeypatch.setattr(history_buffer, limit, 2**18)
    n, evals = 20_000, 1000

    def run_search(warm_up_evals):
        space = rofw.Bits(n)
        journal = {"journal": "first.db"} if warm_up_evals else {}
        return rofw.minimize(
            np.sum, space, "random", evals=warm_up_evals or evals, seed=0, **options | journal
        )

    for _ in range(len(options.keys() & {"journal"}) + 1):  # the second one is a replay
        result, peak_bytes = measure_peak_bytes(run_search)
        assert peak_bytes < n * evals / 2 and result.history.values.min() == result.best


def test_failures_keep_their_causes_in_a_sampled_history(monkeypatch):
    monkeypatch.setattr(history_buffer, "_MAX_SAMPLE_BYTES", 5000)
    failed = []

    def objective(x):
        if x[0] > 0.97:
            failed.append(x[0])
            raise ValueError(x[0])
        return x[0]

    options = {"evals": 1000, "seed": 0, "on_error": "skip"}
    frame = rofw.minimize(objective, rofw.Reals(1, 0, 1), "random", **options).history.to_pandas()
    assert len(frame) < 200
    assert frame.cause[frame.status == "failed"].tolist() == [f"ValueError: {x}" for x in failed]


def test_full_history_is_one_compact_copy():
    n, evals = 2000, 10_000

    def run_search(warm_up_evals):
        return rofw.minimize(
            np.sum, rofw.Bits(n), "random", evals=warm_up_evals or evals, history=True
        )

    result, peak_bytes = measure_peak_bytes(run_search)
    assert peak_bytes < 1.3 * n * evals
    assert np.array_equal(result.history.solutions.sum(axis=1), result.history.values)


def test_history_that_cannot_fit_is_rejected_before_the_first_call():
    with pytest.raises(rofw.InputError, match="history of 10,000,000 evaluations would take"):
        rofw.minimize(lambda x: 1 / 0, rofw.Bits(1000), "random", evals=10**7, history=True)


def test_result_survives_when_the_history_outgrows_its_limit(monkeypatch):
    monkeypatch.setattr("rofw.engine.protocol.algorithm.MAX_ALLOCATION_BYTES", 10**5)
    with pytest.raises(rofw.InputError, match="history") as caught:
        rofw.minimize(np.sum, rofw.Bits(100), "random", seconds=60, history=True)
    assert caught.value.result.best == caught.value.result.solution.sum()


@pytest.mark.parametrize(
    ("name", "params", "algorithm"),
    [("tsp", {"n": 30}, "ils"), ("coloring", {"n": 12, "degree": 9, "colors": 3}, "tabu")],
)
def test_full_history_has_every_evaluation_of_a_compound_move(name, params, algorithm):
    problem = rofw.get_problem(name, **params)
    options = {"evals": 1500, "seed": 0, "stop_at_optimum": False}
    result = rofw.optimize(problem, algorithm, history=True, **options)
    history = result.history
    assert history.evaluations.tolist() == list(range(1, 1501)) and not result.message
    assert history.values.tolist() == [problem.evaluate(x) for x in history.solutions]
    assert result.best == pytest.approx(history.values.min(), rel=1e-12)
    assert result.best == rofw.optimize(problem, algorithm, **options).best
    assert result.iterations < 500
