"""Significance tests, confidence intervals and ERT, against brute force and known error rates."""

import itertools

import attrs
import numpy as np
import pytest
from scipy.stats import rankdata

import rofw
from rofw.analysis.comparison import compare_entries, compute_ert
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.plotting.bands import compute_band
from rofw.analysis.statistics import apply_holm_correction, compute_median_interval
from rofw.engine.results.result import Design

COMMON_FIELDS = {"problem": "p", "problem_label": "p", "problem_params": {}, "algorithm_params": {}}


def make_run(label, seed, curve, entry=None, stop="evals", optimum=None):
    """Return a maximizing run whose `curve` maps evaluation counts to the best value so far."""
    counts, values = np.array(list(curve)), np.array(list(curve.values()), float)
    trace = rofw.Trace({"evaluations": counts, "seconds": counts / 10, "best": values})
    return rofw.Result(
        **COMMON_FIELDS,
        algorithm=label,
        algorithm_label=label,
        design=Design(algorithm_entry=entry or label),
        seed=seed,
        budget={},
        sense="max",
        optimum=optimum,
        stop=stop,
        best=None if np.isnan(values[-1]) else values[-1],
        evaluations=counts[-1],
        trace=trace,
    )


def make_runs(label, final_values, **options):
    return [
        make_run(label, seed, {1: -9, 100: final}, **options)
        for seed, final in enumerate(final_values)
    ]


def test_holm_correction_matches_worked_example():
    assert apply_holm_correction([0.01, 0.04, 0.03, 0.005]) == pytest.approx(
        [0.03, 0.06, 0.06, 0.02]
    )


def test_p_value_and_effect_size_match_brute_force():
    first, second = [9, 7, 6, 4, 8.5], [5, 3, 2, 1, 6.5]
    [pair] = compare_entries(
        make_comparison_entries(make_runs("b", second) + make_runs("a", first)), "evaluations"
    ).pairs

    def count_wins(subset):
        return sum(a > b for a in subset for b in set(first + second) - set(subset))

    as_extreme = [
        count_wins(subset) >= count_wins(first)
        for subset in itertools.combinations(first + second, 5)
    ]
    assert (pair.better, pair.effect_size) == ("a", count_wins(first) / 25)
    assert pair.p_value == pytest.approx(2 * np.mean(as_extreme))


def test_family_wise_error_rate_is_controlled():
    generator = np.random.default_rng(0)
    entry_lists = (
        make_comparison_entries(
            [r for n in "abcd" for r in make_runs(n, generator.normal(size=10))]
        )
        for _ in range(100)
    )
    assert (
        sum(
            compare_entries(f, "evaluations").verdict != "no significant difference"
            for f in entry_lists
        )
        <= 9
    )


def test_unequal_budgets_are_compared_at_common_budget():
    long_runs = [make_run("long", seed, {1: 0, 100: 1, 900: 50}) for seed in range(6)]
    comparison = compare_entries(
        make_comparison_entries(long_runs + make_runs("short", [5] * 6)), "evaluations"
    )
    assert (comparison.budget, comparison.verdict) == (100, "short wins")


def test_time_to_optimum_breaks_ties():
    solved = {"stop": "optimum", "optimum": 7}
    both = [
        make_run(n, s, {1: 0, at + s: 7}, **solved)
        for n, at in (("slow", 90), ("fast", 9))
        for s in range(6)
    ]
    assert (
        compare_entries(make_comparison_entries(both), "evaluations").verdict
        == "fast wins by speed"
    )


def test_best_grid_configuration_has_no_selection_bias():
    generator = np.random.default_rng(1)
    held_out_values = []
    for _ in range(30):
        grid = [
            r for n in range(20) for r in make_runs(str(n), generator.normal(size=6), entry="grid")
        ]
        held_out_values += [result.best for result in make_comparison_entries(grid)[0].runs]
    assert abs(np.mean(held_out_values)) < 0.2  # the best of 20 such means is about 0.76
    assert make_comparison_entries(
        make_runs("1", [1], entry="grid") + make_runs("2", [2], entry="grid")
    )[0].has_selection_bias


def test_ert_includes_unsuccessful_runs():
    results = [
        make_run("a", 0, {1: 0, 10: 5, 100: 6}),
        make_run("a", 1, {1: 0, 30: 5}),
        make_run("a", 2, {1: 0, 100: 4}),
    ]
    assert compute_ert(results, 5, "evaluations") == (pytest.approx(2 / 3), 66, 70)


def test_band_keeps_ended_runs_and_ranks_infeasible_runs_last():
    results = [
        make_run("a", 0, {1: 1, 2: 9}),
        make_run("a", 1, {1: 2, 4: 3}),
        make_run("a", 2, {1: np.nan, 3: 5}),
    ]
    curve = compute_band(results, "evaluations", "best", log=False)
    assert (curve.x.tolist(), curve.median.tolist()) == ([1, 2, 3, 4], [1, 2, 5, 5])


@pytest.mark.parametrize("count", [3, 4, 5, 6, 7, 10, 15, 40])
def test_median_interval_has_nominal_coverage_or_is_none(count):
    samples = np.random.default_rng(2).exponential(size=(2000, count)) - np.log(2)
    intervals = list(map(compute_median_interval, samples))
    if count < 6:
        assert set(intervals) == {None}
    else:
        assert np.mean([low <= 0 <= high for low, high in intervals]) > 0.94


def compare_samples(first, second, axis="evaluations"):
    return compare_entries(
        make_comparison_entries(make_runs("a", first) + make_runs("b", second)), axis
    )


@pytest.mark.parametrize("seed", range(10))
def test_p_with_ties_equals_brute_force(seed):
    values = np.random.default_rng(seed).integers(3, size=9) + np.array([1] * 4 + [0] * 5)
    ranks = rankdata(values)
    sums = np.array([ranks[list(subset)].sum() for subset in itertools.combinations(range(9), 4)])
    as_extreme = np.abs(sums - 20) >= abs(ranks[:4].sum() - 20)
    assert compare_samples(values[:4], values[4:]).pairs[0].p_value == pytest.approx(
        as_extreme.mean()
    )


def test_three_seeds_cannot_reach_significance():
    assert compare_samples([9, 9, 9], [1, 1, 2]).pairs[0].p_value == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("seeds", "levels"), [(3, 2), (4, 3), (5, 2), (8, 3), (70, 2), (70, 10**6)]
)
def test_type_one_error_rate_is_within_significance_level(seeds, levels):
    trials = np.random.default_rng(0).integers(levels, size=(400, 2, seeds))
    # 20 on average at most.
    assert sum("wins" in compare_samples(*pair).verdict for pair in trials) <= 28


def test_unmeasurable_time_gives_no_verdict():
    entries = make_comparison_entries(
        [
            attrs.evolve(r, trace=rofw.Trace({**r.trace.columns, "seconds": np.array([0, 1e-4])}))
            for r in make_runs("a", [9] * 9) + make_runs("b", [1] * 9)
        ]
    )
    assert compare_entries(entries, "seconds").verdict == "too short to measure"


def test_values_within_rounding_error_tie():
    assert compare_samples([0.1 + 0.2] * 9, [0.3] * 9).verdict == "tie"


def test_trace_resolution_does_not_penalize_longer_budget():
    def make_improving_runs(label, last):
        counts = [*range(1, last, 7), last]
        return [make_run(label, seed, {n: n + seed / 100 for n in counts}) for seed in range(9)]

    entries = make_comparison_entries(
        make_improving_runs("short", 100) + make_improving_runs("long", 900)
    )
    assert compare_entries(entries, "evaluations").verdict == "no significant difference"
