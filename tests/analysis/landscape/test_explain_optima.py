"""Local optima, deception and distances, on landscapes where theory gives them."""

import itertools

import numpy as np
import pytest

import rofw
from rofw.analysis.landscape import measures

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]


def explain_bits(objective, n, evals=8000, **options):
    return rofw.explain(rofw.Problem(objective, rofw.Bits(n), "max", **options), evals=evals)


def test_climbs_cross_plateaus():
    # A strict climb ends at the optimum of this function with a probability under 1%.
    explanation = explain_bits(lambda x: np.count_nonzero(x[1:] != x[:-1]), 30, evals=80_000)
    assert (explanation.optima.values == 29).mean() > 0.15
    assert "stuck" not in str(explanation)


def test_plateau_is_one_optimum():
    assert explain_bits(lambda x: x[:4].sum(), 20).local_optima == 1


@pytest.mark.parametrize("zero_count", [0, 11])
def test_single_trap_is_deceptive(zero_count):
    optimum = np.arange(30) >= zero_count
    explanation = explain_bits(
        lambda x: 30 if (x == optimum).all() else 29 - x.sum(), 30, optimum=30
    )
    assert "deceptive" in str(explanation)
    assert "annealing" not in str(explanation)


@pytest.mark.parametrize("objective", [lambda x: x.sum() % 2, lambda x: x.sum() % 4 > 0])
def test_mostly_optimal_landscape_is_easy(objective):
    text = str(explain_bits(lambda x: int(objective(x)), 20, evals=3000))
    assert "The problem is easy" in text
    assert "struggle" not in text


def test_distance_is_invariant_under_complement():
    explanation = explain_bits(lambda x: max(x.sum(), 24 - x.sum()), 24)
    assert explanation.distance_correlation == pytest.approx(1)


def test_symmetric_distance_is_the_minimum_over_relabellings():
    best, *rows = np.random.default_rng(0).integers(4, size=(30, 12))
    problem = rofw.Problem(np.sum, rofw.Integers(12, 4), "max")
    relabelled = np.array(list(itertools.permutations(range(4))))[:, best]
    expected = [(row != relabelled).sum(axis=1).min() for row in rows]
    distances = measures.compute_distances(problem, np.array(rows), np.zeros(29), [best], True)
    assert distances.tolist() == expected


@pytest.mark.parametrize(
    ("objective", "n", "expected"),
    [
        (lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(), 5, {1, 2}),
        (lambda x: np.geomspace(1, 1e5, 4) @ (ROTATION @ x) ** 2, 4, {1}),
        (lambda x: np.float32(1e4) + x.astype(np.float32).sum(), 5, {1}),
        (lambda x: (np.floor(x) ** 2).sum(), 3, {1}),
        (lambda x: ((x * x - 4) ** 2).sum() + x.sum(), 2, {4}),
    ],
    ids=["rosenbrock", "rotated ellipsoid", "float32", "steps", "double wells"],
)
def test_optimum_count_on_reals(objective, n, expected):
    explanation = rofw.explain(rofw.Problem(objective, rofw.Reals(n, -5, 5), "min"), evals=40_000)
    assert explanation.climbs > 4
    assert explanation.local_optima in expected
