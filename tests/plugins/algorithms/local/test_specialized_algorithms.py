"""Chains, focused search, TabuCol and the memetic algorithm reach known optima."""

import itertools

import numpy as np
import pytest

import rofw
from helpers import get_deterministic_fields, write_text_file
from rofw.testing import check_problem
from rofw_combinatorial.partitions import make_partition_crossover

GENERATOR = np.random.default_rng(0)


def make_symmetric_matrix(n, large_distance=None):
    matrix = np.triu(GENERATOR.integers(1, 99, (n, n)), 1).astype(float)
    if large_distance:
        matrix = np.triu(np.where(GENERATOR.random((n, n)) < 0.3, large_distance, matrix / 7), 1)
    return matrix + matrix.T


def find_shortest_length(matrix, origin=None, destination=None, open=False):
    permutations = np.array(list(itertools.permutations(range(len(matrix)))))
    for end, city in ((0, origin), (-1, destination)):
        permutations = permutations if city is None else permutations[permutations[:, end] == city]
    edge_lengths = matrix[permutations, np.roll(permutations, -1, axis=1)]
    return edge_lengths[:, : -1 if open or destination is not None else None].sum(axis=1).min()


ENDPOINT_OPTIONS = [
    {},
    {"origin": 3},
    {"open": True},
    {"origin": 3, "open": True},
    {"destination": 0},
]
ENDPOINT_OPTIONS += [{"origin": 5, "destination": 2}]


@pytest.mark.parametrize("endpoints", ENDPOINT_OPTIONS, ids=str)
def test_tours_and_paths_match_brute_force(endpoints):
    asymmetric = GENERATOR.integers(1, 99, (8, 8)) * (1 - np.eye(8))
    for matrix, algorithm in (
        (make_symmetric_matrix(8), "ils"),
        (make_symmetric_matrix(8, 1e9), "auto"),
        (asymmetric, "sa"),
    ):
        problem = rofw.get_problem("tsp", distances=matrix, **endpoints)
        result = rofw.optimize(problem, algorithm, evals=30_000, seed=0)
        x = result.solution
        assert (
            result.best
            == pytest.approx(find_shortest_length(matrix, **endpoints))
            == problem.evaluate(x)
        )
        assert sorted(x) == list(range(8))
        assert (x[0], x[-1]) == (endpoints.get("origin", x[0]), endpoints.get("destination", x[-1]))
    check_problem(rofw.get_problem("tsp", distances=make_symmetric_matrix(30), **endpoints))


def test_cities_use_names_from_file():
    write_text_file("towns.csv", "name,x,y\nAsh,0,0\nElm,1,0\nOak,2,0\nYew,3,1\n")
    problem = rofw.get_problem("tsp", file="towns.csv", origin="oak", destination="Ash")
    assert problem.names(rofw.optimize(problem).solution) == ["Oak", "Yew", "Elm", "Ash"]
    with pytest.raises(rofw.InputError, match="origin: unknown city 'Fir'"):
        rofw.get_problem("tsp", file="towns.csv", origin="Fir")
    with pytest.raises(rofw.InputError, match="must begin at city 2"):
        problem.evaluate([1, 2, 3, 0])


GRID = np.array(list(itertools.product(range(30), range(20))))


@pytest.mark.parametrize("as_matrix", [False, True])
def test_chains_solve_grid_and_clustered_instances(as_matrix):
    def solve_tsp(points):
        arguments = {"distances": np.hypot(*(points[:, None] - points).T)}
        problem = rofw.get_problem("tsp", **arguments if as_matrix else {"coordinates": points})
        return rofw.optimize(problem, evals=2e6, seed=0).best

    assert solve_tsp(GRID) == pytest.approx(600)
    centres = 1000 * np.exp(2j * np.pi * np.arange(12) / 12)
    clusters = (centres[:, None] + 1e-6 * GENERATOR.normal(size=(12, 30))).ravel()
    perimeter = 12 * abs(centres[1] - centres[0])
    assert solve_tsp(np.c_[clusters.real, clusters.imag]) == pytest.approx(perimeter)


@pytest.mark.parametrize("points", [np.zeros((40, 2)), np.c_[:40, :40], GRID[:50].repeat(3, 0)])
def test_chains_handle_coincident_and_collinear_cities(points):
    problem = rofw.get_problem("tsp", coordinates=points)
    result = rofw.optimize(problem, evals=20_000, seed=0, stop_at_optimum=False)
    assert result.evaluations == 20_000 and result.best == problem.evaluate(result.solution)


PROBLEM_BY_ALGORITHM = {
    "ils": ("tsp", {"n": 400}),
    "memetic": ("coloring", {"n": 30, "degree": 14, "colors": 3}),
    "tabu": ("coloring", {"n": 30, "degree": 14, "colors": 3}),
    "focused": ("maxsat", {"n": 60, "ratio": 6}),
}


@pytest.mark.parametrize("algorithm", PROBLEM_BY_ALGORITHM)
def test_compound_moves_respect_budget_and_are_reproducible(algorithm):
    problem = rofw.get_problem(
        PROBLEM_BY_ALGORITHM[algorithm][0], **PROBLEM_BY_ALGORITHM[algorithm][1]
    )
    for evals in (1, 2, 77, 40_003):
        options = {"evals": evals, "seed": 1, "stop_at_optimum": False}
        result = rofw.optimize(problem, algorithm, **options)
        assert result.evaluations == evals and result.best == problem.evaluate(result.solution)
        assert (np.diff(problem.sign * result.trace.best) <= 1e-9).all()

    class SnapshotObserver(rofw.Observer):
        snapshots = True

        def cadence(self):
            return 3

        def iteration(self, event):
            errors.append(event.best - problem.evaluate(event.solution))

    errors = []
    observed = rofw.optimize(problem, algorithm, observers=[SnapshotObserver()], **options)
    assert (
        get_deterministic_fields(observed) == get_deterministic_fields(result)
        and errors
        and not any(errors)
    )


def test_only_auto_uses_constructed_start():
    problem = rofw.get_problem("tsp", n=200)
    first = {name: rofw.optimize(problem, name, evals=1).best for name in ("auto", "ils", "sa")}
    assert (
        first["auto"] == problem.evaluate(problem.construct()) < 15 < min(first["ils"], first["sa"])
    )
    assert rofw.optimize(problem, evals=1, start=range(200)).best == problem.evaluate(range(200))


def test_ils_on_terms_rolls_back_and_searches_near_perturbation():
    blocks = np.arange(600).reshape(-1, 3)
    traps = rofw.Terms(lambda values, t: 3 if values.all() else 2 - values.sum(), blocks)
    result = rofw.maximize(traps, rofw.Bits(600), "ils", evals=80_000, seed=0)
    assert result.best == 600 and result.iterations > 2000


def test_hard_colouring_and_sat_instances_are_solved():
    graph = rofw.get_problem("coloring", n=150, degree=40, colors=9)
    assert rofw.optimize(graph, "memetic", evals=1e8, seed=0).best == 0
    formula = rofw.get_problem("maxsat", n=2000, ratio=4.1)
    assert rofw.optimize(formula, evals=1e7, seed=0).best == 8200
    with pytest.raises(rofw.InputError, match="provides no break counts"):
        rofw.maximize(np.sum, rofw.Bits(9), "focused")


def test_partition_crossover_is_invariant_to_class_labels():
    crossover = make_partition_crossover(50, 6)
    first_parent = GENERATOR.integers(6, size=50).astype(np.int32)
    second_parent = GENERATOR.permutation(6)[first_parent].astype(np.int32)
    offspring = np.zeros(50, np.int32)
    rofw.compiled(crossover.cross)(
        crossover.state(), first_parent, second_parent, offspring, rofw.make_rng(0)
    )
    assert np.array_equal(offspring[:, None] == offspring, first_parent[:, None] == first_parent)


def test_focused_satisfies_constraint_terms():
    generator = np.random.default_rng(0)
    planted = generator.integers(2, size=100)
    groups = np.array([generator.choice(100, 3, replace=False) for _ in range(450)])
    forbidden = generator.integers(2, size=groups.shape)
    is_kept = (planted[groups] != forbidden).any(axis=1)
    groups, forbidden = groups[is_kept], forbidden[is_kept]
    clauses = rofw.Terms(lambda values, t: float((values == forbidden[t]).all()), groups)
    result = rofw.minimize(
        lambda x: 0, rofw.Bits(100), "focused", constraint=clauses, target=0, evals=20_000, seed=0
    )
    assert (result.solution[groups] != forbidden).any(axis=1).all()
