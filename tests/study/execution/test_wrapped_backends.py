"""A journal, a timeout and skipped failures keep batches, kernels and terms as they are."""

import time

import numpy as np
import pytest

import rofw

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OPTIONS = [{"journal": "run.db"}, {"on_error": "skip"}, {"journal": "run.db", "on_error": "skip"}]
TRIPLES = np.c_[:98, 1:99, 2:100]


class CountingTerm:
    def __init__(self, seconds=0.0):
        self.calls, self.seconds = 0, seconds

    def __call__(self, values, t):
        self.calls += 1
        if self.seconds:
            time.sleep(self.seconds)
        return float(values[0] != values[1]) + t % 3 * values[2]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_terms_stay_incremental(options):
    def run_and_count(**options):
        terms = rofw.Terms(term := CountingTerm(), TRIPLES)
        return rofw.minimize(
            terms, rofw.Integers(100, 3), "sa", evals=3000, seed=0, **options
        ), term

    (plain, plain_term), (wrapped, term) = run_and_count(), run_and_count(**options)
    assert term.calls <= 1.1 * plain_term.calls < 7 * 3000
    assert np.array_equal(wrapped.solution, plain.solution)
    assert np.array_equal(run_and_count(**options)[0].solution, plain.solution)


@pytest.mark.parametrize(
    "options",
    [{"timeout": 60}, {"journal": "run.db", "constraint": lambda x: -1.0}],
    ids=["timeout", "journal"],
)
def test_backend_calls_only_the_terms_that_changed(options, tmp_path):
    def compute_term(values, t):
        with calls_path.open("a") as file:
            file.write(".")
        return float(values[0] != values[1]) + t % 3 * values[2]

    calls_path = tmp_path / "calls"
    terms = rofw.Terms(compute_term, TRIPLES)
    result = rofw.minimize(terms, rofw.Integers(100, 3), "sa", evals=500, seed=0, **options)
    assert calls_path.stat().st_size < 12 * 500  # of 98 terms, a move changes about 5
    assert result.best == terms(result.solution)


def test_terms_distinguish_choices_with_equal_repr():
    tables = [np.zeros(5000), np.zeros(5000)]  # their `repr` omits the middle
    tables[1][2500] = 1
    terms = rofw.Terms(lambda values, t: values[0].sum(), [["table"]])
    space = {"table": rofw.Choice(tables)}
    assert rofw.maximize(terms, space, "random", evals=20, seed=0, timeout=60).best == 1


def test_resumed_search_repeats_no_slow_term():
    def run_and_count():
        terms = rofw.Terms(term := CountingTerm(0.002), TRIPLES[:4])
        options = {"evals": 40, "seed": 0, "journal": "run.db"}
        return rofw.minimize(terms, rofw.Integers(6, 3), "sa", **options), term.calls

    (first, first_calls), (second, second_calls) = run_and_count(), run_and_count()
    assert first_calls > 40 and second_calls == 0 and second.best == first.best
    assert second.message == "40 evaluations were taken from the journal"


@pytest.mark.parametrize("role", ["objective", "constraint"])
def test_failing_term_fails_exactly_the_solutions_that_contain_it(role):
    def compute_term(values, t):
        if t == 2 and values[0] == 2:
            raise ValueError("unstable")
        return values.sum() - 4.0

    terms = {
        "objective": rofw.Terms(CountingTerm(), TRIPLES[:6]),
        role: rofw.Terms(compute_term, TRIPLES[:6]),
    }
    options = {"evals": 400, "seed": 0, "on_error": "skip", "history": True, "start": [2] * 8}
    result = rofw.maximize(space=rofw.Integers(8, 3), algorithm="sa", **terms, **options)
    history = result.history
    assert np.array_equal(np.array(history.statuses) == "failed", history.solutions[:, 2] == 2)
    assert result.best == np.nanmax(history.values[history.violations == 0])
    assert "ValueError: unstable" in history.causes


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_batch_gets_whole_generations(options):
    def sum_rows(rows):
        sizes.append(len(rows))
        return rows.sum(axis=1)

    sizes, algorithm = [], rofw.get_algorithm("de", population=20)
    rofw.minimize(
        sum_rows, rofw.Reals(3, 0, 1), algorithm, batch=True, evals=100, seed=0, **options
    )
    assert sizes == [20] * 5


@pytest.mark.parametrize("timeout", [None, 60])
def test_batch_that_raises_fails_only_its_bad_rows(timeout):
    def sum_rows(rows):
        if (rows[:, 0] > 0.9).any():
            raise ValueError("unstable")
        return rows.sum(axis=1)

    options = {"evals": 100, "seed": 0, "on_error": "skip", "timeout": timeout, "batch": True}
    history = rofw.maximize(sum_rows, rofw.Reals(3, 0, 1), "de", **options).history
    is_failed = np.array(history.statuses) == "failed"
    assert is_failed.any() and np.array_equal(is_failed, history.solutions[:, 0] > 0.9)


@rofw.kernel
def count_ones(calls, x):
    calls[0] += 1
    return x.sum() / (2 - x[0] - x[1])


@pytest.mark.parametrize("algorithm", ["sa", "ga"])
def test_kernel_is_called_once_per_evaluation_and_never_in_a_replay(algorithm):
    def run_and_count():
        options = {"evals": 3000, "seed": 0, "on_error": "skip", "journal": "run.db"}
        calls = np.zeros(1)
        result = rofw.maximize(
            count_ones, rofw.Bits(30), algorithm, data=calls, history=True, **options
        )
        return result, calls[0]

    (first, first_calls), (second, second_calls) = run_and_count(), run_and_count()
    is_failed = first.history.solutions[:, :2].all(axis=1)
    assert np.array_equal(np.array(first.history.statuses) == "failed", is_failed)
    assert all(
        cause.startswith("ZeroDivisionError")
        for cause in np.array(second.history.causes)[is_failed]
    )
    assert first_calls == 3000 and second_calls <= 1 and second.best == first.best


def subtract_ends(x):
    return x[0] - x[-1]


def test_imported_function_that_is_marked_later_is_a_kernel_in_workers():
    helper = rofw.kernel(subtract_ends)
    objective = rofw.kernel(lambda x: helper(x))
    assert rofw.minimize(objective, rofw.Bits(3), "random", evals=50, seed=0, timeout=60).best == -1


@rofw.kernel
def sum_or_hang(x):
    total = x.sum()
    while x[0] > 0.99 and total > -1:
        total = abs(np.sin(total))
    return total


def test_timeout_in_a_block_of_a_kernel_fails_only_its_row():
    options = {"evals": 150, "seed": 0, "on_error": "skip", "timeout": 0.5}
    history = rofw.minimize(sum_or_hang, rofw.Reals(3, 0, 1), "random", **options).history
    is_timeout = np.array(history.statuses) == "timeout"
    assert is_timeout[20:].any() and np.array_equal(is_timeout, history.solutions[:, 0] > 0.99)
