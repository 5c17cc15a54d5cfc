"""Large terms do not absorb small ones, and terms that violate their contract are detected."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest

import rofw

N = 8
GROUPS = np.arange(N).reshape(-1, 1)
TRIPLES = [[i, (i + 1) % N, (i + 3) % N] for i in range(N)]
COSTS = np.random.default_rng(0).random((N, 8))


def lookup_cost(values, t):
    return COSTS[t, values @ [1, 2, 4]]


def compute_exact_sum(terms, x):
    return math.fsum(np.concatenate(list(terms.each(x).values())))


@pytest.mark.parametrize(
    "large",
    [
        rofw.Terms(lambda v, t: 1e12, [[0]]),
        rofw.Terms(lambda v, t: (-1) ** t * 1e17 * v[0], [[0], [0]]),
        rofw.Terms(lambda v, t: 1e30 * v[0], [[0]]),
    ],
    ids=["constant", "cancelling", "huge"],
)
def test_history_and_best_have_the_exact_sums(large):
    terms = rofw.Terms(lookup_cost, TRIPLES) + large
    for seed in range(3):
        result = rofw.minimize(terms, rofw.Bits(N), "sa", evals=300, seed=seed, history=True)
        exact = [compute_exact_sum(terms, x) for x in result.history.solutions]
        assert result.history.values == pytest.approx(exact, rel=1e-14)
        assert result.best == pytest.approx(min(exact), rel=1e-15)


@pytest.mark.parametrize(
    "terms",
    [
        rofw.Terms(lambda v, t: 2**53 + int(v[0]), GROUPS),
        rofw.Terms(lambda v, t: 2**52 + int(v[0]), GROUPS),
        rofw.Terms(lambda v, t: (2**60 + int(v[0]), -(2**60))[t], [[0], [1]]),
    ],
    ids=["terms", "sum", "cancelling"],
)
def test_integer_terms_that_a_double_cannot_hold_are_rejected(terms):
    with pytest.raises(rofw.ObjectiveError, match="cannot distinguish integers"):
        rofw.minimize(terms, rofw.Bits(N), "sa", evals=300, seed=0)


@pytest.mark.parametrize("algorithm", ["exhaustive", "sa"])
def test_qubo_with_large_coefficients_finds_the_best_that_evaluate_distinguishes(algorithm):
    for seed in range(5):
        matrix = np.diag(np.random.default_rng(seed).random(N)) + 1e9 * (1 - N * np.eye(N))
        problem = rofw.get_problem("qubo", matrix=matrix)
        result = rofw.optimize(problem, algorithm, evals=2**N, seed=seed, history=True)
        assert result.best == min(map(problem.evaluate, result.history.solutions))


def test_delta_beside_a_large_constant_misses_no_improvement():
    weights = COSTS[:, 0]
    delta = rofw.Delta(lambda state, x, move: weights[move.i] * (move.j - x[move.i]))
    problem = rofw.Problem(lambda x: 1e12 + weights @ x, rofw.Bits(N), "min", deltas={"set": delta})
    assert not rofw.optimize(problem, "rhc", evals=200, seed=0).solution.any()


@pytest.mark.parametrize("role", ["objective", "constraint"])
def test_stateful_term_is_detected(role):
    counter = itertools.count()
    terms = rofw.Terms(lambda v, t: v.sum() + next(counter), TRIPLES)
    functions = {"objective": rofw.Terms(lookup_cost, TRIPLES), role: terms}
    with pytest.raises(rofw.ObjectiveError, match="depend only on its values"):
        rofw.optimize(rofw.Problem(space=rofw.Bits(N), sense="min", **functions), "sa", evals=300)


def test_adding_function_to_terms_suggests_wrapping_it():
    terms = rofw.Terms(lookup_cost, TRIPLES)
    for combine in (lambda: terms + np.sum, lambda: (lambda x: 0) + terms, lambda: terms - len):
        with pytest.raises(rofw.InputError, match=r"rofw.Terms\(lambda x, t"):
            combine()


@pytest.mark.parametrize(
    "groups",
    [np.broadcast_to(np.arange(3000), (100_000, 3000)), [range(3000)] * 100_000],
    ids=["matrix", "ranges"],
)
def test_oversized_groups_are_rejected_before_copying(groups):
    tracemalloc.start()
    with pytest.raises(rofw.InputError, match="over the limit"):
        rofw.Terms(lookup_cost, groups)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10**7
