"""GOMEA learns linkage regardless of the variables' positions."""

import collections
import itertools
import statistics

import numpy as np
import pytest

import rofw
from rofw_population.gomea import pyramid
from rofw_population.gomea.linkage import build_linkage_tree, compute_pair_distances


def compute_entropy(*columns):
    frequencies = np.array(list(collections.Counter(zip(*columns, strict=True)).values()))
    frequencies = frequencies / frequencies.sum()
    return -(frequencies * np.log(frequencies)).sum()


def make_shuffled_trap_problem(blocks, k, values):
    block_indices = np.random.default_rng(0).permutation(blocks * k).reshape(blocks, k)

    def evaluate_traps(x):
        hits = (x[block_indices] == values - 1).sum(axis=1)
        return np.where(hits == k, k, k - 1 - hits).sum()

    space = (
        rofw.Bits(block_indices.size) if values == 2 else rofw.Integers(block_indices.size, values)
    )
    return rofw.Problem(evaluate_traps, space, "max", optimum=block_indices.size)


@pytest.mark.parametrize("values", [2, 4, 10**9])
@pytest.mark.parametrize("rows", [3, 64, 130])
def test_pair_distances_match_definition(values, rows):
    columns = np.random.default_rng(rows).integers(values, size=(6, rows))
    columns[0] = 1
    expected = [
        2 - (compute_entropy(a) + compute_entropy(b)) / compute_entropy(a, b)
        if compute_entropy(a, b)
        else 0
        for a, b in itertools.combinations(columns, 2)
    ]
    assert compute_pair_distances(columns) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("values", [2, 3])
def test_linkage_tree_recovers_planted_blocks(values):
    generator = np.random.default_rng(1)
    block_of_variable = generator.permutation(np.repeat(np.arange(5), 4))
    variables, spans = build_linkage_tree(
        generator.integers(values, size=(100, 5))[:, block_of_variable], generator
    )
    clusters = [set(variables[first:end]) for first, end in spans]
    blocks = [set(np.flatnonzero(block_of_variable == block)) for block in range(5)]
    assert all(block in clusters for block in blocks)
    assert all(block <= c or not block & c for block in blocks for c in clusters)


def test_trap_200_takes_fewer_evaluations_than_p3():
    runs = [rofw.optimize(rofw.get_problem("trap", n=200), "gomea", seed=s) for s in range(7)]
    assert {run.best for run in runs} == {200}
    assert statistics.median(run.evaluations for run in runs) < 46_000


@pytest.mark.parametrize("climb", ["once", "fully"])
@pytest.mark.parametrize(("blocks", "k", "values"), [(12, 5, 2), (8, 3, 3)])
def test_solves_traps_with_shuffled_variables(blocks, k, values, climb):
    algorithm = rofw.get_algorithm("gomea", climb=climb)
    result = rofw.optimize(
        make_shuffled_trap_problem(blocks, k, values), algorithm, evals=30_000, seed=0
    )
    assert result.stop == "optimum"


def test_full_pyramid_is_cleared(monkeypatch):
    monkeypatch.setattr(pyramid, "_MAX_SOLUTIONS", 7)
    result = rofw.optimize(make_shuffled_trap_problem(12, 5, 2), "gomea", evals=5000, seed=0)
    sizes = result.trace["solutions"]
    assert result.evaluations == 5000
    assert sizes.max() <= 7
    assert (np.diff(sizes) < 0).any()


@pytest.mark.parametrize("name", ["gomea", "ea"])
@pytest.mark.parametrize("sizes", [[2] * 9, [3, 1, 40, 2**31 - 1, 5]])
def test_uncompiled_kernels_evaluate_same_solutions(name, sizes, monkeypatch):
    def record_solutions():
        evaluated, space = [], rofw.Integers(len(sizes), sizes)
        options = {"evals": 1500, "seed": 2}
        rofw.minimize(
            lambda x: evaluated.append(x) or (x % 7 * x[::-1] % 5).sum(), space, name, **options
        )
        return [space.check(x).tolist() for x in evaluated]

    compiled = record_solutions()
    monkeypatch.setenv("ROFW_DEBUG", "1")
    assert record_solutions() == compiled


def test_too_many_variables_are_rejected():
    with pytest.raises(rofw.InputError, match="over its limit"):
        rofw.maximize(sum, rofw.Bits(10_001), "gomea")
