"""Nonparametric tests and confidence intervals that are valid for small samples and with ties."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from rofw.utils.containers import Array

SIGNIFICANCE_LEVEL = 0.05
_MAX_RUNS_FOR_EXACT_TEST = 120
_MAX_PROBLEMS_FOR_EXACT_TEST = 200
_MONTE_CARLO_SAMPLES = 20_000
# The normal approximation needs this many runs per sample, and this many distinct ranks.
_MIN_RUNS_FOR_NORMAL, _MIN_VALUES_FOR_NORMAL = 30, 100


def compute_mann_whitney_p(first: Array, second: Array) -> float:
    """Return the two-sided p-value of the Mann-Whitney U test, from two samples' pooled ranks.

    The permutation distribution of the rank sum is exact for up to 120 runs. For more, the p-value
    comes from the normal approximation or, with many ties, from Monte Carlo sampling.
    """
    first, second = sorted((first, second), key=len)
    doubled = np.rint(2 * np.concatenate([first, second])).astype(np.int64)  # ties give halves
    count, total = len(first), len(doubled)
    mean = count * (total + 1)
    distance = abs(int(doubled[:count].sum()) - mean)
    if total <= _MAX_RUNS_FOR_EXACT_TEST:
        subset_counts = _count_subset_sums(tuple(sorted(doubled.tolist())), count)
        return float(
            subset_counts[np.abs(np.arange(len(subset_counts)) - mean) >= distance].sum()
            / subset_counts.sum()
        )
    values, repeats = np.unique(doubled, return_counts=True)
    if count >= _MIN_RUNS_FOR_NORMAL and len(values) >= _MIN_VALUES_FOR_NORMAL:
        variance = doubled.var() * count * len(second) / (total - 1)
        return math.erfc(max(distance - 1, 0) / math.sqrt(2 * variance))
    method: Literal["count", "marginals"] = "count" if count < len(values) else "marginals"
    generator = np.random.default_rng(0)
    blocks = (
        generator.multivariate_hypergeometric(repeats, count, _MONTE_CARLO_SAMPLES // 20, method)
        @ values
        for _ in range(20)
    )
    extreme_count = sum(int((np.abs(sums - mean) >= distance).sum()) for sums in blocks)
    return (1 + extreme_count) / (1 + _MONTE_CARLO_SAMPLES)


@functools.lru_cache(maxsize=1024)  # samples of one size without ties have the same ranks
def _count_subset_sums(numbers: tuple[int, ...], count: int) -> Array:
    """Return, by their sum, the number of `count`-element subsets of the sorted `numbers`."""
    subset_counts = np.zeros((count + 1, count * max(numbers) + 1))
    subset_counts[0, 0] = 1
    for index, number in enumerate(numbers):
        # Update only the subset sizes that can still grow to `count`, and the sums they can have.
        low, high = max(0, count - len(numbers) + index), min(index + 1, count)
        start, end = sum(numbers[:low]), sum(numbers[index - high + 1 : index]) + 1
        sources = subset_counts[low:high, start:end].copy()
        subset_counts[low + 1 : high + 1, start + number : end + number] += sources
    return np.array(subset_counts[count])


def compute_midranks(values: Array) -> Array:
    """Return the ranks of `values` from 1. For short arrays, SciPy's `rankdata` is much slower."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / 2


def compute_effect_size(first: Array, second: Array) -> float:
    """Return the Vargha-Delaney A: the probability that `first` is lower. A tie counts half."""
    ordered = np.sort(first)
    doubled_wins = (ordered.searchsorted(second) + ordered.searchsorted(second, "right")).sum()
    return float(doubled_wins) / (2 * len(first) * len(second))


def run_stratified_rank_test(strata: Sequence[tuple[Array, Array]]) -> tuple[float, bool]:
    """Return the two-sided p-value of the rank-sum test, and whether the first sample is lower.

    Each of `strata` is a pair of samples, which is ranked on its own. The statistic is the total
    of the first samples' rank sums, so that one stratum gives the Mann-Whitney U test. The p-value
    is exact for up to 120 runs per stratum.
    """
    ranked = [(compute_midranks(np.concatenate(pair)), len(pair[0])) for pair in strata]
    deviation = float(sum(ranks[:n].sum() - n * ranks.mean() for ranks, n in ranked))
    if len(ranked) == 1:
        p_value = compute_mann_whitney_p(*np.split(ranked[0][0], [ranked[0][1]]))
    elif all(len(ranks) <= _MAX_RUNS_FOR_EXACT_TEST for ranks, _ in ranked):
        distribution, mean = np.ones(1), 0
        for ranks, n in ranked:
            counts = _count_subset_sums(tuple(sorted(int(2 * rank) for rank in ranks)), n)
            distribution = np.convolve(distribution, np.trim_zeros(counts) / counts.sum())
            mean += n * (len(ranks) + 1) - int(np.flatnonzero(counts)[0])
        distances = np.abs(np.arange(len(distribution)) - mean)
        p_value = float(distribution[distances >= round(2 * abs(deviation))].sum())
    else:
        variance = sum(r.var() * n * (len(r) - n) / (len(r) - 1) for r, n in ranked)
        distance = abs(deviation) - 0.5
        p_value = math.erfc(distance / math.sqrt(2 * variance)) if distance > 0 else 1.0
    return min(p_value, 1.0), deviation < 0


def run_signed_rank_test(differences: Array) -> tuple[float, bool]:
    """Return the two-sided Wilcoxon signed-rank p-value, and whether the rank sum is not negative.

    Zeros are dropped. Unlike SciPy's, the p-value is exact with ties, for up to 200 `differences`.
    """
    differences = differences[differences != 0]
    doubled = np.rint(2 * compute_midranks(np.abs(differences))).astype(np.int64)
    signed_sum, total = int(np.sign(differences) @ doubled), int(doubled.sum())
    if len(doubled) > _MAX_PROBLEMS_FOR_EXACT_TEST:
        return math.erfc(abs(signed_sum) / math.sqrt(2 * (doubled @ doubled))), signed_sum >= 0
    distribution = np.zeros(total + 1)
    distribution[0] = 0.5 ** len(doubled)
    for rank in doubled:
        distribution[rank:] += distribution[:-rank].copy()
    is_extreme = np.abs(2 * np.arange(total + 1) - total) >= abs(signed_sum)
    return min(float(distribution[is_extreme].sum()), 1.0), signed_sum >= 0


def compute_friedman_p(table: Array) -> float:
    """Return the Friedman test's p-value for a row per block, or NaN for fewer than two blocks.

    For two columns, it is that of the sign test, which is the Friedman test's exact form.
    """
    from scipy import stats

    if len(table) < 2:
        return math.nan
    if not (untied_count := int(np.count_nonzero(np.ptp(table, axis=1)))):
        return 1.0
    if table.shape[1] == 2:
        return float(stats.binomtest(int((table[:, 0] < table[:, 1]).sum()), untied_count).pvalue)
    return float(stats.friedmanchisquare(*table.T).pvalue)


def compute_min_problem_count(pair_count: int) -> int:
    """Return the fewest problems on which one of `pair_count` signed-rank tests is significant."""
    return next(n for n in itertools.count(1) if 2 * pair_count / 2**n < SIGNIFICANCE_LEVEL)


def apply_holm_correction(p_values: Sequence[float]) -> Array:
    """Return `p_values` adjusted by Holm's (1979) method, which bounds the family-wise error."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def can_reach_significance(first_count: int, second_count: int, pair_count: int) -> bool:
    """Whether two samples that do not overlap at all are significant after Holm's correction."""
    return 2 * pair_count / math.comb(first_count + second_count, first_count) < SIGNIFICANCE_LEVEL


def compute_min_seed_count(pair_count: int) -> int:
    """Return the smallest number of seeds with which one of `pair_count` tests is significant."""
    return next(n for n in itertools.count(1) if can_reach_significance(n, n, pair_count))


def compute_median_interval(values: Array) -> tuple[float, float] | None:
    """Return a distribution-free 95% confidence interval for the median, from order statistics.

    Return None for fewer than six `values`, where no such interval exists.
    """
    from scipy.special import bdtr

    count, ordered = len(values), np.sort(values)
    excluded_count = (
        int((2 * bdtr(np.arange(count // 2), count, 0.5) <= SIGNIFICANCE_LEVEL).sum()) - 1
    )
    return (
        None
        if excluded_count < 0
        else (float(ordered[excluded_count]), float(ordered[-1 - excluded_count]))
    )
