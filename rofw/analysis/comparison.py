"""Statistical comparison of algorithms on one problem."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.entries import ComparisonEntry, collect_runs, find_common_budget
from rofw.analysis.ranking import (
    MIN_MEASURABLE_SECONDS,
    RunSortKey,
    compute_ranks,
    compute_sort_keys,
    find_time_to_target,
)
from rofw.analysis.statistics import (
    SIGNIFICANCE_LEVEL,
    apply_holm_correction,
    can_reach_significance,
    compute_effect_size,
    compute_mann_whitney_p,
    compute_min_seed_count,
)
from rofw.engine.results.result import Result
from rofw.utils.containers import Array


class PairwiseTest(NamedTuple):
    """The significance test between two entries, of which `better` has the better mean rank.

    `effect_size` is the Vargha-Delaney A: the probability that a run of `better` beats a run of
    `worse`.
    """

    better: str
    worse: str
    p_value: float  # two-sided Mann-Whitney U test, with Holm correction
    effect_size: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL and self.effect_size > 0.5


class Comparison(NamedTuple):
    """The ranking of entries at one `budget` along `axis`, with their pairwise tests.

    `pairs` is empty if `budget` is a time too short to measure.
    """

    axis: str
    budget: float
    costs: dict[str, Array]  # best first, by mean rank
    pairs: list[PairwiseTest]
    target_cost: float | None = None  # runs that reach this cost rank by their time to it
    tied: Sequence[str] = ()  # the labels that share the best mean rank
    is_exact_tie: bool = False  # all runs of those labels have the same rank

    @property
    def leaders(self) -> list[str]:
        """The label that ranks first, and the labels that are not significantly worse."""
        first = next(iter(self.costs))
        return [first, *(p.worse for p in self.pairs if p.better == first and not p.is_significant)]

    @property
    def required_seed_count(self) -> int | None:
        """The seed count required for significance, or None if the current count can reach it."""
        first, *others = (len(self.costs[label]) for label in self.leaders)
        if not others or any(can_reach_significance(first, n, len(self.pairs)) for n in others):
            return None
        return compute_min_seed_count(len(self.pairs))

    @property
    def is_decided_by_speed(self) -> bool:
        """Whether the two best entries both have `target_cost` as their median cost."""
        first, second = (float(np.median(costs)) for costs in list(self.costs.values())[:2])
        return first == second == self.target_cost

    @property
    def verdict(self) -> str:
        """The outcome in a few words, for a table cell."""
        leaders = self.leaders
        if not self.pairs:
            return "too short to measure"
        if len(leaders) == 1:
            return (
                f"{leaders[0]} wins by speed" if self.is_decided_by_speed else f"{leaders[0]} wins"
            )
        if self.is_exact_tie and len(self.tied) == len(leaders):
            return "tie" if len(leaders) == len(self.costs) else f"tie: {', '.join(leaders)}"
        if seed_count := self.required_seed_count:
            return f"too few seeds: significance needs {seed_count}"
        if len(leaders) == len(self.costs):
            return "no significant difference"
        return f"no significant difference among the best: {', '.join(leaders)}"


def compare_entries(entries: Sequence[ComparisonEntry], axis: str) -> Comparison:
    """Rank and test `entries` at their common budget. `axis` is "evaluations" or "seconds"."""
    budget, runs = find_common_budget(entries, axis), collect_runs(entries)
    ends = list(itertools.accumulate(len(entry.runs) for entry in entries))
    slices = {c.label: slice(end - len(c.runs), end) for c, end in zip(entries, ends, strict=True)}
    pessimistic_keys, optimistic_keys = (
        compute_sort_keys(runs, axis, budget, optimistic) for optimistic in (False, True)
    )
    run_ranks = compute_ranks(pessimistic_keys) + compute_ranks(optimistic_keys)
    mean_ranks = {label: run_ranks[part].mean() for label, part in slices.items()}
    order = sorted(slices, key=mean_ranks.__getitem__)
    costs = {
        label: np.array([key.cost for key in pessimistic_keys[slices[label]]]) for label in order
    }
    if axis == "seconds" and budget < MIN_MEASURABLE_SECONDS:
        return Comparison(axis, budget, costs, [])
    # Resolve the uncertainty between trace rows against the better entry, so the test is
    # conservative.
    pairs = [
        _run_pairwise_test(
            better, worse, pessimistic_keys[slices[better]], optimistic_keys[slices[worse]]
        )
        for better, worse in itertools.combinations(order, 2)
    ]
    adjusted = apply_holm_correction([pair.p_value for pair in pairs]).tolist()
    target_cost = next((key.cost for key in pessimistic_keys if key.time_to_target), None)
    pairs = [pair._replace(p_value=p) for pair, p in zip(pairs, adjusted, strict=True)]
    tied = [label for label in order if mean_ranks[label] == mean_ranks[order[0]]]
    tied_ranks = np.concatenate([run_ranks[slices[label]] for label in tied])
    is_exact_tie = len(tied) > 1 and not np.ptp(tied_ranks)
    return Comparison(axis, budget, costs, pairs, target_cost, tied, is_exact_tie)


def _run_pairwise_test(
    better: str, worse: str, better_keys: list[RunSortKey], worse_keys: list[RunSortKey]
) -> PairwiseTest:
    """Return the uncorrected Mann-Whitney U test of two samples of sort keys."""
    better_ranks, worse_ranks = np.split(
        compute_ranks([*better_keys, *worse_keys]), [len(better_keys)]
    )
    effect_size = compute_effect_size(better_ranks, worse_ranks)
    return PairwiseTest(
        better,
        worse,
        compute_mann_whitney_p(better_ranks, worse_ranks) if effect_size > 0.5 else 1.0,
        effect_size,
    )


class ExpectedRunningTime(NamedTuple):
    """The expected running time (ERT): the total cost of all runs per successful run.

    Traces omit evaluations, so the ERT is only known to lie between two bounds.
    """

    success_rate: float
    lower_bound: float
    upper_bound: float


def compute_ert(runs: Sequence[Result], target: float, axis: str) -> ExpectedRunningTime:
    """Return the success rate and the ERT of `runs` for `target`, in units of `axis`."""
    times = np.array([find_time_to_target(result, target, axis) for result in runs])
    spent = np.minimum(times.T, [result.trace[axis][-1] for result in runs]).sum(axis=1)
    success_count = int(np.isfinite(times[:, 1]).sum())
    if not success_count:
        return ExpectedRunningTime(0.0, math.inf, math.inf)
    return ExpectedRunningTime(success_count / len(runs), *(spent / success_count).tolist())
