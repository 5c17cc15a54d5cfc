"""`explain` on landscapes whose features are known analytically."""

import itertools
import json

import numpy as np
import pytest

import rofw
from helpers import ROFW, run_subprocess, write_text_file


def make_nk_landscape(n, k, seed):
    """Return an NK landscape in which each bit interacts with the next `k` bits."""
    tables = np.random.default_rng(seed).random((n, 2 ** (k + 1)))
    groups, bit_weights = (np.arange(n)[:, None] + np.arange(k + 1)) % n, 2 ** np.arange(k + 1)
    return rofw.Problem(
        lambda x: tables[np.arange(n), x[groups] @ bit_weights].sum(), rofw.Bits(n), "max"
    )


def test_onemax_features_match_theory():
    explanation = rofw.explain(rofw.get_problem("onemax", n=40), seed=0)
    assert explanation.autocorrelation == pytest.approx(1 - 2 / 40, abs=0.006)
    assert (explanation.neutrality, explanation.local_optima, explanation.best) == (0, 1, 40)
    assert explanation.distance_correlation == pytest.approx(1)
    assert explanation.interactions.shape == (40, 40)
    assert not explanation.interactions.any()
    assert "hill climbing is enough" in str(explanation)


@pytest.mark.parametrize("k", [1, 4])
def test_nk_autocorrelation_and_epistasis_match_theory(k):
    explanation = rofw.explain(make_nk_landscape(24, k, seed=k), evals=60_000, seed=1)
    # A flip redraws k + 1 of the n contributions. A table's mean is constant, so it adds no
    # variance.
    assert explanation.autocorrelation == pytest.approx(
        1 - (k + 1) / 24 / (1 - 2.0 ** -(k + 1)), abs=0.035
    )
    distances = np.abs(np.subtract.outer(range(24), range(24)))
    assert np.array_equal(
        explanation.interactions, (distances > 0) & (np.minimum(distances, 24 - distances) <= k)
    )


def test_local_optima_against_brute_force():
    problem = make_nk_landscape(10, 3, seed=0)
    all_solutions = np.array(list(itertools.product((0, 1), repeat=10)))
    values = np.array([problem.objective(x) for x in all_solutions])
    neighbours = np.arange(1024)[:, None] ^ (1 << np.arange(10))
    optima = values[values > values[neighbours].max(axis=1)]
    explanation = rofw.explain(problem, evals=60_000, seed=0)
    assert set(explanation.optima.values) <= set(optima)
    assert 0.8 * len(optima) <= explanation.local_optima <= len(optima)
    assert explanation.best == values.max()


def test_concatenated_traps_are_deceptive_with_separate_groups():
    explanation = rofw.explain(rofw.get_problem("trap", n=40, k=5), seed=0)
    blocks = np.arange(40) // 5
    assert np.array_equal(
        explanation.interactions, (blocks[:, None] == blocks) & ~np.eye(40, dtype=bool)
    )
    assert explanation.distance_correlation < -0.3
    assert "deceptive" in str(explanation)
    assert "8 separate groups of 5" in str(explanation)


def test_leading_ones_neutrality_matches_theory():
    # From a random solution, only the leading ones and the first zero matter: two bits on average.
    assert rofw.explain(rofw.get_problem("leading-ones", n=40)).neutrality == pytest.approx(
        1 - 2 / 40, abs=0.01
    )


@pytest.mark.parametrize("float_type", [float, np.float32])
def test_rounding_error_is_not_epistasis(float_type):
    def objective(x):
        return float_type(1e3 + np.sin(x).sum() * 30 + 40 * x[1] * x[4])

    explanation = rofw.explain(rofw.Problem(objective, rofw.Reals(6, -2, 2), "min"), evals=20_000)
    assert np.argwhere(explanation.interactions).tolist() == [[1, 4], [4, 1]]


@pytest.mark.parametrize("evals", [1, 7, 60, 3000])
@pytest.mark.parametrize(
    "space",
    [
        rofw.Bits(8),
        rofw.Permutation(6),
        rofw.Subset(9, 3),
        rofw.Reals(3),
        {"a": rofw.Int(1, 5), "b": rofw.Real(0.1, 9, log=True)},
    ],
    ids=repr,
)
def test_budget_is_respected_in_every_space(space, evals):
    calls = []

    def objective(x):
        calls.append(x)
        numbers = list(x.values()) if isinstance(x, dict) else x
        return np.inf if len(calls) % 50 == 0 else np.cos(np.cumsum(numbers)).sum()

    explanation = rofw.explain(rofw.Problem(objective, space, "min"), evals=evals)
    assert explanation.evaluations == len(calls) <= evals
    assert f"of {evals:,} evaluations" in explanation.sentences[-1]
    json.dumps(explanation.to_dict(), allow_nan=False)


def test_seed_gives_same_features_for_either_sense():
    problem = make_nk_landscape(12, 2, seed=0)
    negated = rofw.Problem(lambda x: -problem.objective(x), problem.space, "min")
    first, second = (rofw.explain(p, evals=9000, seed=4) for p in (problem, negated))
    assert first.autocorrelations == second.autocorrelations
    assert np.array_equal(first.optima.values, -second.optima.values)


def test_noisy_constrained_and_multi_objective_problems():
    generator = np.random.default_rng(0)
    noisy = rofw.Problem(
        lambda x: x.sum() + generator.normal(0, 2), rofw.Bits(16), "max", noisy=True
    )
    explanation = rofw.explain(noisy, evals=20_000)
    assert explanation.noise == pytest.approx(0.5, abs=0.08)
    assert explanation.interactions is None
    constrained = rofw.Problem(np.sum, rofw.Bits(9), "max", constraint=lambda x: x.sum() - 4)
    explanation = rofw.explain(constrained, evals=20_000)
    assert explanation.feasible_share == pytest.approx(0.5, abs=0.05)
    assert set(explanation.optima.values) == {4}
    bi_objective = rofw.Problem(lambda x: (x.sum(), x[0] * x[1]), rofw.Bits(5), ["min", "max"])
    assert [
        rofw.explain(bi_objective, evals=3000, objective=o).interactions.sum() for o in ("f1", "f2")
    ] == [0, 2]


def test_explain_command_and_report_section(tmp_path):
    write_text_file(
        "mine.py", "import rofw\nproblem = rofw.Problem(lambda x: x[0] * x[1], rofw.Bits(4), 'max')"
    )
    process = run_subprocess(
        *ROFW, "explain", "-p", "mine.py", "--evals", "2000", "--json", "--out", "e.html"
    )
    assert json.loads(process.stdout)["interactions"][0] == [False, True, False, False]
    assert "value against distance" in (tmp_path / "e.html").read_text()
    rofw.run_study(
        {"problems": ["mine.py", {"name": "onemax", "n": 9}], "algorithms": ["rhc"]}, jobs=1
    )
    page = rofw.write_report(rofw.load_study(), explain=True, only="ruggedness").read_text()
    assert "Plain hill climbing is enough" in page
    assert "cannot be rebuilt from the store" in page


def test_large_offset_is_not_neutrality():
    explanation = rofw.explain(
        rofw.Problem(lambda x: x.sum() + 1e12, rofw.Bits(12), "max"), evals=20_000
    )
    assert (explanation.neutrality, explanation.local_optima, explanation.interactions.any()) == (
        0,
        1,
        False,
    )


def test_constant_objective_is_reported_with_bounded_optimum_estimate():
    explanation = rofw.explain(rofw.Problem(lambda x: 1.0, rofw.Bits(10), "max"), evals=20_000)
    assert explanation.estimated_optima <= 2**10 and "is the same" in str(explanation)
