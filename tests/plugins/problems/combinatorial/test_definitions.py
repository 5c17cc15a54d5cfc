"""Each problem's values and optimum match a reference implementation of its definition."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import rofw
import rofw.testing
from rofw_combinatorial.knapsack.core import solve_by_core
from rofw_combinatorial.knapsack.items import solve_by_table


def enumerate_vectors(n, k=2):
    return itertools.product(range(k), repeat=n)


def list_run_lengths(x, bit):
    return [len(list(run)) for value, run in itertools.groupby(x) if value == bit]


def count_leading(x, bit):
    return len(list(itertools.takewhile(lambda value: value == bit, x)))


def evaluate_four_peaks(x, t):
    ones, zeros = count_leading(x, 1), count_leading(x[::-1], 0)
    return max(ones, zeros) + len(x) * (ones > t and zeros > t)


def evaluate_six_peaks(x, t):
    return max(evaluate_four_peaks(x, t), evaluate_four_peaks([1 - bit for bit in x], t))


def evaluate_continuous_peaks(x, t):
    zeros, ones = (max(list_run_lengths(x, bit), default=0) for bit in (0, 1))
    return max(zeros, ones) + len(x) * (zeros > t and ones > t)


def evaluate_trap(x, k):
    blocks = (sum(x[i : i + k]) for i in range(0, len(x), k))
    return sum(k if ones == k else k - 1 - ones for ones in blocks)


def count_attacks(x):
    pairs = itertools.combinations(enumerate(x), 2)
    return sum(abs(a - b) in (0, j - i) for (i, a), (j, b) in pairs)


def assert_matches_definition(problem, solutions, definition):
    """Assert that `problem` matches `definition` on all `solutions`, and return their values."""
    solutions = list(solutions)
    expected = [definition(x) for x in solutions]
    assert [problem.evaluate(x) for x in solutions] == pytest.approx(expected, rel=1e-12), (
        problem.params
    )
    return expected


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("four-peaks", evaluate_four_peaks),
        ("six-peaks", evaluate_six_peaks),
        ("continuous-peaks", evaluate_continuous_peaks),
    ],
)
def test_peaks_match_definition_for_small_sizes_and_thresholds(name, definition):
    for n in range(1, 9):
        for t in range(n + 2):
            problem = rofw.get_problem(name, n=n, t=t)
            assert problem.optimum == max(
                assert_matches_definition(
                    problem, enumerate_vectors(n), lambda x, t=t: definition(x, t)
                )
            )


def test_six_peaks_has_four_optima():
    problem = rofw.get_problem("six-peaks", n=10, t=2)
    best = {
        "".join(map(str, x))
        for x in enumerate_vectors(10)
        if problem.evaluate(x) == problem.optimum
    }
    assert best == {"1110000000", "1111111000", "0001111111", "0000000111"}


def test_the_default_threshold_is_a_tenth_rounded_up():
    found = {n: rofw.get_problem("four-peaks", n=n).params["t"] for n in (1, 10, 11, 30, 70)}
    assert found == {1: 1, 10: 1, 11: 2, 30: 3, 70: 7}
    assert rofw.get_problem("continuous-peaks", n=60).optimum == 113


@pytest.mark.parametrize(
    ("name", "params", "definition"),
    [
        ("onemax", {}, sum),
        ("onemax", {"k": 3}, sum),
        ("flipflop", {}, lambda x: sum(a != b for a, b in itertools.pairwise(x))),
        ("leading-ones", {}, lambda x: count_leading(x, 1)),
    ],
)
def test_counting_problems_match_definition(name, params, definition):
    for n in range(1, 7):
        problem = rofw.get_problem(name, n=n, **params)
        assert problem.optimum == max(
            assert_matches_definition(problem, enumerate_vectors(n, problem.space.k), definition)
        )


@pytest.mark.parametrize(("n", "k"), [(1, 1), (3, 1), (6, 2), (9, 3), (10, 5)])
def test_trap_matches_definition(n, k):
    problem = rofw.get_problem("trap", n=n, k=k)
    assert problem.optimum == max(
        assert_matches_definition(problem, enumerate_vectors(n), lambda x: evaluate_trap(x, k))
    )


def test_long_strings_do_not_overflow():
    x = np.arange(100_000) % 2
    for name, value in {"onemax": 50_000, "flipflop": 99_999, "trap": 30_000}.items():
        assert rofw.get_problem(name, n=len(x)).evaluate(x) == value


@pytest.mark.parametrize("n", range(1, 6))
def test_queens_matches_definition(n):
    rows = rofw.get_problem("queens", n=n)
    assert rows.optimum == min(
        assert_matches_definition(rows, enumerate_vectors(n, n), count_attacks)
    )
    by_permutation = rofw.get_problem("queens", n=n, encoding="permutation")
    assert by_permutation.optimum == min(
        assert_matches_definition(by_permutation, itertools.permutations(range(n)), count_attacks)
    )


@pytest.mark.parametrize("seed", range(12))
def test_knapsack_solvers_match_brute_force(seed):
    generator, copies = np.random.default_rng(seed), 1 + seed % 4
    values, weights = generator.integers(0, 20, (2, 4))
    capacity = int(generator.integers(0, weights.sum() * copies))
    problem = rofw.get_problem(
        "knapsack", values=values, weights=weights, capacity=capacity, copies=copies
    )
    packed_values = assert_matches_definition(
        problem,
        enumerate_vectors(4, copies + 1),
        lambda x: (x @ weights <= capacity) * (x @ values),
    )
    instance = values, weights, capacity, copies
    assert (
        problem.optimum
        == solve_by_table(*instance)
        == solve_by_core(*instance)
        == max(packed_values)
    )


def test_decimal_weights_that_equal_the_capacity_fit():
    weights, values = ["0.1", "0.2", "0.25", "0.05"], [1.5, 2.25, 3, 0.1]

    def compute_value(x):
        return np.dot(x, values) * (np.dot(x, [Fraction(w) for w in weights]) <= Fraction("0.3"))

    problem = rofw.get_problem("knapsack", weights=weights, values=values, capacity=0.3)
    assert (
        problem.optimum
        == max(assert_matches_definition(problem, enumerate_vectors(4), compute_value))
        == 3.75
    )


def test_core_solver_is_used_when_dp_table_is_too_large():
    values, weights = np.random.default_rng(0).integers(10**7, 10**8, (2, 8))
    given = {"values": values, "weights": weights, "capacity": weights.sum() // 2}
    assert rofw.get_problem("knapsack", **given).optimum is None
    best = max(x @ values for x in enumerate_vectors(8) if x @ weights <= given["capacity"])
    assert rofw.get_problem("knapsack", **given, solve=True).optimum == best


@pytest.mark.parametrize(("n", "axes"), [(1, 2), (2, 2), (5, 1), (5, 2), (5, 3)])
def test_tour_length_matches_coordinates_and_matrix(n, axes):
    generator, permutations = np.random.default_rng(n), list(itertools.permutations(range(n)))
    points, matrix = generator.random((n, axes)), generator.random((n, n))

    def list_edges(x):
        return [(a, b) for a, b in zip(x, np.roll(x, -1), strict=True) if a != b]

    on_plane = rofw.get_problem("tsp", coordinates=points)
    assert_matches_definition(
        on_plane,
        permutations,
        lambda x: sum(math.dist(points[a], points[b]) for a, b in list_edges(x)),
    )
    asymmetric = rofw.get_problem("tsp", distances=matrix)
    assert_matches_definition(
        asymmetric, permutations, lambda x: sum(matrix[leg] for leg in list_edges(x))
    )


def test_coloring_counts_distinct_edges_and_no_loops():
    edges = [[0, 1], [1, 0], [1, 2], [2, 2], [2, 4], [0, 1], [0, 2]]
    distinct = {frozenset(edge) for edge in edges if edge[0] != edge[1]}
    problem = rofw.get_problem("coloring", edges=edges, colors=3)
    assert_matches_definition(
        problem, enumerate_vectors(5, 3), lambda x: sum(x[a] == x[b] for a, b in distinct)
    )


@pytest.mark.parametrize(
    ("colors", "degree", "edges"), [(1, 4, 0), (2, 3, 10), (3, 4, 14), (3, 9, 16)]
)
def test_a_planted_graph_can_be_coloured(colors, degree, edges):
    problem = rofw.get_problem("coloring", n=7, colors=colors, degree=degree, instance=degree)
    assert problem.evaluate([0] * 7) == edges
    assert min(map(problem.evaluate, enumerate_vectors(7, colors))) == problem.optimum == 0


def test_maxcut_with_parallel_negative_and_looped_edges():
    edges = [[0, 1, 2], [1, 0, 0.5], [1, 2, -3], [2, 2, 9], [2, 4, 1.25], [0, 4, 1], [3, 1, 4]]
    problem = rofw.get_problem("maxcut", edges=edges)
    cuts = assert_matches_definition(
        problem, enumerate_vectors(5), lambda x: sum(w for a, b, w in edges if x[a] != x[b])
    )
    assert max(cuts) <= problem.bound == 8.75


def test_maxsat_with_empty_repeated_and_always_true_clauses(tmp_path):
    clauses = [[1, -2], [], [3, 3, -1], [2, -2, 4], [-4], [4], [1, -2], [-1, -3, 2, 4]]
    text = "".join(" ".join(map(str, [*clause, 0])) + "\n" for clause in clauses)
    (tmp_path / "f.cnf").write_text(f"p cnf 5 {len(clauses)}\n{text}")
    problem = rofw.get_problem("maxsat", file="f.cnf")

    def count_satisfied(x):
        return sum(any(x[abs(v) - 1] == (v > 0) for v in clause) for clause in clauses)

    assert (
        max(assert_matches_definition(problem, enumerate_vectors(5), count_satisfied)),
        problem.bound,
    ) == (6, 7)
    rofw.testing.check_problem(problem)


def test_random_clauses_have_three_different_variables():
    problem = rofw.get_problem("maxsat", n=6, ratio=8)
    assert np.mean([problem.evaluate(x) for x in enumerate_vectors(6)]) == 48 * 7 / 8


@pytest.mark.parametrize("symmetric", [False, True])
def test_qap_with_diagonals_and_negative_numbers(tmp_path, symmetric):
    matrices = np.random.default_rng(0).integers(-9, 30, (2, 5, 5))
    flows, distances = matrices = matrices + symmetric * matrices.transpose(0, 2, 1)
    np.savetxt(tmp_path / "f.dat", matrices.reshape(10, 5), "%d", header="5", comments="")
    problem, permutations = rofw.get_problem("qap", file="f.dat"), itertools.permutations(range(5))
    costs = assert_matches_definition(
        problem, permutations, lambda x: (flows * distances[np.ix_(x, x)]).sum()
    )
    assert problem.bound <= min(costs)
    rofw.testing.check_problem(problem)


@pytest.mark.parametrize("name", ["knapsack", "tsp", "maxcut", "maxsat", "qap", "qubo"])
def test_instance_number_seeds_the_generator(name):
    def evaluate_instance(instance):
        problem = rofw.get_problem(name, n=30, instance=instance)
        if isinstance(problem.space, rofw.Permutation):
            return problem.evaluate(range(30))
        return [problem.evaluate(x) for x in np.eye(30)]

    assert evaluate_instance(1) == evaluate_instance(1) != evaluate_instance(2)


@pytest.mark.parametrize(
    ("name", "params", "cause"),
    [
        ("tsp", {}, "give one of"),
        ("tsp", {"coordinates": [[0, 1], [2, math.nan]]}, r"coordinates\[1, 1\]"),
        ("tsp", {"coordinates": [[0, 1], [2, 1e300]]}, r"coordinates\[1, 1\]"),
        ("tsp", {"distances": [[0, 1]]}, "square"),
        ("coloring", {"edges": [[0, 1, 5]], "colors": 2}, "pairs"),
        ("coloring", {"edges": [[0, 1]], "degree": 2, "colors": 2}, "degree has no meaning"),
        ("maxcut", {"edges": [[0, -1]]}, "from 0"),
        ("maxcut", {"n": 10**7, "degree": 100}, "over the limit"),
        ("maxsat", {"n": 10**7}, "over the limit"),
        ("qap", {"n": 10**6}, "at most"),
        ("knapsack", {"weights": [1], "values": [1, 2], "capacity": 1}, "1 weights but 2 values"),
        ("trap", {"n": 7}, "multiple"),
    ],
)
def test_invalid_parameters_are_rejected(name, params, cause):
    with pytest.raises(rofw.InputError, match=cause):
        rofw.get_problem(name, **params)
