import itertools

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

import rofw
from rofw.jit.random import make_rng
from rofw_population.mimic.algorithm import _make_generation_kernel, _select_model_family
from rofw_population.mimic.structure import DependencyTree


def fit_and_sample(space, samples, draws=0, chain=False, smoothing=0.0):
    """Fit the model to `samples`, and return its edges and newly sampled rows."""
    rows = np.zeros((max(len(samples), draws), space.n), space.dtype)
    rows[: len(samples)] = samples
    family, structure = _select_model_family(space), DependencyTree.allocate_buffers(space.n)
    state = family.allocate_model(space, len(samples), len(rows)), structure, rows, make_rng(0)
    rofw.compiled(_make_generation_kernel(family))(state, np.arange(len(samples)), chain, smoothing)
    return {frozenset((i, p)) for i, p in enumerate(structure.parents.tolist()) if i != p}, rows


def sample_planted_tree(k, parents, count, generator):
    samples = generator.integers(k, size=(count, len(parents)))
    for child, parent in enumerate(parents[1:], start=1):
        samples[:, child] = np.where(
            generator.random(count) < 0.7, samples[:, parent], samples[:, child]
        )
    return samples


def make_space(n, k):
    return rofw.Bits(n) if k == 2 else rofw.Integers(n, k)


@pytest.mark.parametrize("k", [2, 4])
def test_recovers_planted_tree_and_pairwise_marginals(k):
    generator = np.random.default_rng(k)
    parents = [0, *(int(generator.integers(i)) for i in range(1, 15))]
    samples = sample_planted_tree(k, parents, 3000, generator)
    edges, drawn = fit_and_sample(make_space(15, k), samples, draws=20_000)
    assert edges == {frozenset(pair) for pair in list(enumerate(parents))[1:]}
    for i, j in edges:
        frequencies = [
            np.bincount(s[:, i] * k + s[:, j], minlength=k * k) / len(s) for s in (samples, drawn)
        ]
        assert frequencies[1] == pytest.approx(frequencies[0], abs=0.015)


def enumerate_spanning_trees(n):
    for edges in itertools.combinations(itertools.combinations(range(n), 2), n - 1):
        reached = {0}
        for _ in edges:
            reached |= {v for edge in edges if reached.intersection(edge) for v in edge}
        if len(reached) == n:
            yield edges


@pytest.mark.parametrize(("n", "k"), [(3, 2), (6, 2), (5, 3), (6, 40)])
def test_tree_maximizes_mutual_information(n, k):
    samples = np.random.default_rng(n).integers(k, size=(70, n))
    mutual_information = {
        frozenset(p): mutual_info_score(*samples.T[list(p)])
        for p in itertools.combinations(range(n), 2)
    }
    max_information = max(
        sum(mutual_information[frozenset(edge)] for edge in tree)
        for tree in enumerate_spanning_trees(n)
    )
    assert sum(
        mutual_information[edge] for edge in fit_and_sample(make_space(n, k), samples)[0]
    ) == pytest.approx(max_information)


def test_chain_model_is_a_path():
    star = sample_planted_tree(2, [0] * 8, 500, np.random.default_rng(0))
    ends = [v for edge in fit_and_sample(rofw.Bits(8), star, chain=True)[0] for v in edge]
    assert sorted(np.bincount(ends)) == [1, 1, 2, 2, 2, 2, 2, 2]


@pytest.mark.parametrize("k", [2, 5])
def test_sampling_applies_laplace_smoothing(k):
    identical_samples = np.ones((20, 1), int)
    assert (fit_and_sample(make_space(1, k), identical_samples, 500)[1] == 1).all()
    drawn = fit_and_sample(make_space(1, k), identical_samples, 20_000, smoothing=2.0)[1]
    assert (drawn == 1).mean() == pytest.approx(22 / (20 + 2 * k), abs=0.01)


def test_gaussian_tree_preserves_means_and_correlations():
    noise = np.random.default_rng(0).normal(size=(4000, 3))
    samples = np.cumsum(noise, axis=1) + np.array([5, 0, -5])
    edges, drawn = fit_and_sample(rofw.Reals(3), samples, 20_000)
    assert edges == {frozenset((0, 1)), frozenset((1, 2))}
    assert drawn.mean(axis=0) == pytest.approx(samples.mean(axis=0), abs=0.05)
    assert np.corrcoef(drawn.T) == pytest.approx(np.corrcoef(samples.T), abs=0.03)


@pytest.mark.parametrize(("name", "n"), [("flipflop", 1000), ("tsp", 130)])
def test_beats_random_search_on_large_problems(name, n):
    problem, mimic = rofw.get_problem(name, n=n), rofw.get_algorithm("mimic", population=200)
    result = rofw.optimize(problem, mimic, iterations=60, seed=0)
    random_result = rofw.optimize(problem, "random", evals=result.evaluations, seed=0)
    assert problem.sign * result.best < problem.sign * random_result.best
    assert result.best == problem.evaluate(result.solution)
