"""Tabu search applies its tenure and aspiration criterion, and works with every kind of move."""

import itertools

import numpy as np
import pytest

import rofw


def make_tabu_search(**params):
    return rofw.get_algorithm("tabu", **params)


def record_trajectory(objective, n, iterations, seed=0, **params):
    """Return the current solution of each scan, as the median of its evaluated neighbours."""
    evaluated = []

    def record_candidate(x):
        evaluated.append(x)
        return objective(x)

    result = rofw.minimize(
        record_candidate, rofw.Bits(n), make_tabu_search(**params), iterations=iterations, seed=seed
    )
    assert (result.iterations, result.evaluations) == (iterations, 1 + n * iterations)
    return np.median(np.reshape(evaluated[1:], (iterations, n, n)), axis=1).astype(int)


def test_tenure_one_forbids_only_last_flip():
    couplings = np.random.default_rng(1).normal(size=(10, 10))

    def compute_energy(x):
        return x @ couplings @ x

    path = record_trajectory(compute_energy, 10, 40, tenure=1)
    for before, current, after in zip(path, path[1:], path[2:], strict=False):
        allowed = [x for x in current ^ np.eye(10, dtype=int) if (x != before).any()]
        assert after.tolist() == min(allowed, key=compute_energy).tolist()


def test_aspiration_allows_tabu_move_only_for_new_best():
    aspiration_count = 0
    for seed in range(20):
        values = np.random.default_rng(seed).random((2,) * 8)
        path = record_trajectory(lambda x, v=values: v[tuple(x)], 8, 12, seed, tenure=10**9)
        flipped, best = set(), values[tuple(path[0])]
        for current, after in itertools.pairwise(path):
            for bit in np.flatnonzero(current != after):
                assert bit not in flipped or values[tuple(after)] < best
                aspiration_count += bit in flipped
                flipped.add(bit)
            best = min(best, values[tuple(after)])
    assert aspiration_count


def test_candidates_limits_scan_length():
    result = rofw.minimize(
        lambda x: x.sum(), rofw.Bits(30), make_tabu_search(candidates=7), iterations=9, seed=0
    )
    assert result.evaluations == 1 + 7 * 9


@pytest.mark.parametrize("move", ["swap", "reverse", "insert"])
def test_each_move_finds_optimal_permutation(move):
    table = np.random.default_rng(0).random((7, 7, 7))

    def compute_cost(x):
        return table[np.arange(7), x, np.roll(x, 1)].sum()

    best = min(map(compute_cost, itertools.permutations(range(7))))
    result = rofw.minimize(
        compute_cost,
        rofw.Permutation(7),
        make_tabu_search(move=move),
        evals=10**5,
        target=best,
        seed=0,
    )
    assert result.best == best


def test_colours_a_planted_graph_with_focused_moves():
    problem = rofw.get_problem("coloring", n=150, degree=12, colors=4)
    result = rofw.optimize(problem, "tabu", evals=3e6, seed=0)
    assert (result.best, result.algorithm_params["move"]) == (0, "focused")


@pytest.mark.parametrize(
    ("name", "file", "optimum"),
    [("qap", "qaplib/nug12.dat", 578), ("maxsat", "satlib/uf100-01.cnf", 430)],
)
def test_reaches_published_optima(data, name, file, optimum):
    problem = rofw.get_problem(name, file=data / file, optimum=optimum)
    assert rofw.optimize(problem, "tabu", evals=2e6, seed=0).best == optimum


def test_real_space_is_rejected():
    with pytest.raises(rofw.InputError, match="requires a space with finitely many solutions"):
        rofw.minimize(sum, rofw.Reals(2), "tabu")


def test_tabucol_is_identical_without_compilation(monkeypatch):
    def run_tabu():
        problem = rofw.get_problem("coloring", n=12, degree=9, colors=3)
        return rofw.optimize(problem, "tabu", evals=1500, seed=0, stop_at_optimum=False)

    compiled = run_tabu()
    monkeypatch.setenv("ROFW_DEBUG", "1")
    assert run_tabu().solution.tolist() == compiled.solution.tolist()
